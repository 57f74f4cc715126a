"""How each bot's conversations ended and how long its replies took, and a study's model calls."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db.models import Case, Exists, OuterRef, QuerySet, Value, When
from django.utils import timezone
lazy import numpy as np

from annotation.kinds import get_kind
from annotation.models import ChatTurn, ChatUsage, Conversation, Lease, Participant, Study
from core.names import format_names


@dataclass
class BotSummary:
    """Part of the report JSON. Each conversation is in one of the five counts after the first."""

    system: str
    conversations: int = 0
    finished: int = 0  # rated, with no failure
    failed: int = 0  # the bot stopped replying, before or after `min_turns`
    capped: int = 0  # stopped by the limit on model calls
    abandoned: int = 0  # skipped, flagged or left until the lease expired
    in_progress: int = 0
    replies: int = 0
    failed_attempts: int = 0  # also those that a retry made good
    median_latency: float | None = None  # seconds, without `min_reply_seconds`
    p95_latency: float | None = None


class CallBudget(NamedTuple):
    used_count: int
    limit: int
    min_needed_count: int  # for the whole study at `min_turns`
    max_needed_count: int  # at `max_turns`

    @property
    def remaining_count(self) -> int:
        return max(0, self.limit - self.used_count)


def get_conversations(study: Study) -> QuerySet[Any]:
    """Return the conversations outside rehearsals, each with the `BotSummary` field that counts
    it as its `outcome`."""
    turns = ChatTurn.objects.filter(conversation=OuterRef("pk"))
    leases = Lease.objects.filter(participant=OuterRef("participant"), task=OuterRef("task"))
    conditions = {
        "failed": turns.filter(state=ChatTurn.State.FAILED),
        "capped": turns.filter(state=ChatTurn.State.CAPPED),
        "finished": leases.filter(state=Lease.State.ANSWERED),
        "in_progress": leases.filter(state=Lease.State.HELD, expires_at__gt=timezone.now()),
    }
    outcome = Case(
        *(When(Exists(rows), then=Value(name)) for name, rows in conditions.items()),
        default=Value("abandoned"),
    )
    participants = study.participants.exclude_rehearsals().exclude(
        status__in=Participant.WITHDRAWN_STATUSES
    )
    return Conversation.objects.filter(participant__in=participants).annotate(outcome=outcome)


def summarize_bots(study: Study) -> list[BotSummary]:
    summaries = {name: BotSummary(name) for name in study.systems}
    conversations = get_conversations(study)
    for name, outcome in conversations.values_list("task__bot__name", "outcome").iterator():
        summary = summaries.setdefault(name, BotSummary(name))
        summary.conversations += 1
        setattr(summary, outcome, getattr(summary, outcome) + 1)
    latencies = defaultdict(list)
    rows = ChatTurn.objects.filter(conversation__in=conversations.values("pk")).values_list(
        "conversation__task__bot__name", "state", "failure_count", "created_at", "finished_at"
    )
    for name, state, failure_count, created_at, finished_at in rows.iterator():
        summaries.setdefault(name, BotSummary(name)).failed_attempts += failure_count
        if state == ChatTurn.State.REPLIED and finished_at:
            latencies[name].append((finished_at - created_at).total_seconds())
    for name, seconds in latencies.items():
        summary = summaries[name]
        summary.replies = len(seconds)
        summary.median_latency, summary.p95_latency = np.percentile(seconds, [50, 95]).tolist()
    return list(summaries.values())


def get_latest_errors(study: Study) -> dict[str, str]:
    """Return each bot's most recent error, rehearsals included, by its name."""
    turns = ChatTurn.objects.filter(conversation__study=study).exclude(error="").order_by("pk")
    return dict(turns.values_list("conversation__task__bot__name", "error"))


def get_call_budget(study: Study) -> CallBudget:
    answer_count, config = study.task_count * study.answers_per_task, study.config
    return CallBudget(
        ChatUsage.objects.get(study=study).call_count,
        ChatUsage.get_call_limit(study),
        answer_count * config.min_turns,
        answer_count * config.max_turns,
    )


def iterate_budget_warnings(study: Study) -> Iterator[str]:
    """Yield nothing unless the study has bots, and its limit on model calls is too low."""
    if not get_kind(study.kind).has_bots:
        return
    budget = get_call_budget(study)
    if budget.remaining_count < study.config.min_turns:
        yield (
            f"The study has made {budget.used_count:,} of its {budget.limit:,} model calls, so it "
            "starts no more conversations. Raise max_model_calls to go on."
        )
    elif budget.limit < budget.min_needed_count:
        yield (
            f"The study needs at least {budget.min_needed_count:,} model calls, and its limit is "
            f"{budget.limit:,}. Raise max_model_calls, or sample fewer items."
        )


def iterate_failure_warnings(study: Study) -> Iterator[str]:
    """Yield nothing unless a bot has failed to reply."""
    turns = ChatTurn.objects.filter(conversation__study=study, state=ChatTurn.State.FAILED)
    if names := set(turns.values_list("conversation__task__bot__name", flat=True).distinct()):
        yield f"Bots that failed to reply: {format_names(sorted(names))}. See the Chat tab."


def iterate_cost_notes(study: Study) -> Iterator[str]:
    """Yield what a crowd estimate leaves out, if the study has bots."""
    if get_kind(study.kind).has_bots:
        budget = get_call_budget(study)
        yield (
            f"The total leaves out model calls: {budget.min_needed_count:,} to "
            f"{budget.max_needed_count:,} for the whole study, which stops at {budget.limit:,}. "
            "A rehearsal makes real calls too."
        )
        yield from iterate_budget_warnings(study)
