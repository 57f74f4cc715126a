"""The endpoint back end, against a chat server on loopback."""

import json
import threading
import time
from collections import Counter

import httpx
import pytest

from core.actors import SYSTEM
from core.exceptions import UserError
from core.jobs import queue
from core.models import Job
from dialogues.messages import Message
from dialogues.models import System
from dialogues.records import ItemContent
from inference.backends.base import DecodingOptions, Prompt
from inference.backends.registry import load_backend
from inference.generation.jobs import enqueue_generation
from inference.generation.recipes import Recipe
from tests.inference.backends.support import complete_items
from tests.support import samples
from tests.support.chat_server import ChatResponse, make_error, make_reply

API_KEY = "a-secret-key"
MAX_PROMPT_LENGTH = 500


class BusyService:
    """Echoes a prompt's first line. If flaky, it first returns 429 and 503 for each prompt."""

    def __init__(self, endpoint):
        self.lock, self.attempt_counts = threading.Lock(), Counter()
        self.active_count = self.max_active_count = 0
        self.is_flaky = False
        self.recipe = Recipe(model="served", endpoint=endpoint)

    def __call__(self, request):
        prompt = request.last_text
        with self.lock:
            self.attempt_counts[prompt] += 1
            self.active_count += 1
            self.max_active_count = max(self.max_active_count, self.active_count)
        time.sleep(0.02)
        with self.lock:
            self.active_count -= 1
        if request.headers["Authorization"] != f"Bearer {API_KEY}":
            return make_error("Unknown key", 401)
        if len(prompt) > MAX_PROMPT_LENGTH:
            return ChatResponse(400, {"error": "The maximum context length is exceeded."})
        if self.is_flaky and self.attempt_counts[prompt] == 1:
            return ChatResponse(429, {}, {"Retry-After": "0"})
        if self.is_flaky and self.attempt_counts[prompt] == 2:
            return make_error("Overloaded", 503)
        return make_reply(f"Heard {prompt.splitlines()[0]}\nUser: more")


@pytest.fixture
def server(chat_server, monkeypatch):
    monkeypatch.setenv("SEGUE_API_KEY", API_KEY)
    chat_server.service = BusyService(chat_server.endpoint)
    return chat_server.service


def run_generation(server, dataset):
    return samples.run_job(enqueue_generation(dataset, "served", server.recipe))


def test_retryable_statuses_are_retried(server, dataset):
    server.is_flaky = True
    run_generation(server, dataset)
    responses = System.objects.get(name="served").responses.order_by("item")
    expected = [f"Heard They said: I like thing{index}." for index in range(6)]
    assert [response.text for response in responses] == expected
    assert set(server.attempt_counts.values()) == {3}


def test_concurrency_is_bounded(server, dataset, settings):
    settings.SEGUE_ENDPOINT_CONCURRENCY = 3
    server.is_flaky = True
    run_generation(server, dataset)
    assert 1 < server.max_active_count <= 3


def test_api_key_is_not_stored(server, dataset):
    job = run_generation(server, dataset)
    assert API_KEY not in json.dumps([job.params, System.objects.get(name="served").provenance])


def test_job_resumes_after_rejected_key(server, dataset, monkeypatch):
    monkeypatch.setenv("SEGUE_API_KEY", "wrong")
    job = run_generation(server, dataset)
    assert job.state == Job.State.FAILED and "refused the key" in job.error
    monkeypatch.setenv("SEGUE_API_KEY", API_KEY)
    queue.resume_job(job, SYSTEM)
    job.refresh_from_db()
    assert samples.run_job(job).state == Job.State.DONE


def test_long_context_is_truncated(server):
    item = ItemContent(tuple(f"turn {index}" for index in range(100)))
    [completion] = complete_items(server.recipe, [item])
    assert completion.is_truncated and "turn 0" not in completion.text


def complete_messages(server, *messages):
    return load_backend(server.recipe).complete_prompts([Prompt(messages)], DecodingOptions())


def test_messages_without_item_are_completed(server):
    completions = complete_messages(server, Message("system", "Be brief."), Message("user", "Hi"))
    assert [completion.text for completion in completions] == ["Heard Hi"]


def test_long_prompt_without_truncation_is_rejected(server):
    [completion] = complete_messages(server, Message("user", "x" * (MAX_PROMPT_LENGTH + 1)))
    assert completion.failure.cause == "too_long"


def test_credentials_in_endpoint_are_rejected():
    with pytest.raises(ValueError, match="SEGUE_API_KEY"):
        Recipe(endpoint="http://me:secret@127.0.0.1/v1")


@pytest.fixture
def recorded_requests(monkeypatch):
    """Replace the network transport. It records each request and replies with a redirect."""
    requests = []

    def handle_request(_, request):
        requests.append(request)
        return httpx.Response(307, headers={"Location": "https://other.example/v1"})

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", handle_request)
    monkeypatch.delenv("SEGUE_API_KEY", raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", API_KEY)
    return requests


@pytest.mark.parametrize(
    ("endpoint", "expected"),
    [
        ("https://api.openai.com/v1", f"Bearer {API_KEY}"),
        ("https://EU.api.openai.com:443/v1", f"Bearer {API_KEY}"),
        ("http://api.openai.com/v1", None),
        ("https://api.openai.com.other.example/v1", None),
        ("https://other.example/api.openai.com", None),
        ("http://127.0.0.1:11434/v1", None),
    ],
)
def test_openai_key_goes_only_to_openai_over_https(recorded_requests, endpoint, expected):
    with pytest.raises(UserError, match="307"):
        complete_items(Recipe(model="served", endpoint=endpoint), [ItemContent(("Hi",))])
    # A single request: the redirect is not followed.
    assert [request.headers.get("Authorization") for request in recorded_requests] == [expected]
