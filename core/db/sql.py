"""Raw SQL for code that runs for every answer or every imported row.

The ORM takes ten times as long to build one of these queries as the database takes to run it.
Every statement must work on both SQLite and PostgreSQL.
"""

from collections.abc import Sequence
from datetime import datetime
from functools import cache
from itertools import batched, chain
from typing import Any, NamedTuple

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import JSONField, Model
from django.db.models.base import ModelState
from pydantic_core import to_json

from core.db.cursors import execute

MAX_PARAMETERS = 30_000  # SQLite allows 32,766


class TableInfo(NamedTuple):
    name: str
    fields: list[Any]  # the primary key is first
    attribute_names: list[str]
    select_clause: str
    converters: list[tuple[str, Any, Any]]  # attribute name, converter function, column expression


@cache
def get_table_info(model: type[Model]) -> TableInfo:
    database, name = connections[DEFAULT_DB_ALIAS], model._meta.db_table
    fields: list[Any] = list(model._meta.concrete_fields)
    converters = [
        (column.target.attname, convert, column)
        for column in (field.get_col(name) for field in fields)
        for convert in database.ops.get_db_converters(column) + column.get_db_converters(database)
    ]
    columns = ", ".join(f'base."{field.column}"' for field in fields)
    attribute_names = [field.attname for field in fields]
    select_clause = f"SELECT {columns} FROM {name} AS base"
    return TableInfo(name, fields, attribute_names, select_clause, converters)


def select_rows[M: Model](model: type[M], clauses: str, *parameters: Any) -> list[M]:
    """Return model instances. `clauses` follows FROM, where the table has the alias `base`."""
    table, database, instances = get_table_info(model), connections[DEFAULT_DB_ALIAS], []
    for row in execute(f"{table.select_clause} {clauses}", *parameters):
        values = dict(zip(table.attribute_names, row, strict=True))
        for name, convert, column in table.converters:
            values[name] = convert(values[name], column, database)
        # As in unpickling, this skips `__init__`, which assigns each field through a descriptor.
        instance = model.__new__(model)
        vars(instance).update(values, _state=ModelState())
        instances.append(mark_stored(instance))
    return instances


def mark_stored[M: Model](instance: M) -> M:
    instance._state.adding, instance._state.db = False, DEFAULT_DB_ALIAS
    return instance


def select_first[M: Model](model: type[M], clauses: str, *parameters: Any) -> M | None:
    return next(iter(select_rows(model, f"{clauses} LIMIT 1", *parameters)), None)


def prepare_values(instance: Model, fields: Sequence[Any], is_new: bool) -> list[Any]:
    database = connections[DEFAULT_DB_ALIAS]
    return [field.get_db_prep_save(field.pre_save(instance, is_new), database) for field in fields]


def format_columns(fields: Sequence[Any]) -> str:
    return ", ".join(f'"{field.column}"' for field in fields)


def build_insert(table_name: str, fields: Sequence[Any], row_count: int) -> str:
    placeholders = ", ".join([f"({', '.join(['%s'] * len(fields))})"] * row_count)
    return f"INSERT INTO {table_name} ({format_columns(fields)}) VALUES {placeholders}"


@cache
def build_row_insert(model: type[Model]) -> tuple[str, list[Any]]:
    """Return the statement, and the field of each parameter."""
    table = get_table_info(model)
    return f"{build_insert(table.name, table.fields[1:], 1)} RETURNING id", table.fields[1:]


@cache
def build_row_update(model: type[Model], field_names: tuple[str, ...]) -> tuple[str, list[Any]]:
    """Return the statement, and the field of each parameter before the primary key."""
    fields: list[Any] = [model._meta.get_field(name) for name in field_names]
    assignments = ", ".join(f'"{field.column}" = %s' for field in fields)
    return f"UPDATE {model._meta.db_table} SET {assignments} WHERE id = %s", fields


def insert_row[M: Model](instance: M) -> M:
    statement, fields = build_row_insert(type(instance))
    [(instance.pk,)] = execute(statement, *prepare_values(instance, fields, is_new=True))
    return mark_stored(instance)


def update_row(instance: Model, *field_names: str) -> None:
    statement, fields = build_row_update(type(instance), field_names)
    execute(statement, *prepare_values(instance, fields, is_new=False), instance.pk)


def insert_rows(
    model: type[Model], field_names: Sequence[str], rows: Sequence[Any], **shared_values: Any
) -> None:
    """Insert `rows` of numbers, strings or JSON values, in the order of `field_names`.

    The remaining fields take their value from `shared_values`, or else their default.
    """
    table, database = get_table_info(model), connections[DEFAULT_DB_ALIAS]
    fields: list[Any] = [model._meta.get_field(name) for name in field_names]
    columns: list[Any] = list(zip(*rows, strict=True))
    for index, field in enumerate(fields if rows else []):
        if isinstance(field, JSONField):
            columns[index] = [
                None if value is None else to_json(value).decode() for value in columns[index]
            ]
    prototype = model(**shared_values)
    for field in table.fields[1:]:
        if field not in fields and not field.has_db_default():
            [value] = prepare_values(prototype, [field], is_new=True)
            if value is not None:
                fields.append(field)
                columns.append([value] * len(rows))
    full_rows = zip(*columns, strict=True)
    if database.vendor == "postgresql":
        statement = f"COPY {table.name} ({format_columns(fields)}) FROM STDIN"
        with database.wrap_database_errors, database.cursor().copy(statement) as copy:
            for row in full_rows:
                copy.write_row(row)
        return
    for batch in batched(full_rows, MAX_PARAMETERS // len(table.fields), strict=False):
        execute(build_insert(table.name, fields, len(batch)), *chain.from_iterable(batch))


def adapt_time(time: datetime) -> Any:
    """Return `time` as a parameter of a statement."""
    return connections[DEFAULT_DB_ALIAS].ops.adapt_datetimefield_value(time)
