"""The Celery task that wakes the chat worker."""

from celery import shared_task

from inference.chat import wakeup


@shared_task(name=wakeup.WAKE_TASK)
def wake_dispatcher() -> None:
    wakeup.wake_event.set()
