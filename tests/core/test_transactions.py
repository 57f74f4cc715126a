"""Group commit, and the cursors that raw SQL reuses."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from django.db import IntegrityError, connection, transaction

from annotation.models import Annotator, Token
from core.db import sql
from core.db.transactions import GroupCommitter
from tests.support.installation import wait_until

pytestmark = pytest.mark.usefixtures("db")  # selects the tests that are repeated on PostgreSQL


def insert_annotator(pseudonym):
    Annotator.objects.create(pseudonym=pseudonym)
    return pseudonym, threading.get_ident()


def raise_after_insert():
    insert_annotator("invalid")
    raise ValueError("invalid write")


def get_pseudonyms():
    return sorted(Annotator.objects.values_list("pseudonym", flat=True))


def run_group(*functions):
    """Submit `functions` in order while a leader's transaction is open. Returns their futures,
    after the leader's, and whether any of them was done before the leader's commit had ended."""
    committer, futures, was_done = GroupCommitter(), [], []

    def run_write(function):
        try:
            return committer.run_write(function)
        finally:
            connection.close()

    def lead_group():
        for function in functions[len(futures) :]:
            futures.append(pool.submit(run_write, function))
            wait_until(lambda: len(committer.pending_writes) == len(futures))
        transaction.on_commit(lambda: was_done.extend(future.done() for future in futures))
        return insert_annotator("leader")

    with ThreadPoolExecutor(len(functions) + 1) as pool:
        leader_future = pool.submit(run_write, lead_group)
        leader_future.exception()
    return [leader_future, *futures], any(was_done)


def test_pending_writes_share_the_leaders_commit(transactional_db):
    futures, was_done_early = run_group(*(partial(insert_annotator, name) for name in "abc"))
    pseudonyms, thread_ids = zip(*(future.result() for future in futures), strict=True)
    assert pseudonyms == ("leader", "a", "b", "c")
    assert len(set(thread_ids)) == 1
    assert not was_done_early
    assert get_pseudonyms() == ["a", "b", "c", "leader"]


@pytest.mark.parametrize(
    ("failing_function", "error_type"),
    [
        (raise_after_insert, ValueError),
        # The foreign key is deferred, so the commit fails.
        (partial(Token.objects.create, digest="orphan", participant_id=10**9), IntegrityError),
    ],
)
def test_failing_write_affects_no_other(transactional_db, failing_function, error_type):
    futures, _ = run_group(
        partial(insert_annotator, "a"), failing_function, partial(insert_annotator, "b")
    )
    assert isinstance(futures.pop(2).exception(), error_type)
    assert [future.result()[0] for future in futures] == ["leader", "a", "b"]
    assert get_pseudonyms() == ["a", "b", "leader"]


def test_lone_failing_write_runs_once(transactional_db):
    calls = []
    with pytest.raises(ValueError, match="invalid write"):
        GroupCommitter().run_write(lambda: calls.append(1) or raise_after_insert())
    assert calls == [1]
    assert get_pseudonyms() == []


def test_raw_sql_follows_a_reconnection(transactional_db):
    for number in range(3):
        assert sql.execute("SELECT 1 + %s", number) == [(number + 1,)]
        connection.close()


def test_repeated_statement_is_prepared_on_postgresql():
    if connection.vendor != "postgresql":
        pytest.skip("SQLite prepares every statement.")
    for number in range(3):
        sql.execute("SELECT 2 * %s", number)
    assert ("SELECT 2 * $1",) in sql.execute("SELECT statement FROM pg_prepared_statements")
