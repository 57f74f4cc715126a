"""Messages, and responses that consist of several."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Literal, NamedTuple

type Role = Literal["system", "user", "assistant"]

TURN_SEPARATOR = "\n\n"  # in a transcript
ERASED_TEXT = "[erased at its writer's request]"  # replaces the text of an erased response


class Message(NamedTuple):
    role: Role
    content: str


type ResponseContent = str | tuple[Message, ...]  # one reply, a continuation or a whole dialogue
type StoredMessages = list[dict[str, str]] | None  # the value of `Response.messages`


def get_roles(turn_count: int, stored_roles: Sequence[Role] | None) -> list[Role]:
    """Without `stored_roles`, the speakers alternate and the last turn is the user's."""
    if stored_roles:
        return list(stored_roles)
    return ["user" if remaining % 2 else "assistant" for remaining in range(turn_count, 0, -1)]


def list_turns(context: Sequence[str], stored_roles: Sequence[Role] | None) -> list[Message]:
    return list(map(Message, get_roles(len(context), stored_roles), context, strict=True))


def merge_messages(messages: Iterable[Message]) -> tuple[Message, ...]:
    """Join consecutive messages of one role, which many chat templates reject."""
    return tuple(
        Message(role, TURN_SEPARATOR.join(message.content for message in group))
        for role, group in groupby(messages, key=attrgetter("role"))
    )


def get_last_turn(context: Sequence[str]) -> str:
    return context[-1] if context else ""


def get_turns(content: ResponseContent) -> list[Message]:
    """Return what annotators see. A response's own system message would identify its system."""
    if isinstance(content, str):
        return [Message("assistant", content)]
    return [message for message in content if message.role != "system"]


def list_replies(content: ResponseContent) -> list[str]:
    """Return the text of each assistant turn."""
    return [text for role, text in get_turns(content) if role == "assistant"]


def format_response_text(content: ResponseContent) -> str:
    """Return a reply unchanged, and messages as a transcript."""
    if isinstance(content, str):
        return content
    return TURN_SEPARATOR.join(
        format_turn_prefix(turn) + turn.content for turn in get_turns(content)
    )


def format_turn_prefix(turn: Message) -> str:
    # A text of several lines may open with a code fence or a table, which must start a line.
    return turn.role.capitalize() + (":\n" if "\n" in turn.content else ": ")


def list_reply_ranges(content: ResponseContent) -> list[range]:
    """Return the indexes of each assistant turn in `format_response_text(content)`."""
    if isinstance(content, str):
        return [range(len(content))]
    ranges, offset = [], 0
    for turn in get_turns(content):
        start = offset + len(format_turn_prefix(turn))
        if turn.role == "assistant":
            ranges.append(range(start, start + len(turn.content)))
        offset = start + len(turn.content) + len(TURN_SEPARATOR)
    return ranges


def format_context(context: Sequence[str], roles: Sequence[Role] | None) -> str:
    """Return the turns as one text, which names the speakers if `roles` has several."""
    if roles and len(roles) == len(context) > 1:
        return format_response_text(tuple(list_turns(context, roles)))
    return "\n".join(context)


def serialize_messages(messages: Sequence[Message]) -> list[dict[str, str]]:
    """Return the format of OpenAI's chat API and of Hugging Face chat templates."""
    return [{"role": role, "content": content} for role, content in messages]


def dump_response(content: ResponseContent) -> tuple[str, StoredMessages]:
    """Return the values of `Response.text` and `Response.messages`."""
    if isinstance(content, str):
        return content, None
    return format_response_text(content), serialize_messages(content)


def load_response(text: str, messages: StoredMessages) -> ResponseContent:
    """The inverse of `dump_response`."""
    if not messages:
        return text
    return tuple(Message(**message) for message in messages)  # type: ignore[arg-type]


def load_assistant_text(text: str, messages: StoredMessages) -> str:
    """Return only what the judged system wrote, for metrics and corpus statistics."""
    if not messages:
        return text
    return "\n\n".join(turn["content"] for turn in messages if turn["role"] == "assistant")
