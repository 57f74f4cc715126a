"""Every study kind and a judge's votes through backup and restore, and damaged backups."""

import sqlite3
from contextlib import closing
from random import Random

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from annotation.kinds import get_kinds
from annotation.models import Study
from core.exceptions import UserError
from core.models import Worker
from tests.faults import studies
from tests.faults.mutations import MAX_MESSAGE_LENGTH, ROUND_COUNT, overwrite_bytes
from tests.support import samples
from tests.support.chat_server import ChatServer
from tests.support.judgements import export_bytes
from tests.support.judges import get_judge_report, play_fair_judge, run_judge
from tests.support.raters import complete_study
from webapp.operations import backups

DAMAGING_STATEMENTS = [
    "DROP TABLE annotation_chatturn",
    "ALTER TABLE annotation_chatturn DROP COLUMN error",
    "DELETE FROM annotation_conversation",
    "DELETE FROM django_migrations WHERE app = 'annotation' AND name NOT LIKE '0001%'",
    "UPDATE annotation_chatturn SET created_at = 'yesterday'",
    "UPDATE annotation_chatturn SET created_at = '2026-13-01 00:00:00'",
    "UPDATE annotation_chatturn SET reply = CAST(x'ff' AS TEXT)",
    "UPDATE annotation_answer SET duration_seconds = 'long'",
]


@pytest.fixture
def backup_path(db, transactional_db, settings, tmp_path):
    """Makes the database usable by `backups`, which commits and reads the applied migrations."""
    settings.MIGRATION_MODULES, settings.SEGUE_BACKUP_DIRECTORY = {}, tmp_path / "backups"
    executor = MigrationExecutor(connection)
    for key in executor.loader.graph.nodes:
        executor.recorder.record_applied(*key)
    yield tmp_path / "backup"
    executor.recorder.flush()


def dump_tables():
    models = apps.get_models(include_auto_created=True)
    return {model: list(model._base_manager.order_by("pk").values()) for model in models}


def create_answered_study(dataset, kind):
    """Returns the study, and an annotator who holds a task."""
    rater = studies.StudyRater(study := studies.create_study(dataset, kind), Random(0))
    rater.post(f"tasks/{rater.task['id']}/flag", comment="Broken")
    rater.answer_randomly(limit=1)
    return study, rater


def test_every_kind_and_judge_survives_restore(backup_path):
    dataset = studies.create_dialogues(3)
    raters = dict(create_answered_study(dataset, kind) for kind in get_kinds())
    complete_study(judged := samples.create_sample_study(samples.create_dataset(), per_item=1))
    with ChatServer(play_fair_judge) as server:
        run_judge(judged, server)
    Worker.objects.all().delete()
    chat_study = Study.objects.get(kind="chat")
    raters[chat_study].send_message("Sent before the backup")
    tables, judge_report = dump_tables(), get_judge_report(judged)
    chats = export_bytes(chat_study, "chat")

    call_command("backup", backup_path)
    call_command("flush", interactive=False)
    User.objects.create(username="added later")
    call_command("restore", backup_path, "--replace")

    assert dump_tables() == tables and get_judge_report(judged) == judge_report
    assert export_bytes(chat_study, "chat") == chats != b""
    studies.store_replies()
    assert len(raters[chat_study].read_messages()["messages"]) == 2
    for study, rater in raters.items():
        rater.answer_randomly(limit=1)
        assert study.answers.filter_counted().count() == 2


def test_damaged_backup_is_restored_or_refused(backup_path):
    create_answered_study(studies.create_dialogues(3), "chat")
    backups.write_backup(backup_path)
    content, rng = backup_path.read_bytes(), Random(0)
    User.objects.create(username="added later")

    def restore_or_refuse():
        """Return whether the backup was restored."""
        tables = dump_tables()
        try:
            backups.restore_backup(backup_path, should_replace=True)
        except UserError as error:
            assert len(str(error)) <= MAX_MESSAGE_LENGTH and dump_tables() == tables
            return False
        return True

    for statement in DAMAGING_STATEMENTS:
        backup_path.write_bytes(content)
        with closing(sqlite3.connect(backup_path, autocommit=True)) as database:
            database.execute(statement)
        assert not restore_or_refuse(), statement
    offsets = [
        offset for offset in range(0, len(content), 64) if any(content[offset : offset + 64])
    ]
    for start in rng.choices(offsets, k=4 * ROUND_COUNT):  # most of a page is unused
        block = overwrite_bytes(content[start : start + 64], rng)
        backup_path.write_bytes(content[:start] + block + content[start + 64 :])
        restore_or_refuse()
