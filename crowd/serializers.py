"""The JSON records of the REST API and `segue crowd`, which the pages also display."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter

from annotation.models import Lease, Participant, Study
from annotation.quality import analyzer
from crowd import ledger, permissions
from crowd.models import Batch, LedgerEntry, Listing, Submission
from crowd.money import format_decimal
from crowd.payments import earnings, queries
from crowd.platforms import rehearsal
from crowd.platforms.registry import get_platform_class
from crowd.recruitment import assignments
from crowd.recruitment.estimates import Estimate

type Record = dict[str, Any]


def get_start_url(batch: Batch) -> str | None:
    """Return where a worker starts, or None if a real platform sends them."""
    if parameter := batch.options.get("id_parameter"):
        return f"{batch.link}?{parameter}="
    return f"{rehearsal.get_site_url(batch)}/" if batch.is_rehearsal else None


def get_batch_status(batch: Batch, tallies: list[assignments.ListingTally]) -> str:
    listings = [tally.listing for tally in tallies if tally.listing.assignment_count]
    open_listings = [listing for listing in listings if listing.state == Listing.State.OPEN]
    if batch.is_stopped_remotely:
        return "stopped on platform"
    if not listings:
        return "not published"
    if batch.closed_at:
        return "stopped"
    if all(listing.state == Listing.State.UNPUBLISHED for listing in listings):
        return "draft" if batch.is_draft and listings[0].remote_id else "not published yet"
    if any(listing.remote_state == Listing.RemoteState.PAUSED for listing in open_listings):
        return "paused on platform"
    if not any(tally.vacant_count for tally in tallies):
        return "full"
    return "recruiting" if open_listings else "paused"


def describe_budget_shortfall(batch: Batch, committed: int, assignment_cost: int) -> str:
    if not batch.is_counted or batch.closed_at or batch.budget - committed >= assignment_cost:
        return ""
    count = assignments.count_missing_assignments(batch.study, batch.tasks_each)
    budget = batch.format_amount(committed + count * assignment_cost)
    message = f"The study needs {count:,} more assignment(s), and so a budget of {budget}."
    return message if count else ""


def serialize_batch(batch: Batch) -> Record:
    tallies, committed = assignments.tally_listings(batch), assignments.get_committed_amount(batch)
    status, title = get_batch_status(batch, tallies), get_platform_class(batch.platform).title
    assignment_cost = tallies[-1].listing.get_cost(1)
    return {
        "id": batch.pk,
        "platform": batch.platform,
        "title": title,
        "mode": batch.mode,
        "open": not batch.closed_at,
        "status": status,
        "status_label": status.capitalize().replace("platform", title),
        "unpaid": batch.is_unpaid,
        "uses_account": permissions.uses_account(batch),
        "currency": batch.currency,
        "reward": format_decimal(batch.reward),
        "tasks_each": batch.tasks_each,
        "minutes": batch.minutes,
        "budget": format_decimal(batch.budget),
        "committed": format_decimal(committed),
        "places": sum(tally.listing.assignment_count for tally in tallies),
        "vacant": sum(tally.vacant_count for tally in tallies),
        "submissions": dict(sum((tally.state_counts for tally in tallies), Counter[str]())),
        "listings": [tally.listing.remote_id for tally in tallies if tally.listing.remote_id],
        "link": get_start_url(batch),
        "problem": batch.sync_error or describe_budget_shortfall(batch, committed, assignment_cost),
        "held": batch.is_on_hold,
    }


def serialize_batches(study: Study) -> list[Record]:
    return list(map(serialize_batch, study.batches.defer("simulator_state").order_by("-pk")))


def serialize_estimate(estimate: Estimate) -> Record:
    batch = estimate.batch
    amounts = estimate.get_amounts().items()
    return {
        "places": estimate.order.assignment_count,
        "currency": batch.currency,
        "mode": batch.mode,
        **{name: None if amount is None else format_decimal(amount) for name, amount in amounts},
        "notes": estimate.get_notes(),
        "batch": serialize_batch(Batch.objects.get(pk=batch.pk)) if batch.pk else None,
    }


def get_quality_signals(submission: Submission, skip_count: int, repeat_count: int) -> list[str]:
    """`repeat_count` is the number of the study's submissions under the same worker id."""
    participant = submission.participant
    is_confirmed = submission.state in Submission.CONFIRMED_STATES
    status = participant.status if participant else Participant.Status.ACTIVE
    is_unfinished = participant and not participant.finished_at
    conditions = {
        "No work was saved under this worker's id": is_confirmed and not participant,
        "Handed in before the last task": is_confirmed and is_unfinished,
        "The receipt is missing or is someone else's": submission.has_invalid_receipt
        and participant,
        f"Skipped {skip_count} tasks": skip_count >= max(3, submission.batch.tasks_each / 4),
        f"{repeat_count} submissions have this id": repeat_count > 1,
        status.capitalize(): status != Participant.Status.ACTIVE,
    }
    return [signal for signal, applies in conditions.items() if applies]


def get_auto_approval_time(submission: Submission) -> datetime | None:
    """Return when the platform pays `submission` if nobody reviews it."""
    delay = get_platform_class(submission.batch.platform).auto_approval_delay
    if delay and submission.state == Submission.State.SUBMITTED and submission.batch.is_counted:
        return (submission.submitted_at or submission.arrived_at) + delay
    return None


def serialize_submissions(
    study: Study, submissions: Iterable[Submission], summary: analyzer.QualitySummary | None = None
) -> list[Record]:
    """The number of queries does not depend on the number of `submissions`."""
    quality_by_annotator = (summary or analyzer.get_quality_summary(study)).quality_by_annotator
    entries = ledger.get_entries(study).filter_active()
    paid = earnings.sum_by_submission(entries.filter(state=LedgerEntry.State.DONE), "amount")
    unsettled = defaultdict(list)
    for entry in entries.filter_open().order_by("pk"):
        unsettled[entry.submission_id].append(f"{entry.action}: {entry.state}")
    skips = Lease.objects.filter(participant__study=study, state=Lease.State.SKIPPED)
    skip_counts: Counter[int | None] = Counter(skips.values_list("participant", flat=True))
    current = queries.get_submissions(study).exclude(state__in=Submission.ABANDONED_STATES)
    worker_ids = current.exclude(worker=None).values_list("worker", flat=True)
    repeat_counts: Counter[int | None] = Counter(worker_ids)

    def serialize_submission(submission: Submission) -> Record:
        participant = submission.participant
        quality = quality_by_annotator.get(participant.annotator_id) if participant else None
        signals = get_quality_signals(
            submission, skip_counts[submission.participant_id], repeat_counts[submission.worker_id]
        )
        seconds = earnings.get_duration_seconds(submission)
        return {
            "id": submission.pk,
            "batch": submission.batch_id,
            "counts": submission.batch.is_counted,
            "worker": submission.remote_worker_id,
            "platform_id": submission.remote_id,
            "annotator": participant.annotator.pseudonym if participant else None,
            "state": submission.state,
            "finished": bool(participant and participant.finished_at),
            "answers": submission.answer_count,
            "minutes": seconds and round(seconds / 60, 1),
            "paid": None
            if submission.is_partially_approved
            else format_decimal(paid[submission.pk]),
            "auto_approval": get_auto_approval_time(submission),
            "unsettled": unsettled[submission.pk],
            "signals": [*signals, *(quality.signals if quality else [])],
        }

    return list(map(serialize_submission, submissions))


def serialize_entry(entry: LedgerEntry) -> Record:
    return {
        "id": entry.pk,
        "created": entry.created_at,
        "batch": entry.batch_id,
        "submission": entry.submission_id,
        "action": entry.action,
        "places": entry.assignment_count,
        "amount": format_decimal(entry.amount),
        "fee": format_decimal(entry.fee),
        "reason": entry.reason,
        "state": entry.state,
        "note": entry.note,
    }


def serialize_pay(study: Study) -> list[Record]:
    return TypeAdapter(list[earnings.PaySummary]).dump_python(earnings.summarize_pay(study))
