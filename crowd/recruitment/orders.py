"""Pricing and recording orders for assignments within a batch's budget."""

from bisect import bisect_right
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from annotation import lifecycle
from annotation.assignment import slots
from annotation.chat.availability import find_outage
from annotation.models import Event, Study
from core.actors import SYSTEM, Actor, get_account
from core.exceptions import ConflictError
from crowd import ledger
from crowd.models import Batch, LedgerEntry, Listing
from crowd.platforms.base import Platform
from crowd.recruitment import assignments


class Order(NamedTuple):
    assignment_count: int
    cost: int
    listing: Listing | None  # to extend; None for a new listing
    previous_count: int  # the batch's assignments when the order was priced


def count_affordable(limit: int, funds: int | None, get_cost: Callable[[int], int]) -> int:
    """Return the largest count up to `limit` that `funds` covers. None means unlimited funds."""
    if funds is None or get_cost(limit) <= funds:
        return limit
    return bisect_right(range(1, limit), funds, key=get_cost)


def count_ordered(batch: Batch) -> int:
    return sum(batch.listings.values_list("assignment_count", flat=True)) if batch.pk else 0


def price_order(platform: Platform, limit: int, funds: int | None) -> Order:
    """Price up to `limit` assignments within `funds`. May call the platform."""
    previous_count = count_ordered(platform.batch)
    if not limit:
        return Order(0, 0, None, previous_count)
    tally = assignments.tally_listings(platform.batch)[-1] if platform.batch.pk else None
    if tally and tally.listing.state != Listing.State.STOPPED:
        listing, payable_count = tally.listing, tally.payable_count

        def get_extra_cost(count: int) -> int:
            return listing.get_cost(payable_count + count) - listing.get_cost(payable_count)

        count = count_affordable(limit, funds, get_extra_cost)
        if platform.can_add_assignments(listing, count):
            return Order(count, get_extra_cost(count), listing, previous_count)
    count = count_affordable(limit, funds, platform.get_price)
    return Order(count, platform.get_price(count) if count else 0, None, previous_count)


def record_order(batch: Batch, order: Order, actor: Actor, opens_study: bool = False) -> None:
    """Requires the study lock."""
    count = order.assignment_count
    if listing := order.listing:
        listing.refresh_from_db()
        listing.update(assignment_count=listing.assignment_count + count)
    else:
        listing = batch.listings.create(
            assignment_count=count, quoted_assignment_count=count, quoted_cost=order.cost
        )
    ledger.record_entry(
        listing,
        LedgerEntry.Action.ADD_ASSIGNMENTS if order.listing else LedgerEntry.Action.OFFER,
        f"places:{listing.pk}:{listing.assignment_count}",
        assignment_count=count,
        amount=count * batch.reward,
        fee=max(0, order.cost - count * batch.reward),
        created_by=get_account(actor),
        opens_study=opens_study,
    )


def has_open_order(batch: Batch) -> bool:
    return batch.entries.filter_open().filter(action__in=LedgerEntry.ORDER_ACTIONS).exists()


def should_recruit(batch: Batch) -> bool:
    closed_at, state = Batch.objects.values_list("closed_at", "study__state").get(pk=batch.pk)
    return not closed_at and (state == Study.State.OPEN or not batch.is_counted)


def pause_study_on_outage(batch: Batch) -> None:
    """Stop recruiting while the study's tasks cannot be answered, since they would be paid for."""
    if not (batch.is_counted and should_recruit(batch)):
        return
    study = Study.objects.get(pk=batch.study_id)
    if reason := find_outage(study):
        with suppress(ConflictError):  # it was closed meanwhile
            lifecycle.apply_transition(study, "pause", reason=reason)


def is_order_needed(entry: LedgerEntry) -> bool:
    """A publication is sent while its study is still a draft or paused, and then opens it."""
    publication = LedgerEntry.objects.filter(pk=entry.pk, opens_study=True, batch__closed_at=None)
    return should_recruit(entry.batch) or publication.exists()


def order_missing_assignments(platform: Platform) -> None:
    batch = platform.batch
    if not (batch.is_counted and should_recruit(batch)) or has_open_order(batch):
        return
    funds = batch.budget - assignments.get_committed_amount(batch)
    missing_count = assignments.count_missing_assignments(batch.study, batch.tasks_each)
    order = price_order(platform, missing_count, funds)
    if not order.assignment_count:
        return
    with slots.lock_study(batch.study_id) as study:
        batch.refresh_from_db(fields=["budget"])
        is_affordable = assignments.get_committed_amount(batch) + order.cost <= batch.budget
        if is_affordable and is_order_current(study, batch, order):
            record_order(batch, order, SYSTEM)


def is_order_current(study: Study, batch: Batch, order: Order) -> bool:
    """Return False if a concurrent request has ordered since pricing. Requires the study lock."""
    if count_ordered(batch) != order.previous_count:
        return False
    missing_count = assignments.count_missing_assignments(study, batch.tasks_each)
    return not batch.is_counted or order.assignment_count <= missing_count


def record_offer(batch: Batch) -> None:
    """Update the study, once, when a counted batch is first on offer."""
    with slots.lock_study(batch.study_id) as study:
        if not Batch.objects.filter(pk=batch.pk, was_offered=False).update(was_offered=True):
            return
        is_first_batch = not study.events.filter(kind=Event.Kind.BATCH_PUBLISHED).exists()
        text = f"Offered to a crowd ({batch.platform}, batch {batch.pk})."
        study.events.create(kind=Event.Kind.BATCH_PUBLISHED, text=text)
        if not batch.keep_link:
            Study.objects.filter(pk=study.pk).update(is_link_open=False)
    if is_first_batch and not study.stopping_rule:
        slots.requeue_by_slot_number(study.pk)


def open_study(entry: LedgerEntry) -> None:
    """Call once the platform has accepted `entry`. The anonymous link closes first."""
    with slots.lock_study(entry.batch.study_id) as study:
        if not LedgerEntry.objects.filter(pk=entry.pk, opens_study=True).exists():
            return
        if Batch.objects.filter(pk=entry.batch_id, keep_link=False).exists():
            Study.objects.filter(pk=study.pk).update(is_link_open=False)
    if study.state in (Study.State.DRAFT, Study.State.PAUSED):
        lifecycle.apply_transition(study, "open")
