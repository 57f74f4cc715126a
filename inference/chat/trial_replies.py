"""The worker's side of researchers' chats, which mirrors `annotation.chat.replies`."""

from collections.abc import Collection
from datetime import timedelta
from typing import NamedTuple

from django.utils import timezone

from annotation.chat import replies
from core.exceptions import UserError
from core.validation import sanitize_text
from dialogues.datasets import find_item
from dialogues.messages import Message, list_turns, merge_messages
from dialogues.models import Item, System
from inference.chat.requests import Outcome
from inference.chat.trials import list_messages
from inference.models import TrialTurn

MAX_PENDING_AGE = timedelta(minutes=5)  # bounds the retries of a turn that kills workers


class TrialClaim(NamedTuple):
    turn_id: int
    bot: System
    item: Item
    messages: tuple[Message, ...]


def claim_trial_replies() -> list[TrialClaim]:
    """Each researcher has at most one pending turn for each bot, so this needs no limit."""
    now, claims = timezone.now(), []
    due_turns = TrialTurn.objects.filter(is_pending=True, claimable_at__lte=now)
    for turn in due_turns.select_related("bot__dataset"):
        if due_turns.filter(pk=turn.pk).update(claimable_at=now + replies.CLAIM_TIMEOUT):
            try:
                claims.append(load_claim(turn))
            except UserError as error:
                store_trial_outcome(turn.pk, Outcome(error=str(error)))
    return claims


def load_claim(turn: TrialTurn) -> TrialClaim:
    if turn.created_at < timezone.now() - MAX_PENDING_AGE:
        raise UserError("No worker answered this message in time. Send it again.")
    item = find_item(turn.bot.dataset, turn.item_key)
    earlier_turns = TrialTurn.objects.filter(bot=turn.bot, user=turn.user_id, pk__lt=turn.pk)
    history = list_messages([*earlier_turns.exclude(reply="").order_by("pk"), turn])
    messages = merge_messages([*list_turns(item.context, item.roles), *history])
    return TrialClaim(turn.pk, turn.bot, item, messages)


def renew_trial_claims(claims: Collection[TrialClaim]) -> None:
    turns = TrialTurn.objects.filter(pk__in=[claim.turn_id for claim in claims])
    turns.update(claimable_at=timezone.now() + replies.CLAIM_TIMEOUT)


def store_trial_outcome(turn_id: int, outcome: Outcome) -> None:
    """Only the first outcome is stored. A failure is not retried: the researcher should see it."""
    reply = sanitize_text(outcome.text, replies.MAX_REPLY_LENGTH)
    error = outcome.error or ("" if reply else "The reply was empty.")
    TrialTurn.objects.filter(pk=turn_id, is_pending=True).update(
        is_pending=False,
        reply=reply,
        error=sanitize_text(error, replies.MAX_ERROR_LENGTH),
        error_detail=sanitize_text(outcome.error_detail, 2 * replies.MAX_ERROR_LENGTH),
    )
