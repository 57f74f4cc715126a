"""A claimed reply on its way through the worker, and its outcome."""

import logging
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from core.exceptions import UserError
from dialogues.messages import Message
from dialogues.models import Item, System
from dialogues.provenance import redact_sources
from inference.completions import FAILURE_LABELS, Completion
from inference.generation.recipes import Recipe

REPLY_TIMEOUT_SECONDS = 120  # from the claim, so it includes loading the model
URL_PATTERN = re.compile(r"https?://\S+")

logger = logging.getLogger(__name__)


class Outcome(NamedTuple):
    text: str = ""
    error: str = ""  # for any researcher, so it names no endpoint or directory
    error_detail: str = ""  # for administrators
    can_retry: bool = True
    revision: str = ""  # of the model that wrote `text`


@dataclass(eq=False)
class ReplyRequest:
    """Any thread may set its outcome. Only the first outcome counts."""

    bot: System
    recipe: Recipe
    item: Item
    messages: Sequence[Message]
    deadline: float = field(default_factory=lambda: time.monotonic() + REPLY_TIMEOUT_SECONDS)
    outcome: Outcome | None = None

    def set_outcome(self, outcome: Outcome) -> None:
        if self.outcome is None:
            self.outcome = outcome

    def set_completion(self, completion: Completion, revision: str = "") -> None:
        if not (failure := completion.failure):
            self.set_outcome(Outcome(completion.text, revision=revision))
            return
        error = f"The reply failed: {FAILURE_LABELS[failure.cause]}."
        # A retry could get past a refusal or a filter, which is the bot's behaviour to report.
        can_retry = bool(self.recipe.endpoint) and failure.cause in ("empty", "rejected")
        self.set_outcome(
            Outcome(error=error, error_detail=f"{error} {failure.message}", can_retry=can_retry)
        )

    def set_error(self, message: str, can_retry: bool = True) -> None:
        model = self.recipe.model
        error = URL_PATTERN.sub("(endpoint)", message)
        error = error.replace(model, redact_sources(model, "model"))
        self.set_outcome(Outcome(error=error, error_detail=message, can_retry=can_retry))


def get_pinned_revision(bot: System) -> str:
    """Return the revision of the weights that `bot` has used so far, or "" for none."""
    return bot.provenance.get("revision") or ""


@contextmanager
def fail_requests_on_error(requests: Iterable[ReplyRequest]) -> Iterator[None]:
    """Make an exception in the block the outcome of each of `requests` that has none."""
    try:
        yield
    except Exception as error:
        message = str(error)
        if not isinstance(error, UserError):
            logger.exception("A bot's reply failed")
            # Its message could quote an annotator's text.
            message = f"{type(error).__name__} in the chat worker. Its log has the traceback."
        for request in requests:
            request.set_error(message)
