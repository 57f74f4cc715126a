"""Leases, retries and timeouts."""

import threading

import pytest
from django.utils import timezone

from notifications import delivery, transport
from notifications.models import Destination
from tests.notifications.test_events import COMPLETE, end_job
from tests.support import samples
from tests.support.raters import Rater
from tests.support.webhook import SECRET


@pytest.fixture
def destination(webhook, dataset):
    """It has one event to receive."""
    destination = webhook.add_destination()
    end_job(dataset, "done")
    return destination


def test_no_destination_costs_one_query(db, django_assert_num_queries):
    with django_assert_num_queries(1):
        delivery.start_due_deliveries()


def test_lease_excludes_concurrent_sweep_until_it_expires(webhook, destination):
    [stale_claim] = delivery.claim_due_destinations()
    assert delivery.claim_due_destinations() == []
    Destination.objects.update(next_check_at=timezone.now())
    [claim] = delivery.claim_due_destinations()
    delivery.deliver_events(stale_claim)
    assert webhook.messages == []
    delivery.deliver_events(claim)
    assert len(webhook.messages) == 1


def test_failure_is_stored_and_retried(webhook, destination, capfd, caplog):
    webhook.status = 503
    webhook.run_sweep()
    failed = Destination.objects.get()
    assert (failed.status, failed.last_error) == (
        "failing",
        "The service replied with HTTP status 503.",
    )
    assert failed.next_check_at > timezone.now() + delivery.CHECK_INTERVAL
    assert SECRET not in capfd.readouterr().err + caplog.text
    webhook.status = 200
    assert len(webhook.run_sweep()) == 1
    assert Destination.objects.get().status == "working"


def test_event_is_dropped_after_max_attempts(webhook, destination, dataset):
    webhook.status = 400
    end_job(dataset, "failed")
    for _ in range(delivery.MAX_ATTEMPTS):
        webhook.run_sweep()
    assert "Dropped after 12 attempts: Generation" in Destination.objects.get().last_error
    webhook.status = 200
    assert webhook.collect_titles() == ["Generation on “data” has failed"]


def test_send_has_timeout(webhook, monkeypatch):
    monkeypatch.setattr(transport, "SEND_TIMEOUT_SECONDS", 0.1)
    webhook.can_reply.clear()
    with pytest.raises(transport.DeliveryError, match="timed out"):
        transport.send_message(f"{webhook.url}?optional=yes", "Title", "Body")


def test_sweep_does_not_wait_for_destination(webhook, destination, monkeypatch):
    has_finished = threading.Event()

    def send_without_database(_):
        transport.send_message(webhook.url, "Title", "Body")
        has_finished.set()

    monkeypatch.setattr(delivery, "deliver_events", send_without_database)
    webhook.can_reply.clear()
    delivery.start_due_deliveries()
    assert not has_finished.is_set()
    webhook.can_reply.set()
    assert has_finished.wait(30) and len(webhook.messages) == 1


def test_markup_is_escaped(webhook):
    transport.send_message(f"{webhook.url}?format=markdown", "Title", "_name_")
    assert webhook.messages[0]["message"] == r"\_name\_"


def test_new_event_does_not_inherit_failed_attempts(webhook, destination, dataset):
    webhook.status = 503
    for _ in range(delivery.MAX_ATTEMPTS - 1):
        webhook.run_sweep()
    study = samples.create_sample_study(dataset, per_item=1, sample=1)
    Rater(study.link).answer_tasks()
    webhook.run_sweep()
    webhook.status = 200
    assert COMPLETE in webhook.collect_titles()
