"""Sending each destination the events that it has not processed.

Events are derived from stored state, so no answer, payment or job does any work for them. One
process at a time holds a destination's lease, and records an event's keys after sending it.
"""

import logging
import threading
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django.db import connection
from django.utils import timezone

from core.jobs.worker import tolerate_database_outage
from notifications import transport
from notifications.models import Destination, ProcessedEvent
lazy from notifications.events.base import Event
lazy from notifications.events.jobs import iterate_job_events
lazy from notifications.events.payments import iterate_payment_events
lazy from notifications.events.studies import iterate_study_events

CHECK_INTERVAL = timedelta(seconds=20)
LEASE_DURATION = timedelta(minutes=2)  # well above `transport.SEND_TIMEOUT_SECONDS`
MAX_BACKOFF = timedelta(hours=2)
MAX_ATTEMPTS = 12  # about 9 hours

logger = logging.getLogger(__name__)


def start_due_deliveries() -> None:
    """Periodic sweep. Each destination gets a thread, so that it cannot block the worker."""
    for destination in claim_due_destinations():
        threading.Thread(target=run_delivery_thread, args=[destination], daemon=True).start()


def run_delivery_thread(destination: Destination) -> None:
    try:
        with tolerate_database_outage():
            deliver_events(destination)
    except Exception:
        logger.exception("Notifying destination %s failed", destination.pk)
    finally:
        connection.close()


def claim_due_destinations() -> list[Destination]:
    due = Destination.objects.filter(next_check_at__lte=timezone.now(), credential__isnull=False)
    return [
        destination
        for destination in due.select_related("user", "credential")
        if postpone_check(destination, LEASE_DURATION)
    ]


def postpone_check(destination: Destination, delay: timedelta, **fields: Any) -> bool:
    """Update `next_check_at` and `fields`. Return False if another process has taken the lease."""
    row = Destination.objects.filter(pk=destination.pk, next_check_at=destination.next_check_at)
    destination.next_check_at = timezone.now() + delay
    return bool(row.update(next_check_at=destination.next_check_at, **fields))


def deliver_events(destination: Destination) -> None:
    """Requires the lease. An event that the account cannot see is recorded without being sent, so
    that sharing a study does not report its past."""
    processed_keys = set(destination.processed_events.values_list("key", flat=True))
    events = [
        *iterate_payment_events(),
        *iterate_study_events(processed_keys),
        *iterate_job_events(),
    ]
    is_active = destination.user is None or destination.user.is_active
    for event in events:
        if event.keys <= processed_keys:
            continue
        if not postpone_check(destination, LEASE_DURATION):
            return
        if is_active and event.is_visible_to(destination.actor):
            try:
                send_message(destination, event.title, event.body)
            except transport.DeliveryError as error:
                schedule_retry(destination, event, error)
                return
        record_keys(destination, event.keys)
        processed_keys |= event.keys
    postpone_check(destination, CHECK_INTERVAL, failed_attempt_count=0)


def send_message(destination: Destination, title: str, body: str) -> None:
    """Store the result for the administrator, and raise `DeliveryError` on failure."""
    row = Destination.objects.filter(pk=destination.pk)
    try:
        transport.send_message(destination.credential.url, title, body)
    except transport.DeliveryError as error:
        row.update(last_failed_at=timezone.now(), last_error=str(error))
        raise
    destination.failed_attempt_count = 0
    row.update(last_sent_at=timezone.now(), failed_attempt_count=0)


def schedule_retry(destination: Destination, event: Event, error: Exception) -> None:
    """Back off exponentially. After `MAX_ATTEMPTS` of its own, drop `event`, so that it blocks no
    other."""
    is_retry = destination.failed_key == (key := max(event.keys))
    attempt_count = destination.failed_attempt_count + 1 if is_retry else 1
    if attempt_count < MAX_ATTEMPTS:
        backoff = min(CHECK_INTERVAL * 2**attempt_count, MAX_BACKOFF)
        postpone_check(destination, backoff, failed_attempt_count=attempt_count, failed_key=key)
        return
    message = f"{error} Dropped after {MAX_ATTEMPTS} attempts: {event.title}."
    if postpone_check(destination, CHECK_INTERVAL, failed_attempt_count=0, last_error=message):
        record_keys(destination, event.keys)


def record_keys(destination: Destination, keys: Iterable[str]) -> None:
    rows = [ProcessedEvent(destination=destination, key=key) for key in keys]
    ProcessedEvent.objects.bulk_create(rows, ignore_conflicts=True)


def list_past_keys() -> list[str]:
    """Return the keys that a new destination skips. It does get the payment events, since those
    still need a person."""
    events = [*iterate_study_events(()), *iterate_job_events()]
    return [key for event in events for key in event.keys]
