"""Sending chat requests to an endpoint, with retries and adaptation to the fields it refuses."""

import threading
from typing import Any, NamedTuple

import httpx
import tenacity

from core.exceptions import UserError
from core.validation import sanitize_text
from dialogues.messages import serialize_messages
from inference.backends import chat_api
from inference.backends.api_keys import DEFAULT_KEY_VARIABLE, build_key_headers, get_api_key
from inference.backends.base import DecodingOptions, ModelSource, Prompt
from inference.backends.chat_api import SYSTEM_ROLE, ChatReply
from inference.completions import Failure, convert_system_messages

CHAT_PATH = "/chat/completions"
MAX_ATTEMPTS = 7
MAX_DELAY_SECONDS = 60
TIMEOUT = httpx.Timeout(600, connect=10)  # a reasoning model sends nothing for minutes
RETRYABLE_STATUSES = {408, 409, 425, 429, 500, 502, 503, 504, 529}
INVALID_REQUEST_STATUSES = {400, 413, 422}
BACKOFF = tenacity.wait_exponential(0.25, MAX_DELAY_SECONDS) + tenacity.wait_random(0, 0.25)


class ChatExchange(NamedTuple):
    """The last request for a message list, and its outcome."""

    outcome: ChatReply | Failure
    settings: dict[str, Any]
    refused_fields: tuple[str, ...]


def build_chat_url(endpoint: str) -> httpx.URL:
    base, separator, query = endpoint.partition("?")
    try:
        return httpx.URL(base.rstrip("/").removesuffix(CHAT_PATH) + CHAT_PATH + separator + query)
    except httpx.InvalidURL as error:
        raise UserError(f"The endpoint {endpoint} is not a valid URL: {error}") from None


def get_retry_delay(state: tenacity.RetryCallState) -> float:
    assert state.outcome
    header = "" if state.outcome.failed else state.outcome.result().headers.get("Retry-After", "")
    return min(int(header), MAX_DELAY_SECONDS) if header.isdecimal() else BACKOFF(state)


class ChatClient:
    """Thread-safe. It adds to `refused_fields`, which the caller may reuse for equal `options`."""

    def __init__(
        self, source: ModelSource, options: DecodingOptions, refused_fields: set[str]
    ) -> None:
        self.source, self.options, self.refused_fields = source, options, refused_fields
        self.url = build_chat_url(source.endpoint)
        self.key = get_api_key(self.url, source.key_variable)
        headers = build_key_headers(self.url, self.key)
        self.http = httpx.Client(headers=headers, timeout=TIMEOUT, follow_redirects=False)
        self.closed_event = threading.Event()
        self.has_reply = False  # until it has, HTTP 500 is not attributed to one prompt

    def close(self) -> None:
        """Close the connections, and end the retries of any request in progress."""
        self.closed_event.set()
        self.http.close()

    def request_reply(self, prompt: Prompt) -> ChatExchange:
        """Raise `UserError` for an error that every other prompt would also get."""
        while True:  # each repetition omits one more field
            refused_fields = self.refused_fields.copy()
            settings = chat_api.build_settings(self.options, prompt, refused_fields)
            merged_messages = convert_system_messages(prompt.messages)
            messages = merged_messages if SYSTEM_ROLE in refused_fields else tuple(prompt.messages)
            body = {"model": self.source.model, "messages": serialize_messages(messages)}
            response = self.post_with_retries(settings | body)
            sent_fields = [*settings, *([SYSTEM_ROLE] if messages != merged_messages else [])]
            outcome = self.parse_response(response, sent_fields)
            self.has_reply = self.has_reply or isinstance(outcome, ChatReply)
            if not isinstance(outcome, str):
                # `max_tokens` is renamed, not omitted.
                omitted_fields = tuple(sorted(refused_fields - {"max_tokens"}))
                return ChatExchange(outcome, settings, omitted_fields)
            self.refused_fields.add(outcome)

    def post_with_retries(self, body: dict[str, Any]) -> httpx.Response:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(httpx.TransportError)
            | tenacity.retry_if_result(lambda response: response.status_code in RETRYABLE_STATUSES),
            wait=get_retry_delay,
            sleep=tenacity.sleep_using_event(self.closed_event),
            stop=tenacity.stop_after_attempt(MAX_ATTEMPTS)
            | tenacity.stop_when_event_set(self.closed_event),
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        try:
            return retrying(self.http.post, self.url, json=body)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise UserError(f"{self.url} cannot be reached: {error}") from None

    def parse_response(
        self, response: httpx.Response, sent_fields: list[str]
    ) -> ChatReply | Failure | str:
        """Return the reply, this prompt's failure, or the one of `sent_fields` to omit."""
        status = response.status_code
        if response.is_success:
            try:
                return chat_api.parse_reply(response.json())
            except ValueError, LookupError, TypeError, AttributeError, RecursionError:
                pass
        error_text = chat_api.extract_error_text(response.text)
        error_text = error_text.replace(self.key, "[key]") if self.key else error_text
        message = sanitize_text(error_text, chat_api.MAX_MESSAGE_LENGTH)
        if status in (*INVALID_REQUEST_STATUSES, 200, 403) and chat_api.FILTERED.search(error_text):
            return Failure("filtered", message)
        if status in (401, 403):
            raise UserError(
                f"{self.url} refused the key. Set "
                f"{self.source.key_variable or DEFAULT_KEY_VARIABLE} where the worker runs. "
                "OPENAI_API_KEY is sent only to https://api.openai.com."
            )
        if status == 500 and self.has_reply:  # it would otherwise stop every resumed job too
            return Failure("rejected", f"HTTP {status}: {message}")
        if status not in INVALID_REQUEST_STATUSES:
            raise UserError(f"{self.url} returned HTTP {status}: {message!r}")
        if chat_api.OUTPUT_LIMIT.search(error_text):
            return Failure("token_limit", message)
        if status == 413 or chat_api.TOO_LONG.search(error_text):
            return Failure("too_long", message)
        if field := chat_api.find_refused_field(error_text, sent_fields):
            return field
        if field := chat_api.find_named_field(error_text, self.options.extra):
            raise UserError(f"{self.url} refused the extra field {field}: {message!r}")
        return Failure("rejected", f"HTTP {status}: {message}")
