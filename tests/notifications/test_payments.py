"""The states of a crowd's batch that are reported."""

from datetime import timedelta

import pytest
from django.utils import timezone

from annotation import lifecycle
from core.models import Grant, Role
from crowd.models import Batch, LedgerEntry, Submission
from crowd.payments import recovery
from notifications.events.payments import iterate_payment_events
from tests.notifications.test_events import STALLED, advance_time
from tests.support import samples
from tests.support.platform_server import only_platform

pytestmark = only_platform("prolific")
WORKER_ID = "WORKER1"


@pytest.fixture
def study(dataset, webhook):
    webhook.add_destination()
    return samples.create_sample_study(dataset, per_item=2)


@pytest.fixture
def submission(platform_server, study):
    platform_server.publish_study(study)
    return platform_server.complete_assignment(WORKER_ID)


def assert_sent_once(webhook, expected_text):
    [message] = webhook.run_sweep()
    assert expected_text in message["message"]
    assert message["message"].endswith("/studies/trial/crowd/")
    assert WORKER_ID not in str(message)
    assert webhook.run_sweep() == []


def test_refused_payment(webhook, platform_server, submission, owner):
    webhook.add_destination("viewer", account="olga")
    Grant.objects.create(user=owner, study=platform_server.study, role=Role.VIEWER)
    platform_server.simulator.return_assignment(submission.remote_id)
    platform_server.run_action("approve", submission)
    submission.entries.update(note=f"{WORKER_ID} has returned it.")
    assert_sent_once(webhook, "1 payment(s) or other platform call(s) failed")
    webhook.add_destination("added later")
    assert_sent_once(webhook, "failed")


def test_unknown_outcome_waits_for_payment_in_progress(webhook, submission):
    later = timezone.now() + timedelta(minutes=15)
    LedgerEntry.objects.update(state="unknown", next_attempt_at=later)
    assert webhook.run_sweep() == []
    LedgerEntry.objects.update(next_attempt_at=timezone.now())
    assert_sent_once(webhook, "unknown outcome")


def test_automatic_approval_is_near(webhook, platform_server, submission):
    platform_server.complete_assignment("second")
    assert webhook.run_sweep() == []
    Submission.objects.update(submitted_at=timezone.now() - timedelta(days=20))
    assert_sent_once(webhook, "2 unreviewed submission(s)")


def test_finished_work_is_unpaid(webhook, platform_server, submission):
    platform_server.simulator.return_assignment(submission.remote_id)
    platform_server.sync_batches()
    assert_sent_once(webhook, "will not pay")


def test_budget_is_exhausted(webhook, platform_server, study):
    platform_server.publish_study(study, budget="2.50")
    assert webhook.run_sweep() == []
    platform_server.complete_assignment(WORKER_ID)
    assert_sent_once(webhook, "has used its budget. The study needs 3 more")


def test_batch_is_blocked(webhook, platform_server, study):
    platform_server.publish_study(study)
    lifecycle.apply_transition(study, "pause")
    assert webhook.run_sweep() == []
    lifecycle.apply_transition(study, "open")
    lifecycle.apply_transition(study, "pause", reason=f"The bot failed on {WORKER_ID}.")
    assert_sent_once(webhook, "Recruiting was paused")
    Batch.objects.update(failed_sync_count=8, sync_error=WORKER_ID)
    assert_sent_once(webhook, "failing to synchronize")
    recovery.hold_batches()
    assert_sent_once(webhook, "on hold")


def test_published_study_stalls_without_any_answer(webhook, platform_server, study):
    platform_server.publish_study(study)
    advance_time(25)
    assert webhook.collect_titles() == [STALLED]


def test_settled_study_adds_no_query(platform_server, submission, django_assert_num_queries):
    platform_server.run_action("approve", submission)
    Batch.objects.update(closed_at=timezone.now())
    with django_assert_num_queries(1):
        assert list(iterate_payment_events()) == []


def test_closed_batch_reports_each_problem(webhook, submission):
    Batch.objects.update(closed_at=timezone.now())
    Submission.objects.update(submitted_at=timezone.now() - timedelta(days=20))
    assert_sent_once(webhook, "1 unreviewed submission(s)")
    Submission.objects.update(state="returned")
    assert_sent_once(webhook, "will not pay")
    Submission.objects.update(state="approved")
    Batch.objects.update(failed_sync_count=8)
    assert_sent_once(webhook, "failing to synchronize")
    Batch.objects.update(failed_sync_count=0)
    LedgerEntry.objects.update(state="failed", next_attempt_at=timezone.now())
    assert_sent_once(webhook, "failed or were refused")
