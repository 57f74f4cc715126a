"""A study's state transitions, progress and verdict stage. Callers authorize their actor."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal

from django.db.models import Aggregate, Count, Min, OuterRef, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce
from django.utils import timezone

from annotation import signals
from annotation.assignment import slots
from annotation.models import Answer, Event, Lease, Participant, Study, Task
from core.db.batching import iterate_batches
from core.exceptions import ConflictError

Stage = Literal["running", "final", "exploratory"]
State = Study.State
TRANSITIONS = {"open": State.OPEN, "pause": State.PAUSED, "close": State.CLOSED}
EVENT_TEXTS = {State.OPEN: "Opened.", State.PAUSED: "Paused.", State.CLOSED: "Closed."}
SURPLUS_BATCH_SIZE = 250
RATE_WINDOW = timedelta(minutes=15)
MIN_RATE_ANSWER_COUNT = 3


@dataclass(frozen=True)
class Progress:
    answer_count: int
    required_answer_count: int
    pending_count: int  # answers that hold a slot until a crowd platform confirms them

    @property
    def is_complete(self) -> bool:
        return self.answer_count >= self.required_answer_count


def aggregate_per_study(rows: QuerySet[Any], aggregate: Aggregate) -> Coalesce:
    totals = rows.filter(study=OuterRef("pk")).values("study").annotate(total=aggregate)
    return Coalesce(Subquery(totals.values("total")), 0)


def annotate_progress(studies: QuerySet[Study]) -> QuerySet[Any]:
    """Annotate `studies` with `answer_count` and `required_answer_count`."""
    tasks = Task.objects.filter(is_automatic_tie=False)
    return studies.annotate(
        answer_count=aggregate_per_study(Answer.objects.filter_counted(), Count("pk")),
        required_answer_count=aggregate_per_study(tasks, Sum("required_answer_count")),
    )


def get_progress(study: Study) -> Progress:
    pending_answers = study.answers.filter(status=Answer.Status.PENDING).exclude(lease__slot=None)
    counts = annotate_progress(Study.objects.all()).values("answer_count", "required_answer_count")
    return Progress(pending_count=pending_answers.count(), **counts.get(pk=study.pk))


def estimate_time_remaining(study: Study, progress: Progress) -> timedelta | None:
    """Extrapolate the answer rate of the last `RATE_WINDOW`, if there is one."""
    if study.state != State.OPEN or progress.is_complete:
        return None
    now = timezone.now()
    recent = study.answers.filter(
        created_at__gt=now - RATE_WINDOW, status__in=[Answer.Status.COUNTED, Answer.Status.PENDING]
    ).aggregate(count=Count("pk"), first_at=Min("created_at"))
    if recent["count"] < MIN_RATE_ANSWER_COUNT:
        return None
    missing_count = progress.required_answer_count - progress.answer_count - progress.pending_count
    return (now - recent["first_at"]) / recent["count"] * missing_count


def get_stage(study: Study, progress: Progress) -> Stage:
    """Return "running" while verdicts are withheld, and then whether they are exploratory."""
    if not progress.is_complete and (study.state != State.CLOSED or progress.pending_count):
        return "running"
    return "exploratory" if study.is_exploratory else "final"


def were_verdicts_visible(study: Study) -> bool:
    return study.has_shown_verdicts or get_stage(study, get_progress(study)) != "running"


def record_verdicts_shown(study: Study) -> None:
    """Persist `has_shown_verdicts`. Call before a change that can make `study` incomplete again."""
    if not study.has_shown_verdicts and were_verdicts_visible(study):
        study.has_shown_verdicts = True
        study.save(update_fields=["has_shown_verdicts"])


def mark_closed_early(study: Study, event_text: str) -> None:
    """Mark the verdicts as exploratory, since the study ends with fewer answers than planned."""
    if study.stopping_rule:  # a sequential study's tests are valid at any stopping time
        return
    study.is_exploratory = True
    study.save(update_fields=["is_exploratory"])
    study.events.create(kind=Event.Kind.CLOSED_EARLY, text=event_text)


def mark_unconfirmed_work_dropped(study: Study) -> None:
    """Call when a closed study loses pending answers. It records one event for each close."""
    events = study.events.filter(kind__in=[Event.Kind.STATE_CHANGED, Event.Kind.CLOSED_EARLY])
    if events.order_by("pk").values_list("kind", flat=True).last() != Event.Kind.CLOSED_EARLY:
        mark_closed_early(study, "The closed study went on without work that was not confirmed.")


def apply_transition(
    study: Study, transition: str, is_closing: bool = False, reason: str = ""
) -> None:
    """Apply one of `TRANSITIONS`, refresh `study` and send `state_changed`. `reason` is appended
    to the event's text."""
    if (state := TRANSITIONS[transition]) != State.CLOSED:
        study.check_not_simulated()
    with slots.lock_study(study.pk) as locked:
        if (locked.state, locked.is_closing) == (state, is_closing):
            return
        if state == State.PAUSED and locked.state not in (State.OPEN, State.PAUSED):
            raise ConflictError("Only an open study can be paused.")
        event_text = "Closing." if is_closing else EVENT_TEXTS[state]
        locked.events.create(kind=Event.Kind.STATE_CHANGED, text=f"{event_text} {reason}".strip())
        if state == State.CLOSED:
            progress = get_progress(locked)
            answer_count = progress.answer_count + progress.pending_count
            if 0 < answer_count < progress.required_answer_count and not locked.has_shown_verdicts:
                fraction = f"{answer_count:,} of {progress.required_answer_count:,} answers"
                mark_closed_early(locked, f"The study was closed early, at {fraction}.")
            locked.has_shown_verdicts |= answer_count > 0
        locked.state, locked.is_closing = state, is_closing
        locked.save(update_fields=["state", "is_closing", "has_shown_verdicts"])
    if state == State.OPEN:
        promote_surplus_answers(study)
    study.refresh_from_db()
    signals.state_changed.send(Study, study=study)


def promote_surplus_answers(study: Study) -> None:
    """Count each surplus answer whose task now has a free slot, one batch per transaction."""
    answers = study.answers.filter(
        status=Answer.Status.SURPLUS, task__slots__queue_position__isnull=False
    )
    answer_ids = list(answers.distinct().order_by("pk").values_list("pk", flat=True))
    for batch in iterate_batches(answer_ids, SURPLUS_BATCH_SIZE):
        with slots.lock_study(study.pk) as locked:
            if locked.state == State.CLOSED:
                return
            leases = Lease.objects.filter(answer__in=batch, answer__status=Answer.Status.SURPLUS)
            assigned_leases = slots.assign_open_slots(list(leases.order_by("answer")))
            Answer.objects.filter(lease__in=assigned_leases).update(status=Answer.Status.COUNTED)


def has_answers(study: Study) -> bool:
    """Return whether the study has an answer, other than from a rehearsal."""
    return study.answers.exclude(
        participant__confirmation_status=Participant.ConfirmationStatus.REHEARSAL
    ).exists()


def get_state_label(study: Study, progress: Progress | None = None) -> str:
    """Return the state as researchers see it, which adds "complete" and "closing"."""
    if study.is_closing:
        return "closing"
    is_full = study.state == State.OPEN and not study.slots.exclude(queue_position=None).exists()
    return "complete" if is_full and (progress or get_progress(study)).is_complete else study.state
