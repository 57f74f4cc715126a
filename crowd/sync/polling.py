"""Synchronizing batches with platforms. Any step may be interrupted, repeated or concurrent."""

import logging
from collections.abc import Callable
from datetime import timedelta
from functools import partial

from django.db.models import Q
from django.utils import timezone

from annotation.assignment import slots
from crowd import ledger, submissions
from crowd.models import Batch, LedgerEntry, Listing, Submission, hash_erased_ids
from crowd.platforms.base import Platform
from crowd.platforms.exceptions import PlatformError
from crowd.platforms.registry import get_platform
from crowd.recruitment import assignments, listings, orders
from crowd.recruitment.arrivals import ACTIVE_POLL_INTERVAL
from crowd.sync import dispatch

State = Submission.State
REOPEN_POLL_INTERVAL = timedelta(minutes=1)
IDLE_POLL_INTERVAL = timedelta(minutes=10)
TIMEOUT_GRACE_PERIOD = timedelta(minutes=5)
COMPLETION_CODE_TIMEOUT = timedelta(days=7)
BACKGROUND_TIME_LIMIT = timedelta(seconds=30)

logger = logging.getLogger(__name__)


def sync_due_batches() -> None:
    for batch in Batch.objects.filter(next_sync_at__lte=timezone.now()).order_by("next_sync_at"):
        # Postpone first, so that a batch that raises cannot starve the others.
        unclaimed = Batch.objects.filter(pk=batch.pk, next_sync_at=batch.next_sync_at)
        if unclaimed.update(next_sync_at=timezone.now() + ledger.ATTEMPT_TIMEOUT):
            try:
                sync_batch(batch)
            except Exception:
                logger.exception("Batch %s could not be synchronized", batch.pk)


def sync_batch(batch: Batch, time_limit: timedelta = BACKGROUND_TIME_LIMIT) -> None:
    """Read the platform, order missing assignments, send entries, and schedule the next sync."""
    if batch.is_on_hold:
        Batch.objects.filter(pk=batch.pk, is_on_hold=True).update(next_sync_at=None)
        return
    orders.pause_study_on_outage(batch)
    platform, started_at = get_platform(batch), timezone.now()
    errors = [
        run_steps(platform, pull_state, orders.order_missing_assignments),
        run_steps(platform, partial(dispatch.send_due_entries, time_limit=time_limit)),
        run_steps(platform, listings.sync_listing_state),
    ]
    failure_count = batch.failed_sync_count + 1 if any(errors) else 0
    interval, now = get_poll_interval(batch, failure_count), timezone.now()
    batch.update(
        sync_error=next(filter(None, errors), ""),
        failed_sync_count=failure_count,
        next_sync_at=interval and now + max(interval, 3 * (now - started_at)),
    )
    if dispatch.get_sendable_entries(platform).filter(attempt_count=0).exists():
        batch.update(next_sync_at=timezone.now())


def run_steps(platform: Platform, *steps: Callable[[Platform], None]) -> str:
    """Stop at the first `PlatformError` and return its message. Return "" on success."""
    try:
        for step in steps:
            step(platform)
    except PlatformError as error:
        return str(error)
    return ""


def get_poll_interval(batch: Batch, failure_count: int) -> timedelta | None:
    """Return None if the batch needs no more polling."""
    if failure_count:
        return min(ACTIVE_POLL_INTERVAL * 2 ** min(failure_count - 1, 10), IDLE_POLL_INTERVAL)
    tallies = assignments.tally_listings(batch)
    timeout = batch.assignment_timeout + TIMEOUT_GRACE_PERIOD
    if (
        any(tally.listing.state == Listing.State.OPEN and tally.vacant_count for tally in tallies)
        or any(tally.state_counts[State.WORKING] for tally in tallies)
        or (batch.closed_at and timezone.now() < batch.closed_at + timeout)
        or batch.entries.filter(state=LedgerEntry.State.WAITING).exists()
    ):
        return ACTIVE_POLL_INTERVAL
    if any(map(listings.can_reopen_remotely, tallies)):
        return REOPEN_POLL_INTERVAL
    has_unreviewed = any(tally.state_counts[State.SUBMITTED] for tally in tallies)
    is_unsettled = has_unreviewed or batch.entries.filter_open().exists()
    return IDLE_POLL_INTERVAL if is_unsettled or not batch.closed_at else None


def pull_state(platform: Platform) -> None:
    """Read the batch's submissions, listing states and unconfirmed bonuses from the platform."""
    batch = platform.batch
    if batch.is_draft and not batch.closed_at:
        listings.pull_remote_states(platform)  # closes the batch if the draft was deleted
        if not batch.closed_at:
            listings.detect_remote_publication(platform)
    if not batch.is_draft:
        for listing in batch.listings.exclude(remote_id="").exclude(assignment_count=0):
            pull_submissions(platform, listing)
        listings.pull_remote_states(platform)
        for listing in listings.get_ended_with_active_work(batch):
            # The last submission may have filled the listing between the two reads.
            pull_submissions(platform, listing)
            if listing in listings.get_ended_with_active_work(batch):
                listings.close_stopped_batch(listing)
    bonuses = batch.entries.filter(action=LedgerEntry.Action.BONUS)
    for entry in bonuses.filter(state=LedgerEntry.State.UNKNOWN):
        if dispatch.is_bonus_paid(platform, entry):
            ledger.close_entry(entry, LedgerEntry.State.DONE, "The platform shows it as paid.")


def pull_submissions(platform: Platform, listing: Listing) -> None:
    """Apply the reports that have changed, and time out overdue work that is not reported."""
    columns = ("remote_id", "worker__remote_id", "state", "duration_seconds")
    rows = listing.submissions.values_list(*columns, "is_partially_approved", named=True)
    stored_rows = {(row.remote_id, row.worker__remote_id): row for row in rows}
    cutoff = timezone.now() - listing.batch.assignment_timeout - TIMEOUT_GRACE_PERIOD
    reported_keys = set()
    for report in platform.list_submissions(listing):
        reported_keys.add(key := (report.submission_id, report.worker_id))
        if (hash_erased_ids(*key), None) in stored_rows:
            continue
        if (
            not (row := stored_rows.get(key))
            or submissions.is_newer_state(row.state, report.state)
            or (report.duration_seconds and not row.duration_seconds)
            or report.is_partially_approved != row.is_partially_approved
        ):
            submissions.apply_report(listing, report)
    overdue = listing.submissions.filter(state=State.WORKING, arrived_at__lt=cutoff)
    if not platform.has_submission_api:
        code_cutoff = cutoff - COMPLETION_CODE_TIMEOUT
        overdue = overdue.filter(Q(participant__finished_at=None) | Q(arrived_at__lt=code_cutoff))
    for submission in overdue.select_related("worker"):
        if (submission.remote_id, submission.remote_worker_id) not in reported_keys:
            with slots.lock_study(listing.batch.study_id) as study:
                if overdue.filter(pk=submission.pk).exists():
                    submissions.set_state(study, submission, State.TIMED_OUT)


def refresh_batch(batch: Batch) -> None:
    """Call `pull_state`, and ignore platform errors."""
    run_steps(get_platform(batch), pull_state)


def push_state(batch: Batch) -> str:
    """Send the listings' target states now. Return the error message, or "" on success."""
    if not batch.is_on_hold:
        error = run_steps(get_platform(batch), listings.sync_listing_state)
        batch.update(sync_error=error, next_sync_at=timezone.now())
    return batch.sync_error


def stop_batch(batch: Batch) -> str:
    """Stop recruiting. Work in progress can finish and be paid. Returns as `push_state` does."""
    if batch.is_draft:
        run_steps(get_platform(batch), listings.detect_remote_publication)
    Batch.objects.filter(pk=batch.pk, closed_at=None).update(closed_at=timezone.now())
    return push_state(batch)
