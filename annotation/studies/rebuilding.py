"""Replacing the tasks of a study that has no answers.

One short transaction sets `is_rebuilding`, which stops new leases, and retires the existing ones.
The tasks are then deleted and written again in batches, from the design that the study's row holds.
The periodic sweep repeats an interrupted rebuild. `design_version` is the fencing token: each batch
checks it, so a process whose rebuild was taken over writes nothing more.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import copy
from itertools import chain

from django.utils import timezone

from annotation import lifecycle, signals
from annotation.assignment import slots, task_creation
from annotation.assignment.task_creation import DesignChangedError, SpecsByItem
from annotation.kinds import get_questions
from annotation.models import Adjudication, Lease, Study, Task, TaskResponse
from annotation.questions.ties import allows_automatic_ties
from annotation.sequential import criteria
from annotation.studies import design
from core.actors import Actor
from core.db import deletion
from core.db.batching import ABANDONED_AFTER, WriteThrottle
from core.exceptions import ConflictError, UserError
from core.permissions import get_role

# The timeout does not determine the tasks, and may have been edited while they were planned.
DESIGN_FIELDS = [
    *(field for field in design.FIELD_BY_OPTION.values() if field != "lease_seconds"),
    *("excluded_study_ids", "stopping_rule"),
]


def find_redesign_refusal(study: Study) -> str | None:
    """Return why the tasks of `study` can no longer change, or None if they can."""
    if lifecycle.has_answers(study):
        return "has answers"
    return next(
        (reason for _, reason in signals.redesigning.send(Study, study=study) if reason), None
    )


def is_redesignable(study: Study) -> bool:
    return find_redesign_refusal(study) is None


def check_redesignable(study: Study) -> None:
    """Raise `ConflictError` unless a rebuild of `study` may begin now."""
    if reason := find_redesign_refusal(study):
        raise ConflictError(
            f"The study {study.name!r} {reason}, so its design can no longer change. Extend it, or "
            "copy it with `segue create --like`."
        )
    if study.updated_at > timezone.now() - ABANDONED_AFTER:
        study.check_not_rebuilding()


def has_automatic_ties(study: Study) -> bool:
    return allows_automatic_ties(get_questions(study))


def changes_automatic_ties(study: Study, edited: Study) -> bool:
    """Return whether the questions of `edited` show or hide a task whose texts are identical."""
    if has_automatic_ties(study) == has_automatic_ties(edited) or lifecycle.has_answers(study):
        return False
    if study.is_rebuilding or study.tasks.filter(is_automatic_tie=True).exists():
        return True
    specs_by_item = design.plan_tasks(copy(edited)) if has_automatic_ties(edited) else {}
    return any(spec.is_automatic_tie for spec in chain.from_iterable(specs_by_item.values()))


def plan_rebuild(study: Study, edited: Study, actor: Actor) -> SpecsByItem:
    check_redesignable(study)
    specs_by_item = design.plan_tasks(edited)
    design.require_tasks(edited, specs_by_item)
    if not get_role(actor, study.dataset):
        check_no_new_tasks(study, specs_by_item)
    return specs_by_item


def check_no_new_tasks(study: Study, specs_by_item: SpecsByItem) -> None:
    """Any rebuild draws from the dataset as it is now, which may have gained items or responses."""
    planned_keys = map(task_creation.get_spec_key, chain.from_iterable(specs_by_item.values()))
    if not task_creation.get_task_keys(study.tasks.all()).issuperset(planned_keys):
        raise UserError(
            "This change would add texts to the study, which needs access to the study's dataset."
        )


@contextmanager
def lock_for_edit(
    study: Study, edited: Study, actor: Actor, has_new_design: bool = False
) -> Iterator[Study]:
    """Yield the locked study, for the caller to save an edit. `edited` is an unsaved copy with that
    edit. If its tasks differ, its design is saved too, and they replace the stored ones."""
    needs_rebuild = has_new_design or changes_automatic_ties(study, edited)
    specs_by_item = plan_rebuild(study, edited, actor) if needs_rebuild else {}
    with task_creation.lock_design(study) as locked:
        if needs_rebuild and has_automatic_ties(locked) != has_automatic_ties(study):
            raise DesignChangedError(
                f"The questions of {study.name!r} were changed elsewhere. Please try again."
            )
        yield locked
        if needs_rebuild:
            begin_rebuild(locked)
            edited.save(update_fields=DESIGN_FIELDS)
        locked.refresh_from_db()
        criteria.check_criteria(locked)
    if needs_rebuild:
        delete_tasks(locked)
        finish_rebuild(locked, specs_by_item)


def begin_rebuild(study: Study) -> None:
    """Stop `study` from leasing tasks or accepting answers to them. Requires the study lock."""
    check_redesignable(study)
    slots.retire_leases(study)
    study.is_rebuilding, study.updated_at = True, timezone.now()
    study.design_version += 1
    study.save(update_fields=["is_rebuilding", "updated_at", "design_version"])


def delete_tasks(study: Study) -> None:
    """Retired leases are kept without their tasks, so that a late answer is told of the change."""
    throttle = WriteThrottle()
    with task_creation.lock_design(study):
        study.leases.exclude(task=None).update(state=Lease.State.RETIRED, task=None, slot=None)
    for rows in (
        study.attention_checks.all(),
        Adjudication.objects.filter(task__study=study),
        study.conversations.all(),
        study.slots.all(),
        study.tasks.all(),
        study.comparisons.all(),
    ):
        while ids := list(rows.values_list("pk", flat=True)[: deletion.BATCH_SIZE]):
            with task_creation.lock_design(study):
                Study.objects.filter(pk=study.pk).update(updated_at=timezone.now())
                if rows.model is Task:
                    TaskResponse.objects.filter(task__in=ids).delete()
                deletion.delete_rows(rows.model, ids)
            throttle.pause()
    with task_creation.lock_design(study):
        Study.objects.filter(pk=study.pk).update(task_count=0, last_queue_position=0)
    study.refresh_from_db(fields=task_creation.COUNTER_FIELDS)


def finish_rebuild(study: Study, specs_by_item: SpecsByItem) -> None:
    """Store the tasks in place of the deleted ones, and let annotators lease them."""
    design.write_tasks(study, specs_by_item)
    with task_creation.lock_design(study) as locked:
        criteria.count_hypotheses(locked)  # the questions may have changed meanwhile
        locked.participants.update(queue_cursor=0)
        locked.is_rebuilding = False
        locked.config_version += 1  # annotators' pages reload, as the text format may differ
        locked.save(update_fields=["is_rebuilding", "config_version", "stopping_rule"])
    study.refresh_from_db()


def build_from_stored_design(study: Study) -> None:
    """Finish the rebuild of a study whose tasks are deleted. It may end up with none."""
    specs_by_item = design.plan_tasks(study)
    with task_creation.lock_design(study):
        study.updated_at = timezone.now()
        study.save(update_fields=["stopping_rule", "updated_at"])
    finish_rebuild(study, specs_by_item)


def rebuild_in_order(studies: list[Study]) -> None:
    """Finish the rebuilds of `studies`, each after those whose items it excludes."""
    pending = {study.pk: study for study in studies}

    def rebuild_study(study_id: int) -> None:
        if not (study := pending.pop(study_id, None)):
            return
        for excluded_id in study.excluded_study_ids:
            rebuild_study(excluded_id)
        # The study was deleted meanwhile, or another process has taken its rebuild over.
        with suppress(Study.DoesNotExist, DesignChangedError):
            delete_tasks(study)
            build_from_stored_design(study)

    for study in studies:
        rebuild_study(study.pk)


def resume_abandoned_rebuilds() -> None:
    """Periodic sweep: repeat the rebuilds whose heartbeat has stopped."""
    cutoff = timezone.now() - ABANDONED_AFTER
    studies = Study.objects.filter_visible().filter(is_rebuilding=True, updated_at__lt=cutoff)
    claimed_studies = []
    for study in studies.order_by("pk"):
        study.design_version += 1
        unclaimed = studies.filter(pk=study.pk, design_version=study.design_version - 1)
        if unclaimed.update(design_version=study.design_version, updated_at=timezone.now()):
            claimed_studies.append(study)
    rebuild_in_order(claimed_studies)
