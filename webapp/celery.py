"""The Celery app. Its messages only wake workers: the database is the record of work."""

import os
import sys

from celery import Celery
from celery.signals import import_modules
from django.conf import settings
lazy from kombu.transport.sqlalchemy import Transport

# Registered here because Celery's task discovery imports with the working directory on `sys.path`.
import core.tasks  # noqa: F401
import inference.tasks  # noqa: F401
import webapp.tasks  # noqa: F401
from core.jobs import queue
from webapp import home

PERIOD_SECONDS = 5

os.environ["CELERY_SKIP_CHECKS"] = "1"  # the checks import every view, which no worker needs
_original_path = list(sys.path)
app = Celery("segue", broker=settings.SEGUE_BROKER_URL)
app.conf.update(
    task_default_queue=queue.DEFAULT_QUEUE,
    task_ignore_result=True,
    # A busy worker must not prefetch messages that an idle one could process.
    task_acks_late=True,
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    beat_schedule={
        task: {"task": task, "schedule": PERIOD_SECONDS, "options": {"expires": PERIOD_SECONDS}}
        for task in ("segue.sweep", "segue.reconcile")
    },
)


@import_modules.connect
def restore_path(**_: object) -> None:
    """Undo Celery's prepending of the working directory, whose modules could shadow ours."""
    sys.path[:] = _original_path


restore_path()


if settings.SEGUE_EMBEDDED_BROKER:
    # Not a transport option, since this transport hands all of those to SQLAlchemy.
    Transport.polling_interval = 0.1
    app.conf.broker_transport_options = {"connect_args": {"timeout": 30}}
    # Processes that start together would race to create the broker's tables and queues.
    with home.get_setup_lock(), app.connection_for_write() as _connection:
        for _name in (*queue.QUEUES, queue.CHAT_QUEUE):
            _connection.default_channel.queue_declare(_name)
