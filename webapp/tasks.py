"""Periodic Celery tasks."""

import sqlite3
from contextlib import closing

from celery import shared_task
from django.conf import settings

from annotation import maintenance
from core.jobs.worker import tolerate_database_outage
from crowd.sync import polling
from notifications import delivery
from webapp import home


@shared_task(name="segue.reconcile")
@tolerate_database_outage()
def sync_crowd_batches() -> None:
    polling.sync_due_batches()


@shared_task(name="segue.sweep")
@tolerate_database_outage()
def run_maintenance() -> None:
    maintenance.run_sweep()
    delivery.start_due_deliveries()
    if settings.SEGUE_EMBEDDED_BROKER:
        # The SQLite transport marks delivered messages and never deletes them.
        broker = sqlite3.connect(home.DIRECTORY / "broker.sqlite3", timeout=30)
        with closing(broker), broker:
            broker.execute("DELETE FROM kombu_message WHERE NOT visible")
