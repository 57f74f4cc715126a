"""Slow read-only computations for pages, run in threads and shared between requests.

Results stay in this process's memory. Unlike a job, a computation writes nothing and needs no
worker; after a restart, the next request starts it again.
"""

import math
import sys
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.db import connection
from django.utils import timezone

NO_TIMEOUT = threading.TIMEOUT_MAX
MAX_KEY_COUNT, MAX_PENDING_COUNT = 32, 8  # a pending run is queued or running
RESULT_TTL_SECONDS, ERROR_TTL_SECONDS = 600, 10
# An outdated result is kept for a cooldown, or a study that is taking answers would never show one.
COOLDOWN_FACTOR, MIN_COOLDOWN_SECONDS = 5, 10  # the factor is of the computation's duration
# A request releases the GIL for each database row. At the default of 5 ms, taking it back from a
# computation would add seconds to a page.
SWITCH_INTERVAL_SECONDS = 0.0002


@dataclass(frozen=True)
class Result[T]:
    value: T
    computed_at: datetime | None = None  # when it began to read; None if it was computed inline
    is_outdated: bool = False


@dataclass
class Run:
    version: object
    future: Future[Any] = field(default_factory=Future)
    started_at: datetime = field(default_factory=timezone.now)
    cooldown_end: float = math.inf  # like `expiry`, on the monotonic clock
    expiry: float = math.inf

    def call_function(self, compute: Callable[[], Any]) -> None:
        start = time.monotonic()
        try:
            value = compute()
        except BaseException as error:  # or `future` would never be done
            self.expiry = time.monotonic() + ERROR_TTL_SECONDS
            self.future.set_exception(error)
        else:
            end = time.monotonic()
            self.cooldown_end = end + max(COOLDOWN_FACTOR * (end - start), MIN_COOLDOWN_SECONDS)
            self.expiry = end + RESULT_TTL_SECONDS
            self.future.set_result(value)
        finally:
            connection.close()


_executor = ThreadPoolExecutor(4, "background", sys.setswitchinterval, (SWITCH_INTERVAL_SECONDS,))
_lock = threading.Lock()
_runs: dict[Hashable, Run] = {}  # least recently used first


def get_result[T](
    key: Hashable, version: object, compute: Callable[[], T], timeout_seconds: float
) -> Result[T] | None:
    """Return the result for `key`, or None if it is not ready within `timeout_seconds`.

    `compute` is started unless it is running, or its result has `version` or is in its cooldown. A
    result of another version is marked as outdated. An exception from `compute` is raised here.
    At `MAX_PENDING_COUNT` nothing is queued: a later call starts it, or with `NO_TIMEOUT` this
    call computes it inline.
    """
    with _lock:
        discard_old_runs()
        run = _runs.pop(key, None)
        is_due = not run or (run.version != version and time.monotonic() >= run.cooldown_end)
        if is_due and sum(not other.future.done() for other in _runs.values()) < MAX_PENDING_COUNT:
            run = Run(version)
            _executor.submit(run.call_function, compute)
        if run:
            _runs[key] = run
    if not run:
        return Result(compute()) if timeout_seconds == NO_TIMEOUT else None
    if not wait([run.future], timeout_seconds).done:
        return None
    return Result(run.future.result(), run.started_at, run.version != version)


def discard_old_runs() -> None:
    """Requires `_lock`."""
    for key, run in list(_runs.items()):
        if run.future.done() and (len(_runs) > MAX_KEY_COUNT or time.monotonic() >= run.expiry):
            del _runs[key]
