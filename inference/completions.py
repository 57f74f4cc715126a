"""The messages that go into a model, and the completions that come out."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

from dialogues.messages import Message, merge_messages

type Messages = Sequence[Message]
type FailureCause = Literal["token_limit", "empty", "refused", "filtered", "too_long", "rejected"]
type TrimCause = Literal["stop", "token_limit"]

FAILURE_LABELS: dict[str, str] = {  # by `FailureCause`, whose values are stored
    "token_limit": "cut off by the token budget",
    "empty": "empty reply",
    "refused": "refused by the model",
    "filtered": "blocked by a content filter",
    "too_long": "too long for the context window",
    "rejected": "rejected as an invalid request",
}


class Failure(NamedTuple):
    cause: FailureCause
    message: str = ""  # from the model or its server. It may name a host or a path


class TokenUsage(NamedTuple):
    """A count is 0 if the back end does not report it."""

    prompt_tokens: int = 0
    completion_tokens: int = 0  # includes `reasoning_tokens`
    reasoning_tokens: int = 0


class Completion(NamedTuple):
    """The outcome of one prompt. If `failure` is set, `text` is empty."""

    text: str
    is_truncated: bool = False  # the prompt was shortened to fit the context window
    details: dict[str, Any] | None = None  # stored as `Response.details`
    reasoning: str = ""  # never for annotators
    failure: Failure | None = None
    usage: TokenUsage = TokenUsage()
    trim_cause: TrimCause | None = None  # why the end of the model's output was removed
    sent_settings: dict[str, Any] | None = None  # the decoding settings that the model received
    refused_fields: tuple[str, ...] = ()  # settings that were requested, but had to be omitted


def sum_usage(usages: Iterable[TokenUsage]) -> TokenUsage:
    return TokenUsage(*map(sum, zip(*usages, strict=True)))


def format_plain_text(messages: Messages) -> str:
    """Concatenate `messages` for a model that has no chat template."""
    parts = ((" " if role == "assistant" else "\n\n") + content for role, content in messages)
    return "".join(parts).lstrip()


def convert_system_messages(messages: Messages) -> tuple[Message, ...]:
    """Make system messages the user's, with alternating roles, for a template that needs that."""
    return merge_messages(
        Message("user" if role == "system" else role, content) for role, content in messages
    )
