"""The worker's side of a job: sending heartbeats, and claiming and running chunks."""

import logging
import secrets
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.db import Error, close_old_connections, connection, transaction
from django.db.models import F
from django.db.models.functions import Now
from django.utils.module_loading import import_string

from core.db.outages import OUTAGE_ERRORS, log_outage
from core.exceptions import UserError
from core.jobs import queue
from core.models import Chunk, Job, Worker

HEARTBEAT_SECONDS = 3
MAX_ATTEMPTS = 8
CANCELLATION_POLL_SECONDS = 0.5
WORKER_ID = secrets.randbits(62)

# A handler does the slow work, and returns a function that stores it and returns the chunk result.
# That function runs in the transaction that finishes the chunk, so work is stored exactly once.
StoreResultCallback = Callable[[], Any]

logger = logging.getLogger(__name__)
_chunk_lock = threading.Lock()  # held while this worker runs a chunk


class JobInterruptedError(Exception):
    """The job was cancelled, or its chunk was reassigned to another worker."""


def send_heartbeat(queues: Sequence[str]) -> None:
    if not Worker.objects.filter(pk=WORKER_ID).update(heartbeat_at=Now()):
        Worker.objects.create(pk=WORKER_ID, queues=list(queues), broker=queue.get_broker_hash())
    if _chunk_lock.acquire(blocking=False):
        try:
            release_orphaned_chunks()
        finally:
            _chunk_lock.release()


@contextmanager
def register_worker(queues: Sequence[str]) -> Iterator[None]:
    """Keep this process's `Worker` row alive, from a background thread, during the block."""
    stop_event = threading.Event()

    def run_heartbeat_loop() -> None:
        while not stop_event.wait(HEARTBEAT_SECONDS):
            try:
                send_heartbeat(queues)
            except Error as error:
                log_outage(error)
                connection.close()

    send_heartbeat(queues)
    thread = threading.Thread(target=run_heartbeat_loop, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join()
        unregister_worker()


def unregister_worker() -> None:
    Worker.objects.filter(pk=WORKER_ID).delete()


def release_orphaned_chunks() -> None:
    """Release chunks that a database error left assigned to this worker. Needs `_chunk_lock`."""
    if (orphaned_chunks := Chunk.objects.filter(worker=WORKER_ID, finished_at=None)).exists():
        orphaned_chunks.update(worker=None)


@contextmanager
def tolerate_database_outage() -> Iterator[None]:
    """Log an outage instead of failing the job. `queue.recover_jobs` retries the work later."""
    if not connection.in_atomic_block:
        close_old_connections()
    try:
        yield
    except OUTAGE_ERRORS as error:
        log_outage(error)


def run_next_chunk(job_id: int) -> None:
    with _chunk_lock, tolerate_database_outage():
        release_orphaned_chunks()
        if job := Job.objects.filter(pk=job_id, state=Job.State.RUNNING).first():
            process_job(job)


def process_job(job: Job) -> None:
    """Run one chunk if any is unclaimed, then finish `job` or wake a worker for the next."""
    if chunk := claim_chunk(job):
        try:
            run_chunk(job, chunk)
        except JobInterruptedError:
            Chunk.objects.filter(pk=chunk.pk, worker=WORKER_ID).update(worker=None)
        except OUTAGE_ERRORS:
            raise
        except UserError as error:
            queue.finish_job(job, Job.State.FAILED, str(error))
        except Exception as error:
            logger.exception("%s failed", job.title)
            queue.finish_job(job, Job.State.FAILED, f"{type(error).__name__}: {error}")
    unfinished_chunks = job.chunks.filter(finished_at=None)
    if not unfinished_chunks.exists():
        queue.finish_job(job, Job.State.DONE)
    elif chunk and unfinished_chunks.filter(worker=None).exists():
        queue.wake_workers(job)


def claim_chunk(job: Job) -> Chunk | None:
    unclaimed_chunks = job.chunks.filter(finished_at=None, worker=None)
    while chunk := unclaimed_chunks.order_by("pk").first():
        # The update matches no row if another worker claimed the chunk first.
        if unclaimed_chunks.filter(pk=chunk.pk).update(
            worker=WORKER_ID, started_at=Now(), attempts=F("attempts") + 1
        ):
            return chunk
    return None


def run_chunk(job: Job, chunk: Chunk) -> None:
    if chunk.attempts >= MAX_ATTEMPTS:
        raise UserError(
            f"The same chunk of this job was cut off {MAX_ATTEMPTS} times. The worker may be "
            "running out of memory, or its log may show a database error."
        )
    store_result = import_string(settings.SEGUE_JOB_HANDLERS[job.handler])(job, chunk.payload)
    chunk_row = Chunk.objects.filter(pk=chunk.pk)
    with transaction.atomic():
        raise_if_cancelled(job)
        if chunk_row.filter(finished_at=None).update(finished_at=Now(), worker=None):
            chunk_row.update(result=store_result())
        if not job.chunks.filter(finished_at=None).exists():
            queue.finish_job(job, Job.State.DONE)


def raise_if_cancelled(job: Job) -> None:
    if Job.objects.filter(pk=job.pk, state=Job.State.CANCELLED).exists():
        raise JobInterruptedError


def make_cancellation_check(job: Job) -> Callable[[], None]:
    """Return a throttled `raise_if_cancelled`, which a handler can call in an inner loop."""
    next_check_at = 0.0

    def check_cancelled() -> None:
        nonlocal next_check_at
        if (now := time.monotonic()) >= next_check_at:
            next_check_at = now + CANCELLATION_POLL_SECONDS
            try:
                raise_if_cancelled(job)
            except OUTAGE_ERRORS:  # the work needs no database until it is stored
                connection.close()

    return check_cancelled


def report_progress(job: Job, done_count: int, size: int, result: Any, **fields: Any) -> None:
    """Store the progress of a single-chunk job. Raise `JobInterruptedError` if it must stop."""
    claimed_chunk = job.chunks.filter(worker=WORKER_ID, job__state=Job.State.RUNNING)
    if not claimed_chunk.update(done_count=done_count, size=size, result=result, **fields):
        raise JobInterruptedError
