"""The back end interface: a list of prompts in, a list of completions out."""

import hashlib
import json
from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple, Self
from urllib.parse import parse_qs, urlsplit

from pydantic import Field, StringConstraints, field_validator, model_validator

from core.validation import Line, StrictModel
from inference.backends.api_keys import KEY_VARIABLE_PATTERN
from inference.completions import Completion, Failure, Messages
from inference.examples import Example

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
TURN_TOKEN_LIMIT = 64  # a local model's default for one turn
WHOLE_REPLY_TOKEN_LIMIT = 1_024  # a local model's default for a whole reply
MAX_TOKEN_LIMIT = 200_000
TURN_STOP_SEQUENCES = ["\n"]
MAX_EXTRA_LENGTH = 20_000  # bytes of JSON
RESERVED_FIELDS = {  # request fields that `extra` cannot set, with the setting to use instead
    **dict.fromkeys(["messages", "stream", "n"], ""),
    **dict.fromkeys(["max_tokens", "max_completion_tokens"], "max_new_tokens"),
    **{name: name for name in ("model", "temperature", "top_p", "seed")},
}

Stop = Annotated[str, StringConstraints(min_length=1, max_length=100, strip_whitespace=False)]
type WindowCheck = Callable[[Messages], bool]  # True if the messages fit the context window
type CancellationCheck = Callable[[], None]  # raises an exception to abandon the work


class ModelSource(StrictModel):
    """Which model to load."""

    model: Line = Field(default=DEFAULT_MODEL, min_length=1)
    revision: Line = ""
    endpoint: Line = ""
    key_variable: Line = ""  # the environment variable that holds the endpoint's key
    trust_remote_code: bool = False
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"

    @model_validator(mode="after")
    def validate_endpoint(self) -> Self:
        url = urlsplit(self.endpoint)
        if self.endpoint and (url.scheme not in ("http", "https") or not url.hostname):
            raise ValueError("endpoint must be an HTTP(S) URL, such as http://localhost:11434/v1")
        query_names = set(parse_qs(url.query, keep_blank_values=True))
        if "@" in url.netloc or query_names - {"api-version"} or url.fragment:
            raise ValueError(
                "put the key in SEGUE_API_KEY, not in the endpoint, which is stored. "
                "Its only query parameter can be api-version"
            )
        # Not a field validator, whose error would quote a key that was pasted here.
        if self.key_variable and not KEY_VARIABLE_PATTERN.fullmatch(self.key_variable):
            raise ValueError(
                "key_variable must be the name of a variable that starts with SEGUE_API_KEY_, "
                "such as SEGUE_API_KEY_MISTRAL"
            )
        return self


class DecodingOptions(StrictModel):
    """How to decode. A back end ignores the options that do not apply to it.

    None means unset. An endpoint is not sent that field. A local model decodes greedily, with
    seed 0, up to `TURN_TOKEN_LIMIT` or `WHOLE_REPLY_TOKEN_LIMIT`.
    """

    plain: bool = False  # continue plain text, even if the model has a chat template
    max_new_tokens: int | None = Field(default=None, ge=1, le=MAX_TOKEN_LIMIT)
    temperature: float | None = Field(default=None, ge=0, le=10)
    top_p: float | None = Field(default=None, gt=0, le=1)
    stop: list[Stop] | None = Field(default=None, max_length=10)
    seed: int | None = Field(default=None, ge=0, lt=2**31)
    extra: dict[str, Any] = {}  # further fields for an endpoint's requests
    previous: Literal["gold", "own"] = "gold"  # the knowledge that C2T2 takes as the last turn's

    @field_validator("extra")
    @classmethod
    def validate_extra(cls, extra: dict[str, Any]) -> dict[str, Any]:
        if reserved_names := extra.keys() & RESERVED_FIELDS:
            setting = RESERVED_FIELDS[name := min(reserved_names)]
            raise ValueError(f"cannot set {name}" + (setting and f"; use the setting {setting}"))
        text = json.dumps(extra, allow_nan=False, ensure_ascii=False)
        if len(text.encode()) > MAX_EXTRA_LENGTH or r"\u0000" in text:
            raise ValueError(f"must be at most {MAX_EXTRA_LENGTH:,} bytes, with no null character")
        return extra

    def get_stop_sequences(self, prompt: Prompt) -> list[str]:
        if self.stop is not None:
            return self.stop
        return [] if prompt.is_whole_reply else TURN_STOP_SEQUENCES


def reject_truncation(fits_window: WindowCheck) -> Messages | None:
    return None


def ignore_cancellation() -> None:
    """The `CancellationCheck` of work that cannot be cancelled."""


class Prompt(NamedTuple):
    """A message list to complete. Only `messages` is required.

    Attributes:
        seed_key: Hashed with the seed, so that a sample does not depend on its chunk or batch.
        truncate: Called if `messages` is too long. Returns a shorter list that passes the check,
            or None, which makes the completion a "too_long" failure.
        example: The item behind `messages`, for back ends that read its structure instead.
        is_whole_reply: Keep the reply as it was written, and fail if the token limit cuts it off.
            Otherwise it is trimmed to one turn. See `postprocessing.build_completion`.
    """

    messages: Messages
    seed_key: str = ""
    truncate: Callable[[WindowCheck], Messages | None] = reject_truncation
    example: Example | None = None
    is_whole_reply: bool = False

    def derive_seed(self, seed: int) -> int:
        return int.from_bytes(hashlib.sha256(f"{seed}:{self.seed_key}".encode()).digest()[:4]) >> 1

    def get_example(self) -> Example:
        """Return `example`, or else one whose context is the messages' contents."""
        return self.example or Example(tuple(message.content for message in self.messages))


class ChoicePrompt(NamedTuple):
    """A message list whose reply should start with one of `keys`, which are single characters."""

    messages: Messages
    keys: list[str]


class Backend:
    """A loaded model. A subclass implements `complete_prompts`.

    Attributes:
        revision: Identifies the weights. Responses of two revisions never join one system.
        environment: The device and library versions, appended to a system's `ran_on`.
        provenance: Further entries for a system's provenance.
        reads_messages: False if it reads `Prompt.get_example()` instead of the messages.
        reads_history: True if an example must have its candidates and previous turns.
        has_weights: False if unloading it frees no model, and so needs no garbage collection.
        is_chat_model: False if it only continues text, and so does not end a reply by itself.
        can_score_choices: True if it implements `score_choices`.
    """

    revision = ""
    environment: dict[str, str] = {}
    provenance: dict[str, Any] = {}
    reads_messages = True
    reads_history = False
    is_chat_model = True
    has_weights = True
    can_score_choices = False

    def __init__(self, source: ModelSource) -> None:
        self.source = source

    def complete_prompts(
        self,
        prompts: list[Prompt],
        options: DecodingOptions,
        check_cancelled: CancellationCheck = ignore_cancellation,
    ) -> list[Completion]:
        """Return one completion for each prompt, in order.

        A problem with one prompt is its `Completion.failure`. A problem with the model, the server
        or `options` raises `UserError`. A slow back end calls `check_cancelled` often, in the
        caller's thread.
        """
        raise NotImplementedError

    def score_choices(
        self, prompts: list[ChoicePrompt], check_cancelled: CancellationCheck = ignore_cancellation
    ) -> list[list[float] | Failure]:
        """Return, for each prompt, the probabilities of its keys. They sum to 1."""
        raise NotImplementedError

    def escape_text(self, text: str) -> str:
        """Neutralize control tokens. Callers apply this to untrusted text for a message."""
        return text
