"""The use cases that estimate and publish a study on a crowd platform."""

from django.utils import timezone

from annotation.assignment import slots
from annotation.chat.availability import check_calls_cover
from annotation.models import Study
from core.actors import SYSTEM, Actor
from core.exceptions import ConflictError, UserError
from core.models import Role
from core.permissions import require_role
from crowd import ledger, permissions
from crowd.models import Batch, LedgerEntry
from crowd.outcomes import Outcome, Status
from crowd.platforms.registry import get_platform, get_platform_class
from crowd.recruitment import orders
from crowd.recruitment.estimates import Estimate, build_estimate, find_matching_batch
from crowd.schemas import PublishOptions
from crowd.sync import dispatch, polling


def authorize_publication(study: Study, options: PublishOptions, actor: Actor) -> None:
    """A draft can be published on the platform's site, and an estimate shows the balance."""
    require_role(actor, study, Role.OWNER)
    if get_platform_class(options.on).has_account and not options.rehearse:
        permissions.require_spending_permission(actor)


def estimate_publication(study: Study, options: PublishOptions, actor: Actor) -> Estimate:
    authorize_publication(study, options, actor)
    return build_estimate(study, options)


def publish_study(
    study: Study, options: PublishOptions, actor: Actor, agreed_total: int | None = None
) -> Estimate:
    """Order the missing assignments. If there are none, the result's batch may be unsaved.

    The study opens only when the platform accepts the order. See `get_outcome` for the result.
    """
    authorize_publication(study, options, actor)
    for batch in study.batches.filter(closed_at=None):
        polling.refresh_batch(batch)
    estimate = build_estimate(study, options)
    batch, order = estimate.batch, estimate.order
    if order.assignment_count and agreed_total not in (None, order.cost):
        raise ConflictError("The total has changed since you saw it. Please check it again.")
    if estimate.exceeds_balance:
        balance, cost = map(batch.format_amount, (estimate.balance or 0, order.cost))
        raise UserError(f"The balance of {balance} does not cover {cost}.")
    if batch.mode != Batch.Mode.REHEARSAL:
        check_calls_cover(study, order.assignment_count * batch.tasks_each)
    if not (order.assignment_count or batch.pk):
        return estimate
    previous_values = Batch.objects.filter(pk=batch.pk).values("budget", "keep_link").first()
    save_estimate(estimate, actor)
    try:
        send_orders(batch)
    except UserError:
        if previous_values and not orders.has_open_order(batch):
            batch.update(**previous_values)
        raise
    finally:
        study.refresh_from_db()
    if batch.is_counted and not orders.has_open_order(batch):
        drafts = study.batches.filter(mode=Batch.Mode.DRAFT, platform=batch.platform)
        for draft in drafts.filter(closed_at=None):
            polling.stop_batch(draft)
    return estimate


def save_estimate(estimate: Estimate, actor: Actor) -> None:
    """Store the batch and its order, unless a concurrent request has ordered the same."""
    batch, order = estimate.batch, estimate.order
    with slots.lock_study(batch.study_id) as study:
        study.check_not_rebuilding()
        is_duplicate = not batch.pk and find_matching_batch(batch)
        if is_duplicate or not orders.is_order_current(study, batch, order):
            raise ConflictError(
                "Another request has just ordered these assignments. Nothing more was bought."
            )
        batch.budget, batch.next_sync_at = estimate.budget, timezone.now()
        batch.save(update_fields=["budget", "keep_link", "next_sync_at"] if batch.pk else None)
        batch.listings.update(is_state_stale=True)
        if order.assignment_count:
            orders.record_order(batch, order, actor, opens_study=batch.is_counted)


def send_orders(batch: Batch) -> None:
    entries = batch.entries.filter(action__in=LedgerEntry.ORDER_ACTIONS)
    for entry in entries.filter(state__in=LedgerEntry.BLOCKED_STATES):
        ledger.resolve_entry(entry, "retry", SYSTEM)
    # Orders are idempotent, so an interrupted one need not wait for its attempt to time out.
    entries.filter(state=LedgerEntry.State.WAITING).update(next_attempt_at=timezone.now())
    dispatch.send_all_entries(get_platform(batch))
    if failed_entry := entries.filter(state=LedgerEntry.State.FAILED).first():
        ledger.resolve_entry(failed_entry, "drop", SYSTEM)
        if not orders.count_ordered(batch):
            polling.stop_batch(batch)
        raise UserError(f"{failed_entry.note} Nothing was bought.")
    polling.push_state(batch)


def get_outcome(estimate: Estimate) -> Outcome:
    """Describe what the platform has accepted of a `publish_study` result."""
    batch, count = estimate.batch, estimate.order.assignment_count
    entries = LedgerEntry.objects.filter(batch=batch.pk or 0, action__in=LedgerEntry.ORDER_ACTIONS)
    if entry := entries.filter_open().first():
        if entry.state in LedgerEntry.BLOCKED_STATES:
            return Outcome(f"The order may not have gone through. {entry.note}", Status.FAILED)
        cause = entry.note or batch.sync_error
        return Outcome(f"Not published yet; retrying. {cause}".strip(), Status.RETRYING)
    if not count:
        return Outcome("Nothing more was ordered.")
    if entries.latest("pk").state == LedgerEntry.State.DROPPED:
        return Outcome("Not published: the study was paused or closed meanwhile.", Status.FAILED)
    if batch.is_draft:
        return Outcome(f"Assignments in the unpublished draft: {count:,}.")
    return Outcome(f"Assignments ordered: {count:,}.")
