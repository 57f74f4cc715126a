"""Any server that implements OpenAI's chat API: vLLM, Ollama, llama.cpp and hosted services."""

import threading
from collections import defaultdict
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import closing
from functools import cache

from django.conf import settings

from core.exceptions import UserError
from dialogues.messages import Message
from inference.backends.base import (
    Backend,
    CancellationCheck,
    DecodingOptions,
    ModelSource,
    Prompt,
    ignore_cancellation,
)
from inference.backends.chat_api import ChatReply
from inference.backends.chat_client import ChatClient, ChatExchange
from inference.backends.postprocessing import FinishReason, build_completion
from inference.backends.reasoning import find_unopened_marker, split_reasoning
from inference.completions import Completion, Failure, Messages, sum_usage

CANCELLATION_POLL_SECONDS = 0.1
PROBE_PROMPT = Prompt((Message("user", "Say OK."),))
PROBE_TOKEN_LIMIT = 2_000  # with the prompt, it fits a context window of 2,048 tokens


class EndpointBackend(Backend):
    """`revision` stays empty, because the API does not report one."""

    has_weights = False

    def __init__(self, source: ModelSource, client_class: type[ChatClient] = ChatClient) -> None:
        super().__init__(source)
        self.client_class = client_class
        self.refused_fields: dict[str, set[str]] = defaultdict(set)  # by serialized options
        self.has_accepted_request = False
        # Whether the chat template opens the reasoning, so that outputs have no opening marker.
        self.starts_in_reasoning: bool | None = None
        self.has_probed = False
        self.probe_lock = threading.Lock()

    def complete_prompts(
        self,
        prompts: list[Prompt],
        options: DecodingOptions,
        check_cancelled: CancellationCheck = ignore_cancellation,
    ) -> list[Completion]:
        refused_fields = self.refused_fields[options.model_dump_json()]
        client = self.client_class(self.source, options, refused_fields)
        pool = ThreadPoolExecutor(settings.SEGUE_ENDPOINT_CONCURRENCY)
        with closing(client):
            try:
                futures = [pool.submit(request_within_window, client, p) for p in prompts]
                pending = set(futures)
                while pending:
                    check_cancelled()
                    done, pending = wait(pending, CANCELLATION_POLL_SECONDS, FIRST_EXCEPTION)
                    for future in done:
                        future.result()
            finally:
                pool.shutdown(wait=False, cancel_futures=True)
        exchanges = [future.result() for future in futures]
        self.record_outcomes([attempts[-1].outcome for attempts in exchanges])
        return [
            self.convert_exchanges(attempts, prompt, options)
            for attempts, prompt in zip(exchanges, prompts, strict=True)
        ]

    def record_outcomes(self, outcomes: list[ChatReply | Failure]) -> None:
        """Raise `UserError` if every request so far was invalid, as with an unknown model."""
        for outcome in outcomes:
            if isinstance(outcome, ChatReply):
                self.environment = {"served_model": outcome.served_model}
                if find_unopened_marker(outcome.content):
                    self.starts_in_reasoning = True
                elif self.starts_in_reasoning is None and is_complete(outcome):
                    self.starts_in_reasoning = False
            self.has_accepted_request |= (
                isinstance(outcome, ChatReply) or outcome.cause != "rejected"
            )
        if outcomes and isinstance(outcomes[0], Failure) and not self.has_accepted_request:
            raise UserError(f"{self.source.endpoint} returned {outcomes[0].message}")

    def convert_exchanges(
        self, exchanges: list[ChatExchange], prompt: Prompt, options: DecodingOptions
    ) -> Completion:
        """The last of `exchanges` has the result. The others only add to the usage."""
        outcome, sent_settings, refused_fields = exchanges[-1]
        if isinstance(outcome, Failure):
            completion = Completion("", failure=outcome)
        else:
            completion = self.convert_reply(outcome, prompt, options)
        outcomes = (exchange.outcome for exchange in exchanges)
        return completion._replace(
            is_truncated=len(exchanges) > 1 and not completion.failure,
            usage=sum_usage(reply.usage for reply in outcomes if isinstance(reply, ChatReply)),
            # Each prompt's seed is derived from this one.
            sent_settings=sent_settings
            | ({"seed": options.seed} if "seed" in sent_settings else {}),
            refused_fields=refused_fields,
        )

    def convert_reply(
        self, reply: ChatReply, prompt: Prompt, options: DecodingOptions
    ) -> Completion:
        if reply.failure:
            return Completion("", reasoning=reply.reasoning, failure=reply.failure)
        has_reasoning = reply.reasoning or split_reasoning(reply.content)[1] != reply.content
        is_ambiguous = reply.is_at_token_limit and reply.content and not has_reasoning
        is_unclosed = is_ambiguous and self.starts_in_reasoning
        stop_sequences = options.get_stop_sequences(prompt)
        # A whole reply with no stop sequence fails in either case.
        if is_ambiguous and (stop_sequences or not prompt.is_whole_reply):
            self.probe_reasoning(options)
            is_unclosed = self.starts_in_reasoning is not False
        finish_reason: FinishReason = "token_limit" if reply.is_at_token_limit else "end"
        completion = build_completion(
            "<think>" + reply.content if is_unclosed else reply.content,
            stop_sequences,
            finish_reason,
            prompt.is_whole_reply,
        )
        return completion._replace(reasoning=reply.reasoning.strip() or completion.reasoning)

    def probe_reasoning(self, options: DecodingOptions) -> None:
        """Set `starts_in_reasoning` from one short request, unless it is known. It stays None if
        the endpoint rejects or filters that request.

        Reasoning that is cut off before its closing marker looks like a reply.
        """
        with self.probe_lock:
            if self.has_probed or self.starts_in_reasoning is not None:
                return
            probe_options = options.model_copy(update={"max_new_tokens": PROBE_TOKEN_LIMIT})
            with closing(self.client_class(self.source, probe_options, set())) as client:
                reply = client.request_reply(PROBE_PROMPT).outcome
            self.has_probed = True
            if isinstance(reply, ChatReply) and not reply.failure:
                self.starts_in_reasoning = bool(find_unopened_marker(reply.content))


def is_complete(reply: ChatReply) -> bool:
    return bool(reply.content) and not (reply.is_at_token_limit or reply.failure)


def request_within_window(client: ChatClient, prompt: Prompt) -> list[ChatExchange]:
    """Return every exchange for `prompt`, ending with that of the longest messages that fit.

    Only the server knows its context window, so each length check is a request.
    """
    exchanges: list[ChatExchange] = []

    @cache
    def request_reply(messages: Messages) -> ChatExchange:
        exchanges.append(client.request_reply(prompt._replace(messages=messages)))
        return exchanges[-1]

    def fits_window(messages: Messages) -> bool:
        outcome = request_reply(tuple(messages)).outcome
        return not (isinstance(outcome, Failure) and outcome.cause == "too_long")

    if not fits_window(prompt.messages) and (messages := prompt.truncate(fits_window)):
        final_exchange = request_reply(tuple(messages))
        exchanges.sort(key=lambda exchange: exchange is final_exchange)
    return exchanges
