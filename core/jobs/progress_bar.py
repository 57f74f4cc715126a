"""Waiting for a job from a command, with a progress bar."""

import time
from typing import Any

from django.conf import settings
from django.utils.module_loading import import_string
lazy from tqdm import tqdm

from core.exceptions import UserError
from core.jobs import queue
from core.models import Job

NO_WORKER_TIMEOUT_SECONDS = 10
WORKER_START_TIMEOUT_SECONDS = 60
POLL_SECONDS = 0.2
BAR_FORMAT = "{l_bar}{bar}| {n_fmt}/{total_fmt} {unit}s [{elapsed}{postfix}]"


def update_bar(bar: Any, progress: queue.JobProgress) -> None:
    bar.total = progress.total
    if progress.seconds_left is not None:
        bar.set_postfix_str(f"{bar.format_interval(progress.seconds_left)} left", refresh=False)
    if increment := progress.done - bar.n:
        bar.update(increment)


def wait_for_job(job: Job) -> None:
    """Block until `job` is done. Ctrl-C cancels it, and finished chunks stay stored.

    With the embedded broker, a child worker is started if no worker serves the job's queue.
    """
    child_worker: Any = None
    worker_seen_at = time.monotonic()
    total = queue.get_progress(job).total
    bar = tqdm(
        desc=job.title, total=total, unit=job.unit, delay=POLL_SECONDS, bar_format=BAR_FORMAT
    )
    try:
        while job.state == Job.State.RUNNING:
            queue.recover_jobs()
            if queue.has_live_worker(job.queue):
                worker_seen_at = time.monotonic()
            elif not settings.SEGUE_EMBEDDED_BROKER:
                if time.monotonic() - worker_seen_at > NO_WORKER_TIMEOUT_SECONDS:
                    message = queue.format_no_worker_message(job.queue)
                    queue.finish_job(job, Job.State.FAILED, message)
            elif child_worker is None:
                child_worker = import_string(settings.SEGUE_CHILD_PROCESS)("worker", job.queue)
            if child_worker and not child_worker.is_running():
                if time.monotonic() - worker_seen_at > WORKER_START_TIMEOUT_SECONDS:
                    queue.finish_job(job, Job.State.FAILED, "The worker does not start.")
                child_worker.start()
            time.sleep(POLL_SECONDS)
            job.refresh_from_db()
            update_bar(bar, queue.get_progress(job))
    except KeyboardInterrupt:
        queue.cancel_job(job)
        job.refresh_from_db()
    finally:
        bar.close()
        if child_worker:
            child_worker.stop()
    if job.state == Job.State.FAILED:
        raise UserError(job.error)
    if job.state == Job.State.CANCELLED:
        raise UserError("Cancelled. The same command resumes it.")
