"""Choosing the items that a generation job covers."""

from annotation.permissions import get_studies
from core.actors import Actor
from core.names import find_by_name
from dialogues.models import Dataset, Item
from inference.generation.failures import get_failures
from inference.generation.recipes import GenerationRequest


def get_item_ids(dataset: Dataset) -> list[int]:
    items = Item.objects.filter_visible().filter(dataset=dataset)
    return list(items.order_by("pk").values_list("pk", flat=True))


def select_item_ids(
    dataset: Dataset, request: GenerationRequest, actor: Actor, skip_failed: bool = False
) -> list[int]:
    """Return the ids that `request` covers, in order, whether or not they have a response."""
    item_ids = get_item_ids(dataset)
    if request.study:
        study = find_by_name("study", get_studies(actor).filter(dataset=dataset), request.study)
        study_item_ids = set(study.tasks.values_list("item", flat=True))
        item_ids = [pk for pk in item_ids if pk in study_item_ids]
    item_ids = item_ids[: request.limit]
    failed_ids = set(get_failures(dataset, request.system).values_list("item", flat=True))
    if request.retry_failed:
        item_ids = [pk for pk in item_ids if pk in failed_ids]
    return [pk for pk in item_ids if pk not in failed_ids] if skip_failed else item_ids
