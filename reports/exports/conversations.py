"""A chat study's conversations, as JSON Lines in the format of chat APIs."""

from collections.abc import Generator, Sequence
from operator import attrgetter
from typing import Any

from django.db.models import F

from annotation.chat.statistics import get_conversations
from annotation.kinds import get_kind
from annotation.models import Answer, ChatTurn, Study
from annotation.transcripts import list_messages
from core.exceptions import UserError
from dialogues.messages import list_turns, serialize_messages
from reports.options import ExportOptions

COLUMNS = ["item", "system", "annotator", "messages", "context_length", "answer"]
COLUMNS += ["status", "outcome", "latency_seconds"]
CHUNK_SIZE = 200


def iterate_rows(study: Study, options: ExportOptions) -> Generator[Sequence[Any]]:
    """Yield the header, then a row for each conversation whose answer counts, or with `rows` "all"
    for each conversation. `messages` begins with the item's `context_length` turns."""
    if not get_kind(study.kind).has_bots:
        raise UserError(f"The chat format needs a chat study, and this is a {study.kind} study.")
    yield COLUMNS
    fields = ("participant", "task", "status", "values")
    rows = study.answers.exclude(status=Answer.Status.UNDONE).values_list(*fields)
    answers = {(participant, task): cells for participant, task, *cells in rows}
    conversations = get_conversations(study).select_related("task__item").order_by("pk")
    conversations = conversations.annotate(
        system=F("task__bot__name"), pseudonym=F("participant__annotator__pseudonym")
    )
    for conversation in conversations.prefetch_related("turns").iterator(CHUNK_SIZE):
        key = conversation.participant_id, conversation.task_id
        status, values = answers.get(key, (None, None))
        if options.rows == "counted" and status != Answer.Status.COUNTED:
            continue
        item, latencies = conversation.task.item, []
        messages = list_turns(item.context, item.roles)
        for turn in sorted(conversation.turns.all(), key=attrgetter("position")):
            if turn.state == ChatTurn.State.REPLIED:
                messages += list_messages(turn.content, turn.reply)
                latencies.append(round((turn.finished_at - turn.created_at).total_seconds(), 2))
        yield [
            item.key,
            conversation.system,
            conversation.pseudonym,
            serialize_messages(messages),
            len(item.context),
            values,
            status,
            conversation.outcome,
            latencies,
        ]
