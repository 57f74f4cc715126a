"""Splitting bulk writes into short transactions, because SQLite allows only one writer."""

import time
from collections.abc import Iterator, Sequence
from datetime import timedelta

from django.conf import settings
from django.db import connection
from django.utils.module_loading import import_string

BATCH_SIZE = 2_000
# A bulk write with no heartbeat for this long belongs to a process that died.
ABANDONED_AFTER = timedelta(seconds=30)
# SQLite's busy handler backs off exponentially, so a blocked writer needs a long pause to get in.
BUSY_PAUSE_FACTOR, IDLE_PAUSE_FACTOR = 2, 0.1
MAX_PAUSE_SECONDS = 0.2  # a batch that took much longer was waiting for the lock


def are_annotators_active() -> bool:
    return import_string(settings.SEGUE_ACTIVITY_CHECK)()


class WriteThrottle:
    """Pauses between SQLite transactions, for longer while annotators are active."""

    def __init__(self) -> None:
        self.started_at = time.monotonic()

    def pause(self) -> None:
        if connection.vendor == "sqlite" and not connection.in_atomic_block:
            factor = BUSY_PAUSE_FACTOR if are_annotators_active() else IDLE_PAUSE_FACTOR
            time.sleep(min(factor * (time.monotonic() - self.started_at), MAX_PAUSE_SECONDS))
        self.started_at = time.monotonic()


def iterate_batches[T](
    rows: Sequence[T], size: int = BATCH_SIZE, idle_size: int | None = None
) -> Iterator[Sequence[T]]:
    """Yield the rows for one transaction at a time, and pause between batches.

    A batch has `size` rows, or `idle_size` if that is given and no annotator is active.
    """
    throttle, start = WriteThrottle(), 0
    while start < len(rows):
        if start:
            throttle.pause()
        end = start + (idle_size if idle_size and not are_annotators_active() else size)
        yield rows[start:end]
        start = end
