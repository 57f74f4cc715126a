"""Waking the chat worker through the broker. The database is the record of the replies owed."""

import logging
import threading
import time

from django.conf import settings
from django.utils.module_loading import import_string
lazy from kombu.exceptions import OperationalError

from core.jobs.queue import CHAT_QUEUE

WAKE_TASK = "segue.chat"
# A woken worker polls the database for longer than this, so further messages would add nothing.
MIN_WAKE_INTERVAL_SECONDS = 2
WAKE_EXPIRY_SECONDS = 10

logger = logging.getLogger(__name__)
wake_event = threading.Event()  # set in the worker's process when a message arrives
_send_lock = threading.Lock()


def wake_chat_worker() -> None:
    """Send from another thread, so that a slow broker does not delay the caller's response."""
    if _send_lock.acquire(blocking=False):
        threading.Thread(target=send_wake_message, daemon=True).start()


def send_wake_message() -> None:
    """Requires `_send_lock`, and releases it after `MIN_WAKE_INTERVAL_SECONDS`."""
    try:
        app = import_string(settings.SEGUE_CELERY_APP)
        app.send_task(WAKE_TASK, queue=CHAT_QUEUE, ignore_result=True, expires=WAKE_EXPIRY_SECONDS)
    except OperationalError as error:
        logger.warning("The broker cannot be reached (%s). The chat worker polls instead.", error)
    finally:
        time.sleep(MIN_WAKE_INTERVAL_SECONDS)
        _send_lock.release()
