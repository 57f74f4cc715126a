"""Detecting that a study's remaining conversations cannot take place, so that none is paid for."""

from annotation.chat.statistics import get_call_budget
from annotation.kinds import get_kind
from annotation.lifecycle import get_progress
from annotation.models import Event, Lease, Study
from annotation.models.assignment import IS_OPEN
from core.exceptions import UserError

MAX_CONSECUTIVE_INTERRUPTIONS = 3  # of one bot's tasks


def find_outage(study: Study) -> str | None:
    """Return why the open slots of `study` cannot be answered, as a sentence, or None."""
    if not get_kind(study.kind).has_bots or not study.slots.filter(IS_OPEN).exists():
        return None
    if get_call_budget(study).remaining_count < study.config.min_turns:
        return "The study has reached max_model_calls. Raise it, and open the study again."
    if name := find_failing_bot(study):
        return (
            f"The bot {name} failed in its last {MAX_CONSECUTIVE_INTERRUPTIONS} conversations. "
            "See the Chat tab, and open the study again when it works."
        )
    return None


def find_failing_bot(study: Study) -> str | None:
    """Reads only the leases since the last state change, so reopening resets the count."""
    leases = study.leases.filter(state__in=[Lease.State.ANSWERED, Lease.State.INTERRUPTED])
    if event := study.events.filter(kind=Event.Kind.STATE_CHANGED).order_by("pk").last():
        leases = leases.filter(started_at__gte=event.created_at)
    for name in study.systems:
        states = leases.filter(task__bot__name=name).order_by("-pk").values_list("state", flat=True)
        latest_states = list(states[:MAX_CONSECUTIVE_INTERRUPTIONS])
        if latest_states.count(Lease.State.INTERRUPTED) == MAX_CONSECUTIVE_INTERRUPTIONS:
            return name
    return None


def check_calls_cover(study: Study, task_count: int) -> None:
    """Raise `UserError` if the remaining model calls cannot complete `task_count` more tasks."""
    if not get_kind(study.kind).has_bots:
        return
    progress = get_progress(study)
    missing_count = progress.required_answer_count - progress.answer_count - progress.pending_count
    needed_count = min(task_count, missing_count) * study.config.min_turns
    if needed_count > (remaining_count := get_call_budget(study).remaining_count):
        raise UserError(
            f"These assignments need at least {needed_count:,} model calls, and "
            f"{remaining_count:,} are left. Raise max_model_calls. Nothing was bought."
        )
