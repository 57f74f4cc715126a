"""The state of one annotator request, and the transaction that it runs in."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import Any

from django.http import Http404
from django.utils import timezone
from django.utils.translation import gettext

from annotation.assignment import slots
from annotation.models import Lease, Participant, Study
from core.db import sql
from core.db.transactions import GroupCommitter

# The `Participant` fields that `run_in_session` saves if they changed.
PROGRESS_FIELDS = (
    "queue_cursor",
    "answer_count",
    "undoable_lease_id",
    "practice_count",
    "check_skip_count",
    "status",
    "finished_at",
)


@dataclass
class AnnotationSession:
    """A participant and their study, loaded under the study lock, and the request's outcome."""

    study: Study
    participant: Participant
    feedback: dict[str, Any] | None = None  # on a practice answer
    is_throttled: bool = False  # see `dispatch.is_throttled`
    is_questionnaire_due: bool = False  # it withholds the next lease
    is_answer_late: bool = False  # this request's answer was stored as surplus
    may_hold_lease: bool = True  # False saves a query, once this request has ended the held lease

    def find_held_lease(self) -> Lease | None:
        if not self.may_hold_lease:
            return None
        condition = "WHERE participant_id = %s AND state = 'held'"
        return sql.select_first(Lease, condition, self.participant.pk)

    def get_lease_or_404(self, public_id: str) -> Lease:
        lease = sql.select_first(Lease, "WHERE public_id = %s", public_id)
        if lease is None or lease.participant_id != self.participant.pk:
            raise Http404(gettext("That task is no longer available."))
        return lease

    def create_lease(self, **fields: Any) -> Lease:
        """Only a lease on a slot expires, because nobody else waits for an exercise."""
        lease = Lease(study_id=self.study.pk, participant_id=self.participant.pk, **fields)
        if lease.slot_id:
            lease.expires_at = timezone.now() + timedelta(seconds=self.study.lease_seconds)
        self.may_hold_lease = True
        return sql.insert_row(lease)


@cache
def get_committer(study_id: int) -> GroupCommitter:
    """A group has one study's requests, so that none waits for another study's lock."""
    return GroupCommitter()


def run_in_session[T](participant: Participant, action: Callable[[AnnotationSession], T]) -> T:
    """Call `action` under the study lock and in the study's language, with a fresh copy of
    `participant`, whose `PROGRESS_FIELDS` are then saved. See `GroupCommitter.run_write`."""

    def run_action() -> T:
        study = slots.select_study_for_update(participant.study_id)
        if study.is_rebuilding and study.state == Study.State.OPEN:
            study.state = Study.State.PAUSED  # for this request only; it is never saved
        [current] = sql.select_rows(Participant, "WHERE id = %s", participant.pk)
        initial = {name: getattr(current, name) for name in PROGRESS_FIELDS}
        with study.config.use_language():
            result = action(AnnotationSession(study, current))
        if changed := [name for name in initial if getattr(current, name) != initial[name]]:
            sql.update_row(current, *changed)
        return result

    return get_committer(participant.study_id).run_write(run_action)
