"""Excluding, reinstating and withdrawing participants."""

from typing import Any

from django.db.models import QuerySet

from annotation import signals
from annotation.assignment import slots
from annotation.models import Event, Participant, Study
from annotation.participants import answer_statuses
from annotation.questionnaire import answers as questionnaire_answers
from core.actors import Actor
from core.exceptions import ConflictError, UserError
from core.models import Role
from core.permissions import require_role

Status = Participant.Status
MAX_REASON_LENGTH = 2_000
REVERSIBLE_STATUSES = (Status.ACTIVE, Status.EXCLUDED)


def find_participant(study: Study, pseudonym: str) -> Participant:
    """Return the annotator's most recent participant row in `study`."""
    rows = study.participants.select_related("annotator", "study").order_by("-pk")
    if pseudonym.isprintable() and (row := rows.filter(annotator__pseudonym=pseudonym).first()):
        return row
    raise UserError(f"The study has no annotator {pseudonym!r}.")


def get_participations(participant: Participant) -> QuerySet[Participant]:
    """Return the annotator's rows in the study. A crowd worker has one per assignment."""
    return Participant.objects.filter(
        study=participant.study_id, annotator=participant.annotator_id
    )


def exclude_participant(participant: Participant, reason: str, actor: Actor) -> None:
    """Stop counting the annotator's answers and release their slots. Nothing is deleted."""
    require_role(actor, participant.study, Role.EDITOR)
    reason = reason.strip()
    if not 0 < len(reason) <= MAX_REASON_LENGTH or "\0" in reason:
        raise UserError(f"An exclusion needs a reason, of up to {MAX_REASON_LENGTH:,} characters.")
    with slots.lock_study(participant.study_id) as study:
        participant.refresh_from_db()
        if participant.status not in REVERSIBLE_STATUSES:
            raise ConflictError(f"This annotator has no answers to exclude ({participant.status}).")
        set_status(study, participant, Status.EXCLUDED, "An annotator was excluded.", reason)
    for participation in get_participations(participant):
        answer_statuses.finish_sync(participation)


def reinstate_participant(participant: Participant, actor: Actor) -> None:
    """Reverse an exclusion. An answer whose task has no free slot becomes surplus."""
    require_role(actor, participant.study, Role.EDITOR)
    with slots.lock_study(participant.study_id) as study:
        participant.refresh_from_db()
        if participant.status != Status.EXCLUDED:
            raise ConflictError("This annotator is not excluded.")
        set_status(study, participant, Status.ACTIVE, "An exclusion was reversed.")
    for participation in get_participations(participant):
        answer_statuses.finish_sync(participation)


def set_status(
    study: Study, participant: Participant, status: str, event_text: str, reason: str = ""
) -> None:
    """Set the status of the annotator's participations. Requires the study lock."""
    is_rehearsal = participant.confirmation_status == Participant.ConfirmationStatus.REHEARSAL
    if participant.status != status and not is_rehearsal:
        study.events.create(kind=Event.Kind.PARTICIPANTS_CHANGED, text=event_text)
    # A participation that was withdrawn or failed practice keeps its status.
    participations = get_participations(participant).filter(status__in=REVERSIBLE_STATUSES)
    participations.update(status=status, exclusion_reason=reason, undoable_lease=None)
    participant.refresh_from_db()
    for participation in participations:
        answer_statuses.sync_answer_statuses(study, participation)


def withdraw_participant(participant: Participant) -> None:
    """Delete the participant's answers. The row remains, so that they can still be paid."""
    for participation in start_withdrawal(participant):
        answer_statuses.finish_sync(participation)


def start_withdrawal(participant: Participant) -> list[Participant]:
    """Mark `participant` and their verified assignments as withdrawn, and return those rows."""
    with slots.lock_study(participant.study_id) as study:
        participant.refresh_from_db()
        responses: Any = signals.withdrawing.send(Participant, participant=participant)
        verified_ids = [other.pk for _, others in responses for other in others]
        rows = Participant.objects.filter(pk__in=[participant.pk, *verified_ids])
        if rows.exclude_rehearsals().exclude(status__in=Participant.WITHDRAWN_STATUSES).exists():
            text = "An annotator's answers were deleted on request."
            study.events.create(kind=Event.Kind.WITHDRAWAL, text=text)
        rows.exclude(status=Status.ERASED).update(
            status=Status.WITHDRAWN, exclusion_reason="", undoable_lease=None
        )
        for participation in rows:
            questionnaire_answers.delete_answers(participation)
            answer_statuses.sync_answer_statuses(study, participation)
        return list(rows)
