"""Choosing a participant's next task, practice task or attention check, and leasing it."""

import secrets

from django.utils import timezone

from annotation.assignment import attention_checks, content, slots
from annotation.config import Exercise
from annotation.kinds import get_kind
from annotation.models import Lease, Participant, Study
from annotation.participants.session.progress import get_completion, has_quota_left
from annotation.participants.session.state import AnnotationSession
from annotation.questionnaire.answers import is_questionnaire_due
from annotation.sequential import dispatch
from core.db import sql


def acquire_lease(session: AnnotationSession) -> Lease | None:
    """Return the held lease, or else a new one. A closed study gives none: it would not count."""
    study, participant = session.study, session.participant
    if lease := session.find_held_lease():
        is_closed = study.state == Study.State.CLOSED and not participant.is_rehearsal
        if not is_closed and (lease.task_id is None or has_quota_left(participant)):
            return lease
        attention_checks.expire_lease(study, participant, lease)
    lease = lease_next_task(session) if can_lease(study, participant) else None
    is_finished = lease is None and not session.is_questionnaire_due
    if is_finished and not participant.finished_at and get_completion(study, participant):
        participant.finished_at = timezone.now()
    return lease


def can_lease(study: Study, participant: Participant) -> bool:
    """A pause stops crowd recruitment, but a crowd assignment in progress may be finished."""
    if participant.quota is None:
        return participant.can_hold_slots and study.state == Study.State.OPEN
    if participant.is_rehearsal:
        return participant.status == Participant.Status.ACTIVE
    is_pending = participant.confirmation_status == Participant.ConfirmationStatus.PENDING
    return participant.can_hold_slots and is_pending and study.state != Study.State.CLOSED


def lease_next_task(session: AnnotationSession) -> Lease | None:
    study, participant = session.study, session.participant
    if not has_quota_left(participant):
        return None if participant.is_rehearsal else lease_due_check(session, is_finishing=True)
    if participant.is_rehearsal:
        if require_questionnaire(session):
            return None
        return lease_practice_task(session) or lease_rehearsal_task(session)
    slots.expire_overdue_leases(study)
    slot = dispatch.find_open_slot(study, participant)
    if slot is None or slot.queue_position is None:
        participant.queue_cursor = study.last_queue_position
        return lease_due_check(session, is_finishing=True)
    if dispatch.is_throttled(study, participant):
        session.is_throttled = True
        return None
    if require_questionnaire(session):
        return None
    if lease := lease_practice_task(session) or lease_due_check(session, is_finishing=False):
        return lease
    participant.queue_cursor = slot.queue_position
    slots.take_slot(slot)
    return session.create_lease(
        task_id=slot.task_id, slot_id=slot.pk, permutation_index=slot.permutation_index
    )


def require_questionnaire(session: AnnotationSession) -> bool:
    """Return whether the questionnaire comes first. Nobody is asked it unless there is work."""
    session.is_questionnaire_due = is_questionnaire_due(session.study, session.participant)
    return session.is_questionnaire_due


def lease_due_check(session: AnnotationSession, is_finishing: bool) -> Lease | None:
    check = attention_checks.get_due_check(session.study, session.participant, is_finishing)
    if check is None:
        return None
    session.participant.check_count += 1
    sql.update_row(session.participant, "check_count")
    return lease_shuffled_exercise(session, check)


def lease_practice_task(session: AnnotationSession) -> Lease | None:
    """Feedback may refer to "Reply 1", so a practice task keeps its stored order."""
    if not (remaining := session.study.config.practice[session.participant.practice_count :]):
        return None
    exercise = remaining[0].model_dump()
    return session.create_lease(exercise=exercise, is_practice=True, permutation_index=0)


def lease_rehearsal_task(session: AnnotationSession) -> Lease | None:
    """Lease a copy of the next task, which takes no slot and enters no export."""
    tasks = session.study.tasks.filter_answerable().filter(pk__gt=session.participant.queue_cursor)
    if (task := tasks.order_by("pk").first()) is None:
        return None
    session.participant.queue_cursor = task.pk
    exercise = content.copy_to_exercise(content.load_task_content(task.pk))
    return lease_shuffled_exercise(session, exercise, task_id=task.pk)


def lease_shuffled_exercise(session: AnnotationSession, exercise: Exercise, **extra: int) -> Lease:
    """`extra` is stored with the exercise. See `Lease.source_task_id`."""
    permutation_index = secrets.randbelow(get_kind(session.study.kind).permutation_count)
    values = exercise.model_dump() | extra
    return session.create_lease(exercise=values, permutation_index=permutation_index)
