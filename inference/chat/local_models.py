"""Replies from models in this process: a thread for each model, which batches its requests."""

import gc
import queue
import sys
import threading
import time
from collections import defaultdict
from contextlib import suppress

from django.db import connection

from dialogues.provenance import is_hub_name
from inference.backends.base import Backend, ModelSource
from inference.backends.registry import create_backend
from inference.chat.prompts import build_options, build_prompt
from inference.chat.requests import ReplyRequest, fail_requests_on_error, get_pinned_revision

MAX_BATCH_SIZE = 32
# A batch starts once no request has arrived for a gap. A request that misses a batch waits for all
# of it, so the gap is a share of the last batch's duration, within these bounds.
MIN_GAP_SECONDS, MAX_GAP_SECONDS = 0.2, 1.0
GAP_SHARE = 0.1
MAX_GAP_COUNT = 3  # bounds the wait while requests keep arriving
IDLE_POLL_SECONDS = 0.5
IDLE_UNLOAD_SECONDS = 600

_load_lock = threading.Lock()  # transformers changes global state while it loads a model


class ModelSlots:
    """Bounds the number of loaded models. Each thread that waits for a slot causes one eviction."""

    def __init__(self, slot_count: int) -> None:
        self.condition = threading.Condition()
        self.free_count, self.waiting_count, self.evicting_count = slot_count, 0, 0

    def try_acquire(self) -> bool:
        """Never takes a slot from a waiting thread."""
        with self.condition:
            is_free = self.free_count > self.waiting_count
            self.free_count -= is_free
            return is_free

    def acquire(self) -> None:
        with self.condition:
            self.waiting_count += 1
            self.condition.wait_for(lambda: self.free_count)
            self.waiting_count -= 1
            self.free_count -= 1

    def release(self) -> None:
        with self.condition:
            self.free_count += 1
            self.evicting_count = max(0, self.evicting_count - 1)
            self.condition.notify()

    def take_eviction_request(self) -> bool:
        """Return True if the caller must unload its model and release its slot."""
        with self.condition:
            is_needed = self.waiting_count > self.free_count + self.evicting_count
            self.evicting_count += is_needed
            return is_needed


class ModelRunner:
    """Serves the bots that share one model, whatever their prompts and decoding options."""

    def __init__(self, source: ModelSource, revision: str, slots: ModelSlots) -> None:
        self.source, self.revision, self.slots = source, revision, slots
        self.backend: Backend | None = None
        self.requests: queue.SimpleQueue[ReplyRequest] = queue.SimpleQueue()
        self.needed_until = 0.0  # by `time.monotonic`
        self.has_load_failed = False
        self.last_batch_seconds = 0.0
        self.stop_event = threading.Event()
        threading.Thread(target=self.serve_requests, daemon=True).start()

    def keep_loaded(self) -> None:
        """Load the model if a slot is free, and postpone its unloading."""
        self.needed_until = time.monotonic() + IDLE_UNLOAD_SECONDS

    def submit_request(self, request: ReplyRequest) -> None:
        self.keep_loaded()
        self.requests.put(request)

    def serve_requests(self) -> None:
        while not self.stop_event.is_set():
            batch = self.collect_batch()
            is_needed = time.monotonic() < self.needed_until
            with fail_requests_on_error(batch):
                can_preload = is_needed and not (self.backend or self.has_load_failed)
                if batch and not self.backend:
                    self.slots.acquire()
                    self.load_model()
                elif can_preload and self.slots.try_acquire():
                    self.load_model()
                self.complete_batch(batch)
            if self.backend and (not is_needed or self.slots.take_eviction_request()):
                self.unload_model()

    def collect_batch(self) -> list[ReplyRequest]:
        batch = []
        gap_seconds = max(GAP_SHARE * self.last_batch_seconds, MIN_GAP_SECONDS)
        gap_seconds = min(gap_seconds, MAX_GAP_SECONDS)
        with suppress(queue.Empty):
            batch.append(self.requests.get(timeout=IDLE_POLL_SECONDS))
            deadline = time.monotonic() + MAX_GAP_COUNT * gap_seconds
            while len(batch) < MAX_BATCH_SIZE and time.monotonic() < deadline:
                batch.append(self.requests.get(timeout=gap_seconds))
        return [request for request in batch if request.outcome is None]

    def load_model(self) -> None:
        """Requires a slot, which is released if the model cannot be loaded."""
        source = self.source
        if self.revision and is_hub_name(source.model):  # a branch may have moved since
            source = source.model_copy(update={"revision": self.revision})
        try:
            with _load_lock:
                self.backend = create_backend(source)
            self.revision = self.revision or self.backend.revision
        finally:
            connection.close()  # a trained model is read from the database
            self.has_load_failed = self.backend is None
            if self.has_load_failed:
                self.slots.release()

    def unload_model(self) -> None:
        self.backend = None
        gc.collect()
        if torch := sys.modules.get("torch"):
            torch.cuda.empty_cache()
        self.slots.release()

    def complete_batch(self, batch: list[ReplyRequest]) -> None:
        requests_by_options = defaultdict(list)
        for request in batch:
            assert self.backend
            if get_pinned_revision(request.bot) in ("", self.backend.revision):
                options = build_options(request.recipe, self.backend)
                requests_by_options[options.model_dump_json()].append(request)
            else:
                message = "The model's weights have changed since this bot first used them."
                request.set_error(f"{message} Add it as a new bot.", can_retry=False)
        for requests in requests_by_options.values():
            assert self.backend
            started_at = time.monotonic()
            complete_requests(self.backend, requests)
            self.last_batch_seconds = time.monotonic() - started_at


class BatchExpiredError(Exception):
    """Every request of a batch has timed out."""


def complete_requests(backend: Backend, requests: list[ReplyRequest]) -> None:
    """Complete `requests`, which have the same decoding options, in one call."""

    def check_cancelled() -> None:
        if all(request.outcome for request in requests):
            raise BatchExpiredError

    with fail_requests_on_error(requests), suppress(BatchExpiredError):
        prompts = [
            build_prompt(request.recipe, backend, request.item, request.messages)
            for request in requests
        ]
        options = build_options(requests[0].recipe, backend)
        completions = backend.complete_prompts(prompts, options, check_cancelled)
        for request, completion in zip(requests, completions, strict=True):
            request.set_completion(completion, backend.revision)
