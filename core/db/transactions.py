"""Write transactions, and group commit: concurrent writes share one transaction and one fsync."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from django.db import connection, transaction

_sqlite_write_lock = threading.Lock()


@contextmanager
def open_write_transaction() -> Iterator[None]:
    """SQLite locks the whole database, and its waiters sleep and retry. Threads therefore queue on
    a mutex first, which wakes them without that delay."""
    needs_mutex = connection.vendor == "sqlite" and not connection.in_atomic_block
    with _sqlite_write_lock if needs_mutex else nullcontext(), transaction.atomic():
        yield


@dataclass(eq=False)
class Write:
    function: Callable[[], Any]
    result: Any = None
    is_committed: bool = False


class GroupCommitter:
    """One thread at a time is the leader. It runs its own write and then every pending one in a
    single transaction, while the threads that submitted them wait for `leader_lock`."""

    def __init__(self) -> None:
        self.leader_lock = threading.Lock()
        self.pending_writes: deque[Write] = deque()

    def run_write[T](self, function: Callable[[], T]) -> T:
        """Call `function` in a transaction, and return its result after the commit.

        It may be called on another thread, and is called again if its group is rolled back, so it
        must have no effect outside the database.
        """
        if not connection.in_atomic_block:  # a caller's transaction cannot be shared
            write = Write(function)
            self.pending_writes.append(write)
            with self.leader_lock:
                if write in self.pending_writes:
                    self.pending_writes.remove(write)
                    self.commit_group(write)
            if write.is_committed:
                return write.result
        with open_write_transaction():
            return function()

    def commit_group(self, leader_write: Write) -> None:
        """An exception rolls back the whole group, which saves a savepoint for each write. Each
        thread then repeats its write alone, so only the one that fails gets an exception."""
        group = [leader_write]
        try:
            with open_write_transaction():
                leader_write.result = leader_write.function()
                while self.pending_writes:  # at most one for each thread
                    group.append(write := self.pending_writes.popleft())
                    write.result = write.function()
        except Exception:
            if len(group) == 1:
                raise
        else:
            for write in group:
                write.is_committed = True
