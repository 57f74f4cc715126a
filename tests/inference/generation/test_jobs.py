"""Generation jobs, run in this process."""

import threading

import pytest

from core.actors import SYSTEM
from core.exceptions import ConflictError
from core.jobs import queue, worker
from core.models import Worker
from inference.backends import copy
from inference.backends.registry import BACKENDS
from inference.generation import handlers
from inference.generation.jobs import enqueue_generation, start_generation
from inference.generation.recipes import GenerationRequest, Recipe
from tests.support import samples
from tests.support.chat_server import make_reply


@pytest.fixture
def cancelled_job(dataset, monkeypatch):
    """A job of three chunks that was cancelled after the first."""
    monkeypatch.setitem(BACKENDS, "copy", BACKENDS["copy"]._replace(chunk_size=2))
    job = enqueue_generation(dataset, "both", Recipe(model="copy-a-then-b"))
    Worker.objects.create(pk=worker.WORKER_ID, queues=[])
    worker.run_next_chunk(job.pk)
    queue.cancel_job(job)
    return job


def test_cancelled_job_keeps_progress_and_runs_no_chunk(cancelled_job):
    worker.run_next_chunk(cancelled_job.pk)
    progress = queue.get_progress(cancelled_job)
    assert (progress.done, progress.total) == (2, 6)


def test_resumed_job_completes_system(dataset, cancelled_job):
    queue.resume_job(cancelled_job, SYSTEM)
    samples.run_job(cancelled_job)
    responses = dataset.systems.get(name="both").responses.order_by("item")
    expected = [f"I like thing{index}. I own object{index}." for index in range(6)]
    assert [response.text for response in responses] == expected


def test_existing_system_rejects_other_model(dataset, cancelled_job):
    with pytest.raises(ConflictError, match="another model"):
        start_generation(dataset, GenerationRequest(system="both", model="copy-a"), SYSTEM)


def test_worker_on_other_broker_is_reported(dataset):
    job = enqueue_generation(dataset, "copy", Recipe(model="copy-a"))
    Worker.objects.create(queues=list(queue.QUEUES), broker="that of another machine")
    assert "SEGUE_BROKER_URL" in queue.get_progress(job).obstacle


def test_sweep_ends_job_with_finished_chunks(dataset):
    job = enqueue_generation(dataset, "copy", Recipe(model="copy-a"))
    Worker.objects.create(queues=list(queue.QUEUES), broker="that of another machine")
    job.chunks.update(started_at=job.created_at, finished_at=job.created_at)
    queue.recover_jobs()
    job.refresh_from_db()
    assert job.state == "done"


def test_job_cancelled_during_chunk_stores_nothing(dataset, monkeypatch):
    job = enqueue_generation(dataset, "copy", Recipe(model="copy-a"))
    monkeypatch.setattr(copy, "get_baseline_text", lambda *_: queue.cancel_job(job) or "Late")
    samples.run_job(job)
    assert queue.get_progress(job).done == 0 and not dataset.systems.filter(name="copy").exists()


def test_cancellation_stops_requests(dataset, chat_server, settings, monkeypatch):
    settings.SEGUE_ENDPOINT_CONCURRENCY = 1
    job = enqueue_generation(dataset, "bot", Recipe(model="m", endpoint=chat_server.endpoint))
    release_event = threading.Event()
    chat_server.service = lambda _: release_event.wait(10) and make_reply("Late")

    def check_cancelled():
        if chat_server.requests:
            queue.cancel_job(job)
        worker.raise_if_cancelled(job)

    monkeypatch.setattr(handlers, "make_cancellation_check", lambda _: check_cancelled)
    samples.run_job(job)
    release_event.set()
    assert job.state == "cancelled" and len(chat_server.requests) == 1
