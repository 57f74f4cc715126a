"""Polling with a progress bar."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

from tqdm.auto import tqdm

from segue_client.connection import UnavailableError

MIN_POLL_SECONDS, MAX_POLL_SECONDS = 0.25, 5.0
MAX_OUTAGE_SECONDS = 300  # long enough for a restart


class Progress(NamedTuple):
    done_count: int
    total_count: int
    is_finished: bool
    note: str = ""


def wait_until_finished(
    fetch_progress: Callable[[], Progress], title: str, timeout: float | None, show_progress: bool
) -> Progress:
    """Raise `TimeoutError` after `timeout` seconds. Only the first request is not retried."""
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    progress, interval, last_response_time = fetch_progress(), MIN_POLL_SECONDS, time.monotonic()
    with tqdm(desc=title, initial=progress.done_count, disable=not show_progress) as bar:
        while True:
            bar.total = progress.total_count  # a sequential study's total changes
            bar.update(progress.done_count - bar.n)
            bar.set_postfix_str(progress.note)
            if progress.is_finished:
                return progress
            if (remaining_seconds := deadline - time.monotonic()) <= 0:
                counts = f"{progress.done_count:,} of {progress.total_count:,}"
                message = f"{title} is at {counts} after {timeout} s. {progress.note}"
                raise TimeoutError(message.strip())
            time.sleep(min(interval, remaining_seconds))
            interval = min(1.5 * interval, MAX_POLL_SECONDS)
            try:
                progress, last_response_time = fetch_progress(), time.monotonic()
            except UnavailableError as error:
                if time.monotonic() - last_response_time > MAX_OUTAGE_SECONDS:
                    raise
                progress = progress._replace(note=str(error))
