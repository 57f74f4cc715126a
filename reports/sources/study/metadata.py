"""The metadata of a study's items, for breakdowns and for exports."""

import json
from collections.abc import Sequence

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast
from pydantic_core import from_json

from annotation.models import Study
from core.exceptions import UserError
from core.names import format_names
from dialogues.models import Item
from dialogues.tables.base import normalize_column_name


def get_items_with_metadata(study: Study) -> QuerySet[Item]:
    return Item.objects.filter(pk__in=study.tasks.values("item")).exclude(metadata={})


def list_metadata_names(study: Study) -> list[str]:
    texts = get_items_with_metadata(study).values_list(Cast("metadata", TextField()), flat=True)
    return sorted({name for text in texts.distinct().iterator() for name in from_json(text)})


def resolve_name(name: str, available_names: list[str]) -> str:
    """Match `name` as a file's column names are matched, preferring its exact spelling."""
    key = normalize_column_name(name)
    matches = [other for other in available_names if normalize_column_name(other) == key]
    if matches:
        return name if name in matches else matches[0]
    if not available_names:
        raise UserError(f"There is no item metadata {name!r}: this study's items have none.")
    choices = format_names(other[:60] for other in available_names)
    raise UserError(f"There is no item metadata {name!r}. Choose from: {choices}.")


def load_metadata(study: Study, names: Sequence[str]) -> dict[str, dict[str, str]]:
    """Return the values of each of `names` by item key, under the name as the items spell it."""
    if not names:
        return {}
    available_names = list_metadata_names(study)
    columns: dict[str, dict[str, str]] = {resolve_name(name, available_names): {} for name in names}
    for key, metadata in get_items_with_metadata(study).values_list("key", "metadata").iterator():
        for name, values in columns.items():
            if (value := metadata.get(name)) is not None:
                values[key] = value if isinstance(value, str) else json.dumps(value)
    return columns
