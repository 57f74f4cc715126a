"""The queue of replies that bots owe. This is all that a worker needs from a chat study.

A worker calls `claim_replies`, calls `renew_claims` at least every `HEARTBEAT_INTERVAL` while its
model runs, and ends each claim with `store_reply` or `store_failure`. Every claim increments the
turn's `attempt_count`, and each later write names that count, so a worker whose claim was taken
over writes nothing. No function here takes the study lock.

`annotation.signals.reply_requested` is sent after a message is committed. It is only a hint: a
retry or an abandoned claim becomes claimable with no signal, so a worker should keep polling while
`list_pending_bot_ids` returns any.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import timedelta
from itertools import batched, groupby
from operator import attrgetter

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from annotation.models import ChatTurn, ChatUsage, Study, Task
from annotation.models.chat import IS_PENDING
from core.db import sql
from core.validation import sanitize_text
from dialogues.messages import Message, list_turns, merge_messages
from dialogues.models import Item, System

CLAIM_TIMEOUT = timedelta(seconds=8)
HEARTBEAT_INTERVAL = timedelta(seconds=2)
RETRY_DELAY = timedelta(seconds=1)  # multiplied by the turn's failure count
MAX_FAILURE_COUNT = 3  # for one turn
MAX_ATTEMPT_COUNT = 12  # a claim adds 1 and a failure 1 more; bounds a turn that kills workers
MAX_REPLY_LENGTH = 20_000
MAX_ERROR_LENGTH = 500
RENEWAL_BATCH_SIZE = 200  # SQLite limits the depth of an expression
BOT_LOOKUP = "conversation__task__bot"
STORE_REPLY = """
    UPDATE annotation_chatturn SET state = 'replied', reply = %s, finished_at = %s
    WHERE id = %s AND attempt_count = %s AND state = 'pending' RETURNING id"""
RENEW_CLAIMS = """
    UPDATE annotation_chatturn SET claimable_at = %s
    WHERE state = 'pending' AND (id, attempt_count) IN"""


@dataclass(frozen=True)
class Claim:
    """The exclusive right to produce one reply."""

    turn_id: int
    attempt: int  # the fencing token
    bot: System
    item: Item  # its `system_prompt`, `target` and `knowledge` are for the bot
    # The item's opening turns, then the conversation. Roles alternate, and the last is "user".
    messages: tuple[Message, ...]


def list_pending_bot_ids() -> set[int]:
    """Return the ids of the bots that owe a reply, whether or not it is claimed. Only reads."""
    return set(ChatTurn.objects.filter(IS_PENDING).values_list(BOT_LOOKUP, flat=True))


def get_active_bots() -> QuerySet[System]:
    """Return the bots of the open studies, whose models are worth keeping loaded."""
    tasks = Task.objects.filter(bot__isnull=False, study__state=Study.State.OPEN)
    return System.objects.filter(pk__in=tasks.values("bot"))


def claim_replies(limit: int, bot_ids: Collection[int] | None = None) -> list[Claim]:
    """Claim up to `limit` replies, oldest first, of the bots in `bot_ids` or of any for None.

    Each claim counts as one model call of its study. A turn past the study's limit, or past
    `MAX_ATTEMPT_COUNT`, is ended instead of returned. With nothing to claim, this only reads.
    """
    due_turns = ChatTurn.objects.filter(IS_PENDING, claimable_at__lte=timezone.now())
    if bot_ids is not None:
        due_turns = due_turns.filter(**{f"{BOT_LOOKUP}__in": bot_ids})
    if limit < 1 or not due_turns.exists():
        return []
    rows = due_turns.select_for_update(skip_locked=True, of=["self"]).order_by("created_at")
    with transaction.atomic():
        turns = list(rows.annotate(study_id=F("conversation__study"))[:limit])
        exhausted_ids = [turn.pk for turn in turns if turn.attempt_count >= MAX_ATTEMPT_COUNT]
        end_turns(exhausted_ids, ChatTurn.State.FAILED, "The worker stopped during every attempt.")
        turns = [turn for turn in turns if turn.pk not in exhausted_ids]
        claimed_ids, get_study_id = [], attrgetter("study_id")
        for study_id, group in groupby(sorted(turns, key=get_study_id), key=get_study_id):
            turn_ids = [turn.pk for turn in group]
            granted_count = reserve_calls(study_id, len(turn_ids))
            claimed_ids += turn_ids[:granted_count]
            end_turns(turn_ids[granted_count:], ChatTurn.State.CAPPED, "")
        ChatTurn.objects.filter(pk__in=claimed_ids).update(
            attempt_count=F("attempt_count") + 1, claimable_at=timezone.now() + CLAIM_TIMEOUT
        )
    attempts = {turn.pk: turn.attempt_count + 1 for turn in turns if turn.pk in claimed_ids}
    return load_claims(attempts)


def reserve_calls(study_id: int, count: int) -> int:
    """Add up to `count` to the study's model calls, and return how many its limit allowed."""
    rows = ChatUsage.objects.select_for_update(of=["self"]).select_related("study")
    usage = rows.get(study=study_id)
    granted_count = max(0, min(count, ChatUsage.get_call_limit(usage.study) - usage.call_count))
    usage.call_count += granted_count
    usage.save(update_fields=["call_count"])
    return granted_count


def end_turns(turn_ids: Collection[int], state: ChatTurn.State, error: str) -> None:
    """End those of `turn_ids` that are pending, with no reply."""
    if turn_ids:
        turns = ChatTurn.objects.filter(IS_PENDING, pk__in=turn_ids)
        turns.update(state=state, error=error, finished_at=timezone.now())


def load_claims(attempt_by_turn: dict[int, int]) -> list[Claim]:
    """A turn that a withdrawal has deleted meanwhile is omitted."""
    turns = ChatTurn.objects.filter(pk__in=attempt_by_turn).order_by("created_at")
    turns = turns.select_related(BOT_LOOKUP, "conversation__task__item")
    claims = []
    for turn in turns.prefetch_related("conversation__turns"):
        task = turn.conversation.task
        assert task.bot
        messages = list_turns(task.item.context, task.item.roles)
        for earlier in sorted(turn.conversation.turns.all(), key=attrgetter("position")):
            if earlier.position < turn.position:
                messages += [Message("user", earlier.content), Message("assistant", earlier.reply)]
        merged = merge_messages([*messages, Message("user", turn.content)])
        claims.append(Claim(turn.pk, attempt_by_turn[turn.pk], task.bot, task.item, merged))
    return claims


def renew_claims(claims: Iterable[Claim]) -> None:
    """The heartbeat: extend each of `claims` that is still current by `CLAIM_TIMEOUT`."""
    expires_at = sql.adapt_time(timezone.now() + CLAIM_TIMEOUT)
    for batch in batched(claims, RENEWAL_BATCH_SIZE, strict=False):
        rows = ", ".join(["(%s, %s)"] * len(batch))
        keys = (key for claim in batch for key in (claim.turn_id, claim.attempt))
        sql.execute(f"{RENEW_CLAIMS} ({rows})", expires_at, *keys)


def store_reply(claim: Claim, text: str) -> bool:
    """Store `text` as the reply. Returns False, storing nothing, if `claim` is no longer current.
    A blank `text` is a failure."""
    if not (text := sanitize_text(text, MAX_REPLY_LENGTH)):
        return store_failure(claim, "The reply was empty.")
    now = sql.adapt_time(timezone.now())
    return bool(sql.execute(STORE_REPLY, text, now, claim.turn_id, claim.attempt))


def store_failure(claim: Claim, error: str, can_retry: bool = True) -> bool:
    """Record a failed attempt. Returns False, storing nothing, if `claim` is no longer current.

    The turn can be claimed again after a delay. After `MAX_FAILURE_COUNT` failures, or at once
    without `can_retry`, it ends its conversation. Researchers see `error`; annotators never do.
    """
    now = timezone.now()
    turns = ChatTurn.objects.filter(IS_PENDING, pk=claim.turn_id, attempt_count=claim.attempt)
    if (failure_count := turns.values_list("failure_count", flat=True).first()) is None:
        return False
    failure_count += 1
    is_final = not can_retry or failure_count >= MAX_FAILURE_COUNT
    return bool(
        turns.update(
            state=ChatTurn.State.FAILED if is_final else ChatTurn.State.PENDING,
            finished_at=now if is_final else None,
            claimable_at=now + RETRY_DELAY * failure_count,
            attempt_count=claim.attempt + 1,  # ends the claim, so a repeat of this call is ignored
            failure_count=failure_count,
            error=sanitize_text(error, MAX_ERROR_LENGTH),
        )
    )
