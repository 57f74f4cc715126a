"""What a correction of a dataset does to its studies.

A study that annotators have seen blocks any change to its texts. Every other study follows: the
transaction that applies the correction also begins its rebuild, so no task of the old texts can be
leased or answered afterwards, even if the process is killed.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import batched, filterfalse

from django.db.models import F, Q

from annotation.assignment import task_creation
from annotation.kinds import get_kind
from annotation.models import AttentionCheck, Event, Study, Task, TaskResponse
from annotation.permissions import get_studies
from annotation.studies import deletion, rebuilding, renaming, sampling, states
from core.actors import Actor
from core.db import sql
from core.exceptions import ConflictError
from core.names import format_names
from dialogues.corrections import Correction
from dialogues.datasets import find_system
from dialogues.models import Dataset, System

MAX_LISTED_IDS = 10_000  # in one statement
PROBED_ITEM_COUNT = 200
# These run under the write lock, where the ORM would take long to prepare each id.
STUDIES_BY_ITEM_QUERY = "SELECT DISTINCT study_id FROM annotation_task WHERE item_id IN ({})"
STUDIES_BY_RESPONSE_QUERY = """
    SELECT DISTINCT task.study_id FROM annotation_taskresponse AS task_response
    JOIN annotation_task AS task ON task.id = task_response.task_id
    WHERE task_response.response_id IN ({})"""


def format_studies(studies: Sequence[Study], actor: Actor) -> str:
    """Name the studies that `actor` can read, and count the others."""
    readable_ids = set(get_studies(actor).values_list("pk", flat=True))
    names = [repr(study.name) for study in studies if study.pk in readable_ids]
    if hidden_count := len(studies) - len(names):
        names.append(f"{hidden_count:,} not shared with you")
    return format_names(names)


def check_dataset_unused(dataset: Dataset, actor: Actor) -> None:
    deletion.purge_abandoned_studies(dataset.studies.all())
    if studies := list(dataset.studies.filter_visible().order_by("pk")):
        count = f"{len(studies):,} {'study' if len(studies) == 1 else 'studies'}"
        raise ConflictError(
            f"The dataset {dataset.name!r} cannot be deleted: it has {count} "
            f"({format_studies(studies, actor)})."
        )


def lock_studies(dataset: Dataset) -> list[Study]:
    """Take the lock of every study of `dataset`. Raise while the tasks of one are being written."""
    deletion.purge_abandoned_studies(dataset.studies.all())
    if dataset.studies.filter(is_rebuilding=True).exists():
        rebuilding.resume_abandoned_rebuilds()
    studies = list(dataset.studies.select_for_update().order_by("pk"))
    if any(study.state in Study.HIDDEN_STATES or study.is_rebuilding for study in studies):
        raise ConflictError(
            f"A study of {dataset.name!r} is being built or deleted. Try again in a minute."
        )
    return studies


def find_study_ids(query: str, row_ids: list[int]) -> set[int]:
    """Run `query`, whose "{}" is a list of ids, over all of `row_ids`."""
    statements = (
        query.format(",".join(map(str, ids)))
        for ids in batched(row_ids, MAX_LISTED_IDS, strict=False)
    )
    return {study_id for statement in statements for (study_id,) in sql.execute(statement)}


def find_touched_study_ids(correction: Correction) -> set[int]:
    """Return the studies that have a task or an attention check whose texts would change."""
    item_ids, response_ids = correction.get_rewritten_item_ids(), correction.deleted_response_ids
    study_ids = find_study_ids(STUDIES_BY_ITEM_QUERY, item_ids)
    study_ids |= find_study_ids(STUDIES_BY_RESPONSE_QUERY, response_ids)
    checks = AttentionCheck.objects.filter(study__dataset=correction.dataset)
    item_id_set, response_id_set = set(item_ids), set(response_ids)
    fields = ("study", "related_response__item", "related_response", "unrelated_response")
    for study_id, item_id, *check_response_ids in checks.values_list(*fields):
        if item_id in item_id_set or not response_id_set.isdisjoint(check_response_ids):
            study_ids.add(study_id)
    return study_ids


def find_refusal(study: Study) -> str | None:
    """Return why the texts of `study` must not change, as a predicate, or None."""
    if reason := rebuilding.find_redesign_refusal(study):
        return reason
    is_on_screen = states.get_active_participants(study).exists()
    return "has a task on an annotator's screen" if is_on_screen else None


def check_system_unowned(system: System, name: str, actor: Actor) -> None:
    """Raise if `system`, called `name`, is where a study stores the texts that it collects."""
    studies = [study for study in system.dataset.studies.filter(name=name) if not study.systems]
    if studies and system.source == System.Source.STUDY:
        raise ConflictError(
            f"The system {name!r} holds the texts of a study ({format_studies(studies, actor)}), "
            "and has its name. Rename or delete that study instead."
        )


def check_correction(correction: Correction) -> None:
    """Raise `ConflictError`, naming the studies that rule `correction` out."""
    studies, actor = lock_studies(correction.dataset), correction.actor
    touched_ids = find_touched_study_ids(correction)
    if system := correction.deleted_system:
        check_system_unowned(system, system.name, actor)
    studies_by_reason = defaultdict(list)
    for study in studies:
        if system and system.name in study.systems:
            reason = find_refusal(study) or f"needs {system.name!r}; edit or delete the study first"
            studies_by_reason[reason].append(study)
        elif study.pk in touched_ids and (refusal := find_refusal(study)):
            studies_by_reason[refusal].append(study)
    if studies_by_reason:
        causes = [
            f"a study that {reason} ({format_studies(blocking_studies, actor)})"
            for reason, blocking_studies in studies_by_reason.items()
        ]
        raise ConflictError(
            f"Nothing was changed, because these texts are in {', and in '.join(causes)}. To keep "
            "such a study as it is, import the right texts as a new system or dataset."
        )
    correction.touched_study_ids = touched_ids


def find_following_studies(correction: Correction) -> list[Study]:
    """Return the studies whose tasks may differ after `correction`, and are free to."""
    changes_metadata = any("metadata" in values for values in correction.item_updates.values())
    studies = list(correction.dataset.studies.order_by("pk"))
    pending_studies = [
        study
        for study in studies
        if study.pk in correction.touched_study_ids
        or correction.replaced_system_names.intersection(study.systems)
        or (changes_metadata and study.stratify_column)
    ]
    following_ids = set()
    while pending_studies:
        study = pending_studies.pop()
        if study.pk not in following_ids and not find_refusal(study):
            following_ids.add(study.pk)
            pending_studies += [other for other in studies if study.pk in other.excluded_study_ids]
    return [study for study in studies if study.pk in following_ids]


def has_tasks_to_build(study: Study) -> bool:
    """It runs under the write lock, so it stops at the first item that has a task."""
    systems = (find_system(study.dataset, name) for name in study.systems)
    if any(map(get_kind(study.kind).find_system_error, systems)):
        return False
    items = study.dataset.items.filter_visible().order_by("-pk")
    items = items.exclude(target="") if study.requires_target else items
    item_ids = filterfalse(
        sampling.find_excluded_items(study).__contains__, items.values_list("pk", flat=True)
    )
    return any(
        any(task_creation.plan_by_item(study, ids, is_extension=False).values())
        for ids in batched(item_ids, PROBED_ITEM_COUNT, strict=False)
    )


def fence_studies(dataset: Dataset) -> None:
    """Fail any extension or redesign that planned its tasks before this transaction."""
    dataset.studies.update(design_version=F("design_version") + 1)


def begin_rebuilds(correction: Correction) -> None:
    """Call in the transaction that applies `correction`, after `check_correction`."""
    fence_studies(correction.dataset)
    studies = find_following_studies(correction)
    if empty_studies := [study for study in studies if not has_tasks_to_build(study)]:
        raise ConflictError(
            "Nothing was changed, because a study would be left without tasks or without a "
            f"system's responses ({format_studies(empty_studies, correction.actor)}). Edit or "
            "delete it first."
        )
    for study in studies:
        rebuilding.begin_rebuild(study)
        if study.state != Study.State.DRAFT:
            text = "Rebuilt before the first answer, because its dataset was corrected."
            study.events.create(kind=Event.Kind.REDESIGNED, text=text)
    if studies:
        correction.callbacks.append(lambda: rebuilding.rebuild_in_order(studies))
        names = format_studies(studies, correction.actor)
        correction.notes.append(f"Studies rebuilt on the corrected texts: {names}.")


def release_batch(batch_id: int) -> bool:
    """Finish any interrupted rebuild that keeps rows of an unpublished batch from being deleted.
    Return whether no task refers to them."""
    AttentionCheck.objects.filter(
        Q(related_response__batch=batch_id) | Q(unrelated_response__batch=batch_id)
    ).delete()
    references = (
        Task.objects.filter(item__batch=batch_id),
        TaskResponse.objects.filter(response__batch=batch_id),
    )
    if not any(rows.exists() for rows in references):
        return True
    rebuilding.resume_abandoned_rebuilds()
    return not any(rows.exists() for rows in references)


def follow_system_rename(system: System, old_name: str, actor: Actor) -> None:
    """Call in the transaction that renames `system`."""
    lock_studies(system.dataset)
    check_system_unowned(system, old_name, actor)
    fence_studies(system.dataset)
    events = Event.objects.filter(study__dataset=system.dataset, kind=Event.Kind.EXTENDED)
    for event in events.filter(text__contains=old_name).select_related("study"):
        if old_name in event.study.systems:
            event.text += f" {old_name} is now named {system.name}."
            event.save(update_fields=["text"])
    renaming.rename_system_references(system.dataset_id, old_name, system.name)
