"""Reading a conversation from its stored turns."""

from collections.abc import Iterator
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from django.db.models import F, QuerySet
from django.utils import timezone

from annotation.models import Answer, ChatTurn, Lease
from core.db import sql
from dialogues.messages import Message

TURNS_QUERY = """
    WHERE conversation_id = (
        SELECT id FROM annotation_conversation WHERE participant_id = %s AND task_id = %s
    ) ORDER BY position"""


class Transcript(NamedTuple):
    """A conversation as its annotator may see it at `time`. Only its last turn can lack a reply."""

    turns: list[ChatTurn]
    time: datetime

    @property
    def is_pending(self) -> bool:
        return any(
            turn.state == ChatTurn.State.PENDING or turn.visible_at > self.time
            for turn in self.turns[-1:]
        )

    @property
    def withheld_seconds(self) -> float:
        """How much longer the last message's outcome is withheld, whether or not it is known."""
        return max(
            [0, *((turn.visible_at - self.time).total_seconds() for turn in self.turns[-1:])]
        )

    @property
    def is_failed(self) -> bool:
        """Whether the last message will never get a reply, which ends the conversation."""
        has_no_reply = any(turn.state != ChatTurn.State.REPLIED for turn in self.turns[-1:])
        return has_no_reply and not self.is_pending

    @property
    def completed_turns(self) -> list[ChatTurn]:
        return self.turns[:-1] if self.is_pending or self.is_failed else self.turns

    @property
    def completed_messages(self) -> tuple[Message, ...]:
        """What is rated: each message that has a reply, with that reply."""
        return tuple(
            message
            for turn in self.completed_turns
            for message in list_messages(turn.content, turn.reply)
        )

    @property
    def messages(self) -> tuple[Message, ...]:
        unanswered = self.turns[len(self.completed_turns) :]
        return *self.completed_messages, *(Message("user", turn.content) for turn in unanswered)


def list_messages(content: str, reply: str) -> tuple[Message, Message]:
    return Message("user", content), Message("assistant", reply)


def load_transcript(lease: Lease) -> Transcript:
    """One query. The result has no turns if the participant has sent no message for the task."""
    turns = sql.select_rows(ChatTurn, TURNS_QUERY, lease.participant_id, lease.source_task_id)
    return Transcript(turns, timezone.now())


def iterate_rated_messages(answers: QuerySet[Answer]) -> Iterator[tuple[int, tuple[Message, ...]]]:
    """Yield the id of each of `answers`, with the messages that it is about."""
    turns = answers.filter(
        task__conversations__participant=F("participant"),
        task__conversations__turns__state=ChatTurn.State.REPLIED,
    )
    path = "task__conversations__turns__"
    rows = turns.order_by("pk", f"{path}position").values_list(
        "pk", f"{path}content", f"{path}reply"
    )
    for answer_id, group in groupby(rows.iterator(), key=lambda row: row[0]):
        yield answer_id, tuple(message for _, *texts in group for message in list_messages(*texts))
