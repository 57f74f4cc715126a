"""Deleting studies, datasets and abandoned imports.

One short transaction hides the object and frees its name. Its rows are then deleted in batches, so
that SQLite's write lock is never held for long. The periodic sweep resumes an interrupted deletion.
"""

from django.db.models import QuerySet
from django.utils import timezone

from annotation import lifecycle, signals
from annotation.assignment import slots
from annotation.models import (
    Adjudication,
    Answer,
    AnswerSlot,
    Lease,
    Participant,
    Study,
    Task,
    TaskResponse,
)
from core.actors import Actor
from core.db.batching import ABANDONED_AFTER
from core.db.deletion import delete_in_batches, make_tombstone_name
from core.exceptions import ConflictError
from core.models import Role
from core.permissions import require_role
from dialogues.deletion import purge_abandoned_batches, purge_dataset
from dialogues.models import Dataset, ImportBatch, System


def delete_study(study: Study, actor: Actor) -> None:
    """Delete a study that has no answers, or only simulated ones."""
    require_role(actor, study, Role.OWNER)
    with slots.lock_study(study.pk) as locked:
        if lifecycle.has_answers(locked) and not locked.is_simulated:
            raise ConflictError("This study has answers, so it can be closed but not deleted.")
        signals.deleting_study.send(Study, study=locked)
        System.objects.filter(
            dataset=locked.dataset_id, name=locked.name, source=System.Source.STUDY, responses=None
        ).delete()
        hide_study(Study.objects.filter(pk=study.pk))
    purge_study(study.pk)


def hide_study(queryset: QuerySet[Study]) -> bool:
    """Mark the one study in `queryset` for deletion. Returns False if `queryset` is empty."""
    changes = {"name": make_tombstone_name(), "updated_at": timezone.now()}
    return bool(queryset.update(state=Study.State.DELETING, is_closing=False, **changes))


def purge_study(study_id: int) -> None:
    delete_in_batches(
        Study.objects.filter(pk=study_id),
        Answer.objects.filter(study=study_id),
        Lease.objects.filter(participant__study=study_id),
        Participant.objects.filter(study=study_id),
        Adjudication.objects.filter(task__study=study_id),
        AnswerSlot.objects.filter(study=study_id),
        TaskResponse.objects.filter(task__study=study_id),
        Task.objects.filter(study=study_id),
    )


def purge_abandoned_studies(studies: QuerySet[Study]) -> None:
    """Delete those of `studies` whose creation or deletion was interrupted."""
    abandoned_studies = studies.filter(
        state__in=Study.HIDDEN_STATES, updated_at__lt=timezone.now() - ABANDONED_AFTER
    )
    for study_id in list(abandoned_studies.values_list("pk", flat=True)):
        if hide_study(abandoned_studies.filter(pk=study_id)):
            purge_study(study_id)


def purge_abandoned_objects() -> None:
    """Delete the studies, import batches and datasets that a terminated process left hidden."""
    purge_abandoned_studies(Study.objects.all())
    purge_abandoned_batches(ImportBatch.objects.all())
    cutoff = timezone.now() - ABANDONED_AFTER
    for dataset in Dataset.objects.filter(is_deleting=True, updated_at__lt=cutoff):
        purge_dataset(dataset.pk)
