"""Executing raw SQL on the driver's own cursors, with prepared statements on PostgreSQL.

Django's cursor wrappers take twice as long as a simple query. Its cursors for PostgreSQL also bind
parameters in the client, so the server would plan every execution anew.
"""

from typing import Any, NamedTuple

from django.db import DEFAULT_DB_ALIAS, connections
lazy import psycopg

MAX_CURSOR_COUNT = 100  # for each connection


class StatementCursor(NamedTuple):
    cursor: Any
    statement: str  # in the driver's syntax. psycopg keeps its adapters for an identical object


def create_cursor(database: Any, statement: str) -> StatementCursor:
    if database.vendor == "sqlite":
        converted_statement = database.create_cursor().convert_query(statement)
        return StatementCursor(database.connection.cursor(), converted_statement)
    return StatementCursor(psycopg.Cursor(database.connection), statement)


def get_cursor(database: Any, statement: str) -> StatementCursor:
    """Return a cursor for `statement`, which is reused while the connection lasts."""
    if not database.in_atomic_block:
        database.close_if_health_check_failed()
        database.ensure_connection()
    cursors = vars(database).setdefault("cursor_by_statement", {})
    entry = cursors.get(statement)
    if entry is None or entry.cursor.connection is not database.connection:
        if len(cursors) >= MAX_CURSOR_COUNT:
            cursors.clear()
        entry = cursors[statement] = create_cursor(database, statement)
    return entry


def execute(statement: str, *parameters: Any) -> list[tuple[Any, ...]]:
    """Return the rows of `statement`, which are none unless it has SELECT or RETURNING."""
    database: Any = connections[DEFAULT_DB_ALIAS]
    database.validate_no_broken_transaction()
    with database.wrap_database_errors:
        if database.queries_logged or database.execute_wrappers:  # these need Django's cursor
            cursor = database.cursor()
        else:
            cursor, statement = get_cursor(database, statement)
        cursor.execute(statement, parameters)
        has_no_rows = database.vendor == "postgresql" and cursor.rownumber is None
        return [] if has_no_rows else cursor.fetchall()
