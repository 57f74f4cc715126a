"""Submitting an answer, skipping a task and undoing an answer. Each is idempotent."""

from typing import Any

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext

from annotation import lifecycle
from annotation.assignment import attention_checks, content, slots
from annotation.config import Exercise
from annotation.kinds import get_kind, get_questions
from annotation.models import Answer, Lease, Participant, Study
from annotation.participants import answer_statuses, retraction
from annotation.participants.session.state import AnnotationSession
from core.db import sql
from core.exceptions import ConflictError
from dialogues.models import Response


def submit_answer(
    session: AnnotationSession, public_id: str, raw_values: dict[str, Any], is_pasted: bool
) -> None:
    """Validate and store `raw_values` as the answer to the lease with `public_id`."""
    study, participant = session.study, session.participant
    lease = session.get_lease_or_404(public_id)
    if lease.state in (Lease.State.SKIPPED, Lease.State.RETIRED):
        raise ConflictError(
            gettext("That task was changed or taken back, so your answer was not saved.")
        )
    kind, source = get_kind(study.kind), content.get_task_or_exercise(lease)
    if end_interrupted_task(session, lease):
        return
    kind.check_answerable(study, lease)
    exercise = source if isinstance(source, Exercise) else None
    task_content = kind.add_live_response(content.get_content(source), lease)
    values = kind.clean_answer(study, task_content, lease.permutation_index, raw_values)
    if exercise and lease.is_practice:
        session.feedback = content.build_feedback(study, exercise, lease.permutation_index, values)
    if lease.state != Lease.State.HELD and (previous_answer := find_previous_answer(lease)):
        if previous_answer.values != values:
            raise ConflictError(
                gettext("You had already answered that task, so your first answer was kept.")
            )
        session.is_answer_late = previous_answer.status == Answer.Status.SURPLUS
        return
    if lease.state == Lease.State.HELD:  # a participant holds at most one
        session.may_hold_lease = False
    answer = Answer(
        lease=lease,
        study_id=study.pk,
        participant=participant,
        task_id=lease.task_id,
        values=values,
        duration_seconds=(timezone.now() - lease.started_at).total_seconds(),
        is_pasted=is_pasted,
    )
    if exercise:
        store_exercise_answer(study, answer, exercise)
    else:
        store_task_answer(session, answer)
    if lease.is_practice:
        advance_practice(study, participant)
    else:
        participant.answer_count += 1
        participant.undoable_lease = lease
        # A real task leaves a skipped check due, and ends the run of consecutive skips.
        participant.check_skip_count = 0 if exercise else min(participant.check_skip_count, 1)


def end_interrupted_task(session: AnnotationSession, lease: Lease) -> bool:
    """If the task of `lease` cannot be answered, reopen its slot and count it towards the
    participant's quota, once. Returns whether that is so."""
    study, participant = session.study, session.participant
    if lease.state == Lease.State.INTERRUPTED:  # a lower `min_turns` does not revive it
        return True
    if not get_kind(study.kind).is_interrupted(study, lease):
        return False
    leases = get_equivalent_leases(lease)
    unfinished_leases = list(leases.filter(state__in=[Lease.State.HELD, Lease.State.EXPIRED]))
    if unfinished_leases and not leases.filter(state=Lease.State.INTERRUPTED).exists():
        # One lease records the interruption, and a held one must release its slot.
        latest_lease = max(unfinished_leases, key=lambda row: (row.state == "held", row.pk))
        if latest_lease.state == Lease.State.EXPIRED:
            latest_lease.slot_id = None
        slots.release_lease(study, latest_lease, Lease.State.INTERRUPTED)
        participant.answer_count += 1
        participant.undoable_lease = None
    return True


def get_equivalent_leases(lease: Lease) -> QuerySet[Lease]:
    """Return `lease` and its participant's other leases on the same task."""
    if lease.task_id is None:
        return Lease.objects.filter(pk=lease.pk)
    return Lease.objects.filter(task=lease.task_id, participant=lease.participant_id)


def find_previous_answer(lease: Lease) -> Answer | None:
    answers = Answer.objects.filter(lease__in=get_equivalent_leases(lease))
    return answers.exclude(status=Answer.Status.UNDONE).first()


def store_task_answer(session: AnnotationSession, answer: Answer) -> None:
    study, participant, lease = session.study, session.participant, answer.lease
    if lease.state == Lease.State.EXPIRED:
        lease.slot_id = None
        # They may hold the same task again under a newer lease, whose slot this answer takes.
        if (held_lease := session.find_held_lease()) and held_lease.task_id == lease.task_id:
            slots.end_lease(held_lease, Lease.State.EXPIRED)
            lease.slot_id = held_lease.slot_id
    # A closed study's results are final, so an answer after the close is stored but not counted.
    can_count = participant.can_hold_slots and study.state != Study.State.CLOSED
    if lease.slot_id and not can_count:
        slots.release_lease(study, lease, Lease.State.EXPIRED)
        lease.slot_id = None
    elif can_count and not lease.slot_id:
        slots.assign_open_slots([lease])
    slots.end_lease(lease, Lease.State.ANSWERED)
    answer.status = answer_statuses.get_answer_status(participant, has_slot=bool(lease.slot_id))
    session.is_answer_late = participant.can_hold_slots and not lease.slot_id
    sql.insert_row(answer)
    get_kind(study.kind).process_answer(study, answer)


def store_exercise_answer(study: Study, answer: Answer, exercise: Exercise) -> None:
    slots.end_lease(answer.lease, Lease.State.ANSWERED)
    if answer.participant.is_rehearsal and not answer.lease.is_practice:
        answer.status = Answer.Status.REHEARSAL
    else:
        answer.status = Answer.Status.PRACTICE if answer.lease.is_practice else Answer.Status.CHECK
        answer.is_passed = get_kind(study.kind).is_exercise_passed(study, exercise, answer.values)
    answer.save()


def advance_practice(study: Study, participant: Participant) -> None:
    """Count one practice answer, and apply the pass mark after the last one."""
    participant.practice_count += 1
    if participant.practice_count == len(study.config.practice):
        passed_answers = participant.answers.filter(status=Answer.Status.PRACTICE, is_passed=True)
        if not study.config.is_practice_passed(passed_answers.count()):
            participant.status = Participant.Status.FAILED_PRACTICE


def skip_task(session: AnnotationSession, public_id: str) -> None:
    study, participant = session.study, session.participant
    lease = session.get_lease_or_404(public_id)
    if lease.is_practice:
        raise ConflictError(gettext("Practice tasks cannot be skipped."))
    if end_interrupted_task(session, lease):
        return
    if lease.state == Lease.State.HELD:
        attention_checks.release_lease(study, participant, lease, Lease.State.SKIPPED)
    elif lease.state == Lease.State.EXPIRED:
        slots.end_lease(lease, Lease.State.SKIPPED)


def get_task_fields(lease: Lease) -> dict[str, Any]:
    """Return the fields that determine what `lease` displays."""
    return {name: getattr(lease, name) for name in ("task_id", "exercise", "permutation_index")}


def delete_free_texts(study: Study, answers: QuerySet[Answer]) -> None:
    keys = {question.key for question in get_questions(study) if question.measurement == "text"}
    for answer in answers if keys else []:
        answer.values = {key: value for key, value in answer.values.items() if key not in keys}
        answer.save(update_fields=["values"])


def undo_answer(session: AnnotationSession, public_id: str) -> None:
    """Retract the participant's latest answer, and lease its task to them again."""
    study, participant = session.study, session.participant
    lease, held_lease = session.get_lease_or_404(public_id), session.find_held_lease()
    is_held_again = held_lease and get_task_fields(held_lease) == get_task_fields(lease)
    if lease.state == Lease.State.RETIRED and is_held_again:
        return  # a retry of this request
    if lease.pk != participant.undoable_lease_id:
        raise ConflictError(gettext("Only your latest answer can be undone."))
    if study.state == Study.State.CLOSED:
        raise ConflictError(gettext("Your answers can no longer be changed."))
    if not study.slots.exclude(queue_position=None).exists():
        lifecycle.record_verdicts_shown(study)
    if held_lease:
        # Expired and not retired, so that a text which they had begun for it can still be sent.
        attention_checks.expire_lease(study, participant, held_lease)
        participant.queue_cursor -= participant.is_rehearsal
    answers = Answer.objects.filter(lease=lease)
    answers.update(status=Answer.Status.UNDONE)
    if written_responses := Response.objects.filter(answer__in=answers):
        retraction.erase_responses(written_responses)
        answers.update(values={})
    delete_free_texts(study, answers)
    # Expired leases on this task are retired too, or a delayed retry would restore the answer.
    get_equivalent_leases(lease).update(state=Lease.State.RETIRED)
    session.create_lease(slot_id=lease.slot_id, **get_task_fields(lease))
    participant.answer_count -= 1
    participant.undoable_lease = None
