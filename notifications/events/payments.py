"""Crowd payments and batches that wait for a person. A platform's error text is never used."""

from collections.abc import Iterator
from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from annotation import lifecycle, models
from annotation.models import Study
from core.models import Role
from crowd import ledger, serializers
from crowd.models import Batch, LedgerEntry, Submission
from crowd.payments import queries
from crowd.recruitment import assignments
from notifications.events.base import Event, make_study_event

REVIEW_NOTICE_PERIOD = timedelta(days=2)  # before the platform approves automatically
MIN_FAILED_SYNC_COUNT = 8  # about 20 minutes of backoff

type Problem = tuple[set[str], str]  # the keys and the text of an event


def iterate_payment_events() -> Iterator[Event]:
    batches = Batch.objects.exclude(mode__in=Batch.TEST_MODES)
    study_ids = filter_unsettled(batches).values("study")
    studies = Study.objects.filter_visible().filter(pk__in=study_ids)
    for study in studies.order_by("pk"):
        problems = [*iterate_ledger_problems(study), *iterate_submission_problems(study)]
        for batch in batches.filter(study=study).defer("simulator_state").order_by("pk"):
            problems += iterate_batch_problems(study, batch)
        for keys, text in problems:
            yield make_study_event(study, keys, "needs attention", text, "crowd/", Role.EDITOR)


def filter_unsettled(batches: QuerySet[Batch]) -> QuerySet[Batch]:
    """Return a superset of the batches with a problem, so that finished studies cost no query."""
    is_unpaid = Q(state__in=Submission.ABANDONED_STATES, participant__finished_at__isnull=False)
    submissions = Submission.objects.filter(is_unpaid | Q(state=Submission.State.SUBMITTED))
    entries = LedgerEntry.objects.filter(state__in=LedgerEntry.BLOCKED_STATES)
    return batches.filter(
        Q(closed_at=None)
        | Q(is_on_hold=True)
        | Q(failed_sync_count__gte=MIN_FAILED_SYNC_COUNT)
        | Q(pk__in=entries.values("batch"))
        | Q(pk__in=submissions.values("batch"))
    )


def iterate_ledger_problems(study: Study) -> Iterator[Problem]:
    """An entry is unknown while it is being sent too, and `next_attempt_at` excludes that time."""
    entries = ledger.get_entries(study).exclude(batch__mode__in=Batch.TEST_MODES)
    for state, outcome in (
        (LedgerEntry.State.FAILED, "failed or were refused, as when funds run out"),
        (LedgerEntry.State.UNKNOWN, "have an unknown outcome"),
    ):
        blocked_entries = entries.filter(state=state, next_attempt_at__lte=timezone.now())
        attempts = blocked_entries.values_list("pk", "attempt_count")
        if keys := {f"entry:{pk}:{attempt_count}" for pk, attempt_count in attempts}:
            yield keys, f"{len(keys):,} payment(s) or other platform call(s) {outcome}."


def iterate_submission_problems(study: Study) -> Iterator[Problem]:
    unpaid = queries.get_unpaid(study).filter(batch__mode__in=Batch.COUNTED_MODES)
    if keys := {f"unpaid:{pk}" for pk in unpaid.values_list("pk", flat=True)}:
        yield keys, f"{len(keys):,} worker(s) did all their tasks, and the platform will not pay."
    now = timezone.now()
    approval_times = map(serializers.get_auto_approval_time, queries.get_awaiting_review(study))
    if times := [time for time in approval_times if time and time - now < REVIEW_NOTICE_PERIOD]:
        yield (
            {f"review:{study.pk}:{time.date()}" for time in times},
            f"{len(times):,} unreviewed submission(s) will be paid automatically, the first on "
            f"{min(times):%d %b at %H:%M} UTC.",
        )


def iterate_batch_problems(study: Study, batch: Batch) -> Iterator[Problem]:
    label = f"Batch {batch.pk}"
    if batch.is_on_hold:
        if not batch.closed_at or batch.entries.filter_open().exists():
            yield {f"hold:{batch.pk}"}, f"{label} is on hold after a restore, until it is released."
        return
    if batch.failed_sync_count >= MIN_FAILED_SYNC_COUNT:
        text = f"{label} keeps failing to synchronize with its platform. Check the credentials."
        yield {f"sync:{batch.pk}:{timezone.now().date()}"}, text
    if batch.closed_at or not batch.is_counted:
        return
    if study.state == Study.State.OPEN and (shortfall := describe_exhausted_budget(batch)):
        yield {f"budget:{batch.pk}:{batch.budget}"}, f"{label} has used its budget. {shortfall}"
    if study.state == Study.State.PAUSED and (event_id := find_automatic_pause(study)):
        yield {f"pause:{event_id}"}, "Recruiting was paused, because its tasks cannot be answered."


def describe_exhausted_budget(batch: Batch) -> str:
    """Return the budget's shortfall once no assignment is vacant or in progress, or else ""."""
    tallies = assignments.tally_listings(batch)
    if not tallies or any(tally.outstanding_count for tally in tallies):
        return ""
    committed, cost = assignments.get_committed_amount(batch), tallies[-1].listing.get_cost(1)
    return serializers.describe_budget_shortfall(batch, committed, cost)


def find_automatic_pause(study: Study) -> int | None:
    """Return the id of the last state change, if it is a pause that Segue gave a reason for."""
    event = study.events.filter(kind=models.Event.Kind.STATE_CHANGED).order_by("pk").last()
    prefix = f"{lifecycle.EVENT_TEXTS[Study.State.PAUSED]} "
    return event.pk if event and event.text.startswith(prefix) else None
