"""The bodies of OpenAI's chat API, and the ways in which compatible servers deviate from it.

An error is classified by what it says, never by which provider sent it.
"""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from core.validation import UNSTORABLE_CHARACTERS, sanitize_text
from inference.backends.base import DecodingOptions, Prompt
from inference.completions import Failure, TokenUsage

SYSTEM_ROLE = "system role"  # stands among the refused fields if the server has no such role
# In the order of removal, so that a refusal of `temperature` with `top_p` keeps `temperature`.
ADAPTABLE_FIELDS = ("seed", "top_p", "temperature", "max_tokens")
ERROR_KEYS = ("error", "message", "detail", "msg", "loc", "param", "code")
FILTER_FINISH_REASONS = ("content_filter", "safety", "prohibited_content", "recitation")
MAX_MESSAGE_LENGTH = 500

FILTERED = re.compile(
    r"content.?(filter|policy|management)|usage polic|moderation|data_inspection", re.IGNORECASE
)
TOO_LONG = re.compile(r"context.{0,20}(length|size|window)|too long|too many tokens", re.IGNORECASE)
OUTPUT_LIMIT = re.compile("output limit was reached", re.IGNORECASE)
NO_SYSTEM_ROLE = re.compile(
    r"(system|developer).{0,20}not (supported|enabled|allowed)|not support.{0,5}system"
    r"|roles must alternate",
    re.IGNORECASE,
)
OUT_OF_RANGE = re.compile(
    r"too (large|small)|at (most|least)|(less|greater) than|between|\brange|(max|min)imum|[<>]=",
    re.IGNORECASE,
)


class ChatReply(NamedTuple):
    content: str
    reasoning: str  # if the server separates it
    is_at_token_limit: bool
    failure: Failure | None
    usage: TokenUsage
    served_model: str


def build_settings(
    options: DecodingOptions, prompt: Prompt, refused_fields: Collection[str]
) -> dict[str, Any]:
    """Return the request fields for the options that are set, adapted to `refused_fields`."""
    budget_field = "max_completion_tokens" if "max_tokens" in refused_fields else "max_tokens"
    settings = {
        budget_field: options.max_new_tokens,
        "temperature": options.temperature,
        "top_p": options.top_p,
        "seed": None if options.seed is None else prompt.derive_seed(options.seed),
    }
    return options.extra | {
        name: value
        for name, value in settings.items()
        if value is not None and name not in refused_fields
    }


def iterate_error_texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for element in value:
            yield from iterate_error_texts(element)
    elif isinstance(value, dict):
        yield from iterate_error_texts([value.get(key) for key in ERROR_KEYS])


def extract_error_text(body: str) -> str:
    """Return an error's messages and field names, without any copy of the request in `body`."""
    try:
        return " ".join(iterate_error_texts(json.loads(body))) or body
    except ValueError, RecursionError:
        return body


def find_named_field(error_text: str, fields: Collection[str]) -> str | None:
    """Return the first of `fields` that `error_text` names."""
    return next((name for name in fields if re.search(rf"\b{re.escape(name)}\b", error_text)), None)


def find_refused_field(error_text: str, sent_fields: Collection[str]) -> str | None:
    """Return what to omit from the next request. A value out of range is the user's to correct."""
    if SYSTEM_ROLE in sent_fields and NO_SYSTEM_ROLE.search(error_text):
        return SYSTEM_ROLE
    if OUT_OF_RANGE.search(error_text):
        return None
    return find_named_field(error_text, [name for name in ADAPTABLE_FIELDS if name in sent_fields])


def join_parts(content: Any, part_type: str) -> str:
    """Concatenate the parts of `part_type`. Mistral nests text parts inside a thinking part."""
    if not isinstance(content, list):
        return content if isinstance(content, str) and part_type == "text" else ""
    parts = (part.get(part_type) for part in content if part.get("type") == part_type)
    return "".join(join_parts(part, "text") for part in parts)


def parse_usage(usage: Any) -> TokenUsage:
    usage = usage if isinstance(usage, dict) else {}
    counts = usage | (usage.get("completion_tokens_details") or {})
    values = (counts.get(name) for name in TokenUsage._fields)
    return TokenUsage(*(value if isinstance(value, int) else 0 for value in values))


def parse_reply(body: Any) -> ChatReply:
    """Raise `LookupError`, `TypeError` or `AttributeError` unless `body` is a chat completion."""
    choice = body["choices"][0] if body["choices"] else {}
    message, finish_reason = choice.get("message") or {}, str(choice.get("finish_reason")).lower()
    content = message.get("content")
    refusal = join_parts(message.get("refusal"), "text") or join_parts(content, "refusal")
    failure = None
    if refusal or finish_reason == "refusal":
        failure = Failure("refused", sanitize_text(refusal, MAX_MESSAGE_LENGTH))
    elif finish_reason.startswith(FILTER_FINISH_REASONS):
        failure = Failure("filtered")
    elif finish_reason in ("error", "abort", "insufficient_system_resource"):
        failure = Failure("rejected", f"The server stopped with finish_reason {finish_reason!r}.")
    reasoning = join_parts(message.get("reasoning_content") or message.get("reasoning"), "text")
    return ChatReply(
        content=join_parts(content, "text"),
        reasoning=UNSTORABLE_CHARACTERS.sub("", reasoning or join_parts(content, "thinking")),
        is_at_token_limit=finish_reason in ("length", "max_tokens", "model_length"),
        failure=failure,
        usage=parse_usage(body.get("usage")),
        served_model=sanitize_text(str(body.get("model", "")), 200),
    )
