"""Backup and restore. A backup is one SQLite file, whether the database is SQLite or PostgreSQL."""

import os
import shutil
import sqlite3
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import batched
from pathlib import Path
from typing import Any

from django.apps import apps
from django.conf import settings
from django.contrib.auth.models import User
from django.core.management.color import no_style
from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.db.backends.sqlite3.base import DatabaseWrapper
from django.db.models import CharField, ForeignKey, IntegerField, TextField
from django.utils import timezone
from filelock import Timeout

from core.db import sql
from core.exceptions import ConflictError, UserError
from core.jobs import queue
from core.models import BlobPart, Worker
from crowd.payments import recovery
from dialogues.models import Dataset, Graph
from notifications.backups import erase_credentials
from webapp import home
from webapp.operations.schema import migrate_database

BACKUP_ALIAS = "backup"
BATCH_SIZE = 1_000
MAX_CAUSE_LENGTH = 200
PLAIN_FIELD_TYPES = (CharField, ForeignKey, IntegerField, TextField)  # the drivers adapt these


@contextmanager
def connect_to_backup(path: Path) -> Iterator[None]:
    """Make `path` available as the database `BACKUP_ALIAS`, migrated to the current schema."""
    config: Any = {DEFAULT_DB_ALIAS: {"ENGINE": "django.db.backends.sqlite3", "NAME": str(path)}}
    config = connections.configure_settings(config)[DEFAULT_DB_ALIAS]
    connections[BACKUP_ALIAS] = DatabaseWrapper(config, BACKUP_ALIAS)
    try:
        migrate_database(BACKUP_ALIAS)
        yield
    finally:
        connections[BACKUP_ALIAS].close()
        del connections[BACKUP_ALIAS]


def write_backup(path: Path) -> None:
    """Write a consistent snapshot without blocking writers. `path` appears atomically."""
    if path.exists():
        raise ConflictError(f"{path} already exists. Choose another name.")
    if not path.parent.is_dir():
        raise UserError(f"There is no directory {path.parent}.")
    with tempfile.TemporaryDirectory(prefix=".segue-", dir=path.parent) as directory:
        (temporary_path := Path(directory) / "backup").touch(mode=0o600)
        if connection.vendor == "sqlite":
            connection.cursor().execute("VACUUM INTO %s", [str(temporary_path)])
        else:
            with connect_to_backup(temporary_path), transaction.atomic():
                connection.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
                copy_tables(DEFAULT_DB_ALIAS, BACKUP_ALIAS)
        erase_credentials(temporary_path)
        with temporary_path.open("r+b") as file:
            os.fsync(file)
        temporary_path.rename(path)


def write_automatic_backup(prefix: str) -> None:
    (directory := settings.SEGUE_BACKUP_DIRECTORY).mkdir(exist_ok=True)
    write_backup(path := directory / f"{prefix}-{timezone.now():%Y%m%d-%H%M%S-%f}.sqlite3")
    print(f"The previous data is backed up in {path}", file=sys.stderr)


def restore_backup(path: Path, should_replace: bool) -> None:
    """Replace all data in one transaction. The file at `path` is never modified."""
    with require_stopped_server(), tempfile.TemporaryDirectory(dir=home.DIRECTORY) as directory:
        has_data = any(model.objects.exists() for model in (Dataset, User, Graph))
        if has_data and not should_replace:
            raise ConflictError(
                "This installation already has data. Restore into an empty one, or add --replace, "
                "which first keeps a copy of it."
            )
        working_copy = shutil.copyfile(path, Path(directory) / "restoring")
        if path.with_name(f"{path.name}-wal").exists():
            raise UserError(f"{path} is a database in use. Take a copy of it with `segue backup`.")
        if not is_valid_backup(working_copy):
            raise UserError(f"{path} is not a Segue backup, or is damaged. Nothing was changed.")
        if has_data:
            write_automatic_backup("before-restore")
        try:
            load_backup(working_copy)
        except UserError:
            raise
        except Exception as error:  # damage can fail in a migration, a converter or a constraint
            cause = str(error).strip().partition("\n")[0][:MAX_CAUSE_LENGTH]
            raise UserError(f"{path} cannot be restored ({cause}). Nothing was changed.") from error


def load_backup(path: Path) -> None:
    with connect_to_backup(path), transaction.atomic():
        copy_tables(BACKUP_ALIAS, DEFAULT_DB_ALIAS)
        Worker.objects.all().delete()
        recovery.hold_batches()


def require_stopped_server() -> Any:
    """Acquire the server lock, and return a context manager that releases it."""
    if not queue.get_live_workers().exists():
        with suppress(Timeout):
            return home.get_server_lock().acquire()
    raise ConflictError("Stop `segue serve` and every worker before you restore.")


def is_valid_backup(path: Path) -> bool:
    # SQLite's error message can quote the damaged bytes, and then fails to decode.
    with (
        suppress(sqlite3.DatabaseError, UnicodeDecodeError),
        closing(sqlite3.connect(path)) as database,
    ):
        if database.execute("SELECT 1 FROM django_migrations WHERE app = 'annotation'").fetchone():
            return database.execute("PRAGMA integrity_check(1)").fetchone() == ("ok",)
    return False


def copy_tables(source_alias: str, target_alias: str) -> None:
    """Replace every table. Foreign keys are checked at commit, so the order does not matter.

    Rows are decoded even between SQLite databases, which detects a backup's damaged values.
    """
    models, target = apps.get_models(include_auto_created=True), connections[target_alias]
    table_names = [model._meta.db_table for model in models]
    with transaction.atomic(target_alias), target.cursor() as cursor:
        for statement in target.ops.sql_flush(no_style(), table_names):
            cursor.execute(statement)
        for model in models:
            fields = model._meta.concrete_fields
            statement = sql.build_insert(model._meta.db_table, fields, row_count=1)
            batch_size = 1 if model is BlobPart else BATCH_SIZE
            queryset = model._base_manager.using(source_alias).order_by("pk")
            rows = queryset.values_list(*(field.attname for field in fields)).iterator(batch_size)
            for batch in batched(rows, batch_size, strict=False):
                cursor.executemany(statement, adapt_rows(fields, batch, target))
        for statement in target.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)


def adapt_rows(fields: Any, rows: Sequence[Any], database: Any) -> list[tuple[Any, ...]]:
    columns = [
        values
        if isinstance(field, PLAIN_FIELD_TYPES)
        else [field.get_db_prep_save(value, database) for value in values]
        for field, values in zip(fields, zip(*rows, strict=True), strict=True)
    ]
    return list(zip(*columns, strict=True))
