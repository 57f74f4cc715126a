"""What a preset would make of a dataset, before any study exists."""

from collections.abc import Sequence
from functools import cached_property

from django.db.models import QuerySet

from annotation.assignment import task_creation
from annotation.kinds import get_kind
from annotation.kinds.base import StudyKind, TaskContent
from annotation.models import Study
from annotation.presets import Preset
from annotation.studies import creation, design
from core.actors import Actor
from core.exceptions import UserError
from dialogues.markup.formats import detect_text_format
from dialogues.messages import load_response
from dialogues.models import Dataset, Item, Response

SEARCHED_ITEM_COUNT = 50  # for one that makes a task


def get_items(dataset: Dataset) -> QuerySet[Item]:
    return Item.objects.filter_visible().filter(dataset=dataset)


class DatasetFeatures:
    """What presets require of a dataset. Each query runs at most once."""

    def __init__(self, dataset: Dataset, system_count: int) -> None:
        self.dataset, self.system_count = dataset, system_count

    @cached_property
    def has_targets(self) -> bool:
        return get_items(self.dataset).exclude(target="").exists()

    @cached_property
    def has_knowledge(self) -> bool:
        return get_items(self.dataset).exclude(knowledge="").exists()

    @cached_property
    def has_dialogues(self) -> bool:
        responses = Response.objects.filter_usable().filter(system__dataset=self.dataset)
        return responses.filter(messages__isnull=False).exists()

    def find_unmet_requirement(self, kind: StudyKind, preset: Preset) -> str | None:
        if preset.requires_target and not self.has_targets:
            return "Needs items with a topic B."
        if preset.requires_knowledge and not self.has_knowledge:
            return "Needs items with a knowledge column."
        if kind.has_bots:
            has_bots = any(system.can_chat for system in self.dataset.systems.all())
            return None if has_bots else "Needs a bot. Add one on the dataset’s page."
        if self.system_count < kind.response_count:
            systems = f"{kind.response_count} systems" if kind.response_count > 1 else "a system"
            return f"Needs responses from {systems}."
        if preset.requires_dialogues and not self.has_dialogues:
            return "Needs responses that are lists of messages."
        return None


def build_preview(
    dataset: Dataset, options: creation.StudyOptions, actor: Actor
) -> tuple[Study, TaskContent]:
    """Return the unsaved study that `options` describe, and the texts of its first task."""
    study = Study(dataset=dataset)
    creation.apply_config(study, options, source=None)
    design.apply_design(study, design.Design(systems=options.systems, seed=1), actor)
    item, response_ids = find_first_task(study)
    responses = Response.objects.in_bulk(response_ids)
    content = TaskContent(
        item.context,
        item.roles,
        item.system_prompt if study.config.show_system_prompt else "",
        item.target if study.config.show_target or not get_kind(study.kind).has_bots else "",
        item.knowledge if study.config.show_knowledge else "",
        [load_response(responses[pk].text, responses[pk].messages) for pk in response_ids],
    )
    study.detected_text_format = detect_text_format([*content.context, *content.responses])
    return study, content


def find_first_task(study: Study) -> tuple[Item, Sequence[int]]:
    """Return the item and the displayed responses' ids of the first task that needs an answer."""
    items = get_items(study.dataset).order_by("pk")
    if study.requires_target:
        items = items.exclude(target="")
    if study.config.show_knowledge:
        items = items.exclude(knowledge="")
    if study.systems and not get_kind(study.kind).has_bots:
        items = items.filter(pk__in=task_creation.get_responses(study).values("item"))
    item_ids = list(items.values_list("pk", flat=True)[:SEARCHED_ITEM_COUNT])
    for specs in task_creation.plan_by_item(study, item_ids, is_extension=False).values():
        if spec := next((spec for spec in specs if not spec.is_automatic_tie), None):
            return Item.objects.get(pk=spec.item_id), spec.response_ids[: spec.displayed_count]
    raise UserError(f"None of the first {SEARCHED_ITEM_COUNT} items makes a task of this kind.")
