"""Keeping destinations' URLs out of backups. A restored copy therefore notifies nobody."""

import sqlite3
from contextlib import closing
from pathlib import Path

from notifications.models import Credential


def erase_credentials(backup_path: Path) -> None:
    """Overwrite the URLs in a SQLite file. One from before an upgrade may lack their table."""
    table_name = Credential._meta.db_table
    with closing(sqlite3.connect(backup_path)) as database, database:
        database.execute("PRAGMA secure_delete=ON")
        if database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [table_name]).fetchone():
            database.execute(f"DELETE FROM {table_name}")
