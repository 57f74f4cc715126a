"""Starting, monitoring and recovering jobs.

The database is the record of work. A broker message only tells a worker to look at it.
"""

import logging
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import IntegrityError, transaction
from django.db.models import Max, Min, Q, QuerySet, Sum
from django.db.models.functions import Now
from django.utils.module_loading import import_string
lazy from kombu.exceptions import OperationalError

from core.actors import Actor
from core.exceptions import ConflictError
from core.jobs.permissions import authorize_resume
from core.models import Chunk, Job, Role, Worker
from core.permissions import require_role
from core.tokens import hash_secret

DEFAULT_QUEUE = "default"
GPU_QUEUE = "gpu"
QUEUES = (DEFAULT_QUEUE, GPU_QUEUE)  # of jobs
CHAT_QUEUE = "chat"  # of bots' replies, which need a process that runs no job
WAKE_TASK = "segue.work"
HEARTBEAT_TIMEOUT = timedelta(seconds=15)
MAX_WAKE_MESSAGES = 16
RATE_WINDOW_CHUNKS = 8

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class JobProgress:
    """The field names are those of the REST API. `obstacle` says why the job is not advancing."""

    done: int
    total: int
    seconds_left: float | None
    obstacle: str | None


def start_job(
    dataset: Any, *, resource_key: str, payloads: Sequence[list[Any]], **job_fields: Any
) -> Job:
    """Start a job with one chunk for each payload, or return the one running on `resource_key`.

    `job_fields` are `title`, `handler`, `queue`, `params`, and optionally `private_to` and `unit`.
    """
    try:
        with transaction.atomic():
            job = Job.objects.create(dataset=dataset, resource_key=resource_key, **job_fields)
            chunks = (Chunk(job=job, payload=payload, size=len(payload)) for payload in payloads)
            Chunk.objects.bulk_create(chunks)
    except IntegrityError:
        return Job.objects.filter(resource_key=resource_key).latest("pk")
    wake_workers(job, len(payloads))
    return job


def wake_workers(job: Job, message_count: int = 1) -> None:
    Job.objects.filter(pk=job.pk).update(notified_at=Now())
    app = import_string(settings.SEGUE_CELERY_APP)
    try:
        for _ in range(min(message_count, MAX_WAKE_MESSAGES)):
            app.send_task(WAKE_TASK, [job.pk], queue=job.queue, ignore_result=True)
    except OperationalError as error:
        logger.warning("The broker cannot be reached (%s). The job waits for it.", error)


def finish_job(job: Job, state: Job.State, error: str = "") -> None:
    """Move `job` to a final `state`, unless it is already in one."""
    running_job = Job.objects.filter(pk=job.pk, state=Job.State.RUNNING)
    running_job.update(state=state, error=error, finished_at=Now())


def resume_job(job: Job, actor: Actor) -> None:
    authorize_resume(job, actor)
    stopped_job = Job.objects.filter(pk=job.pk, state__in=[Job.State.FAILED, Job.State.CANCELLED])
    if Job.objects.filter(resource_key=job.resource_key, pk__gt=job.pk).exists():
        raise ConflictError("A later job has taken over this work.")
    with transaction.atomic():
        if not stopped_job.update(state=Job.State.RUNNING, error=""):
            return
        unfinished_chunks = job.chunks.filter(finished_at=None)
        chunk_count = unfinished_chunks.update(worker=None, attempts=0, started_at=None)
    wake_workers(job, max(chunk_count, 1))


def cancel_job(job: Job) -> None:
    finish_job(job, Job.State.CANCELLED)


def change_state(job: Job, change: str, actor: Actor) -> None:
    """Apply a request's `change`: "cancel" or "resume". Other values do nothing."""
    if change == "resume":
        resume_job(job, actor)
    elif change == "cancel":
        require_role(actor, job.dataset, Role.EDITOR)
        cancel_job(job)


def format_no_worker_message(queue: str) -> str:
    return (
        f"No worker is serving the {queue} queue. Start one with `segue worker --queue {queue}`, "
        "using the same SEGUE_DATABASE_URL and SEGUE_BROKER_URL."
    )


def get_live_workers() -> QuerySet[Worker]:
    return Worker.objects.filter(heartbeat_at__gte=Now() - HEARTBEAT_TIMEOUT)


def has_live_worker(queue: str) -> bool:
    workers = get_live_workers().filter(broker=get_broker_hash())
    return any(queue in worker.queues for worker in workers)


def get_broker_hash() -> str:
    """Identify the embedded broker. A worker on a different one never receives our messages."""
    broker_location = f"{socket.gethostname()}:{settings.SEGUE_BROKER_URL}"
    return hash_secret(broker_location) if settings.SEGUE_EMBEDDED_BROKER else ""


def recover_jobs() -> None:
    """Release the chunks of dead workers, and wake jobs whose messages may have been lost."""
    dead_workers = Worker.objects.exclude(pk__in=get_live_workers())
    if dead_workers.exists():
        dead_workers.delete()
    running_jobs = Job.objects.filter(state=Job.State.RUNNING)
    unfinished_chunks = Chunk.objects.filter(finished_at=None)
    # Workers that commit the last two chunks concurrently may each see the other as unfinished.
    for job in running_jobs.exclude(pk__in=unfinished_chunks.values("job")):
        finish_job(job, Job.State.DONE)
    waiting_job_ids = unfinished_chunks.filter(worker=None).values("job")
    for job in running_jobs.filter(
        notified_at__lt=Now() - HEARTBEAT_TIMEOUT, pk__in=waiting_job_ids
    ):
        if has_live_worker(job.queue):
            wake_workers(job)


def get_progress(job: Job) -> JobProgress:
    totals = job.chunks.aggregate(
        total=Sum("size", default=0),
        finished=Sum("size", filter=Q(finished_at__isnull=False), default=0),
        partial=Sum("done_count", filter=Q(finished_at=None), default=0),
        estimate=Max("seconds_left", filter=Q(finished_at=None, worker__isnull=False)),
    )
    done_count = totals["finished"] + totals["partial"]
    if job.state != Job.State.RUNNING:
        return JobProgress(done_count, totals["total"], None, None)
    seconds_left = totals["estimate"]
    # The rate of recent chunks excludes model loading and any time that the job was stopped.
    chunks = job.chunks.exclude(finished_at=None).order_by("-finished_at")[:RATE_WINDOW_CHUNKS]
    window = chunks.aggregate(size=Sum("size"), start=Min("started_at"), end=Max("finished_at"))
    if window["size"]:
        seconds_per_unit = (window["end"] - window["start"]).total_seconds() / window["size"]
        seconds_left = seconds_per_unit * (totals["total"] - totals["finished"])
    obstacle = None if has_live_worker(job.queue) else format_no_worker_message(job.queue)
    return JobProgress(done_count, totals["total"], seconds_left, obstacle)


def get_results(job: Job) -> list[Any]:
    finished_chunks = job.chunks.exclude(finished_at=None).order_by("pk")
    return list(finished_chunks.values_list("result", flat=True))


def get_partial_result(job: Job) -> dict[str, Any]:
    """Return the latest result that a single-chunk job has reported, finished or not."""
    return job.chunks.values_list("result", flat=True).first() or {}
