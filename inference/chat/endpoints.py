"""Replies from an endpoint: a thread for each request, over connections that stay open."""

import threading
from typing import Any

import httpx

from core.exceptions import UserError
from inference.backends.chat_client import ChatClient
from inference.backends.endpoint import EndpointBackend, request_within_window
from inference.chat.prompts import build_options, build_prompt
from inference.chat.requests import REPLY_TIMEOUT_SECONDS, ReplyRequest, fail_requests_on_error
from inference.generation.recipes import Recipe

TIMEOUT = httpx.Timeout(REPLY_TIMEOUT_SECONDS + 1, connect=5)


class SingleAttemptClient(ChatClient):
    """The reply queue does the retries, so that each counts towards the study's model calls."""

    def post_with_retries(self, body: dict[str, Any]) -> httpx.Response:
        try:
            return self.http.post(self.url, json=body, timeout=TIMEOUT)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise UserError(f"{self.url} cannot be reached: {error}") from None


class EndpointRunner:
    """Serves the bots that have one recipe."""

    def __init__(self, recipe: Recipe) -> None:
        self.backend = EndpointBackend(recipe, SingleAttemptClient)
        self.options = build_options(recipe, self.backend)
        self.client = SingleAttemptClient(recipe, self.options, set())

    def submit_request(self, request: ReplyRequest) -> None:
        threading.Thread(target=self.complete_request, args=[request], daemon=True).start()

    def complete_request(self, request: ReplyRequest) -> None:
        with fail_requests_on_error([request]):
            prompt = build_prompt(request.recipe, self.backend, request.item, request.messages)
            exchanges = request_within_window(self.client, prompt)
            self.backend.record_outcomes([exchanges[-1].outcome])
            request.set_completion(self.backend.convert_exchanges(exchanges, prompt, self.options))
