"""Estimating a publication: its batch, order and budget. Nothing here writes to the database."""

from dataclasses import dataclass
from operator import attrgetter

from annotation.chat.statistics import iterate_cost_notes
from annotation.models import Study
from core.exceptions import ConflictError, UserError
from crowd import money
from crowd.models import Batch
from crowd.platforms.base import Platform
from crowd.platforms.exceptions import PlatformError
from crowd.platforms.registry import get_platform
from crowd.recruitment import assignments, orders
from crowd.schemas import PlatformOptions, PublishOptions

Mode = Batch.Mode
get_batch_terms = attrgetter(
    "platform", "mode", "endpoint", "options", "reward", "currency", "tasks_each", "minutes"
)
MODE_NOTES = {
    Mode.DRAFT: "This makes an unpublished draft. Nothing is spent until it goes live.",
    Mode.SANDBOX: "This goes to the sandbox: nothing is spent, and nothing is counted.",
    Mode.ENDPOINT: "This goes to the endpoint that you configured, and its work counts.",
    Mode.REHEARSAL: "This is a rehearsal on a simulator: nothing is spent, and nothing is counted.",
}


@dataclass(frozen=True)
class Estimate:
    platform: Platform
    missing_count: int
    order: orders.Order
    budget: int
    balance: int | None

    @property
    def batch(self) -> Batch:
        return self.platform.batch

    @property
    def exceeds_balance(self) -> bool:
        return self.batch.is_counted and self.balance is not None and self.order.cost > self.balance

    def get_amounts(self) -> dict[str, int | None]:
        """Return cents by REST field name."""
        rewards = self.order.assignment_count * self.batch.reward
        return {
            "reward": self.batch.reward,
            "hourly_rate": self.batch.reward * 60 // self.batch.minutes,
            "rewards": rewards,
            "fees": self.order.cost - rewards,
            "total": self.order.cost,
            "budget": self.budget,
            "balance": self.balance,
        }

    def format_rows(self) -> list[tuple[str, str, str]]:
        """Return the name, label and formatted value of each row of the estimate's table."""
        size = f"{self.order.assignment_count:,}, of up to {self.batch.tasks_each:,} tasks each"
        return [("assignments", "Assignments", size)] + [
            (name, name.replace("_", " ").capitalize(), self.batch.format_amount(amount))
            for name, amount in self.get_amounts().items()
            if amount is not None
        ]

    def get_notes(self) -> list[str]:
        notes = [self.platform.notice, MODE_NOTES.get(Mode(self.batch.mode), "")]
        if not self.missing_count:
            notes.append("The study needs no more assignments, so there is nothing to buy.")
        elif self.order.assignment_count < self.missing_count:
            notes.append(
                f"The budget covers {self.order.assignment_count:,} of the "
                f"{self.missing_count:,} assignments that the study needs."
            )
        if self.batch.study.stopping_rule and self.batch.is_counted:
            notes.append(
                "The study is sequential: more assignments are bought as needed, up to the budget."
            )
        notes += iterate_cost_notes(self.batch.study)
        if self.exceeds_balance:
            notes.append("The balance does not cover the total.")
        return list(filter(None, notes))


def validate_hourly_rate(batch: Batch, is_unpaid: bool) -> None:
    min_rate = money.MIN_HOURLY_RATES.get(batch.currency)
    if is_unpaid:
        if batch.reward:
            raise UserError("An unpaid study's reward must be 0.")
    elif min_rate is None:
        raise UserError(f"No minimum hourly rate is defined for {batch.currency}.")
    elif (rate := batch.reward * 60 // batch.minutes) < min_rate:
        min_reward = money.ceil_divide(min_rate * batch.minutes, 60)
        raise UserError(
            f"That is {batch.format_amount(rate)} an hour, under Prolific's minimum of "
            f"{batch.format_amount(min_rate)}. Offer at least {batch.format_amount(min_reward)}."
        )


def find_matching_batch(batch: Batch) -> Batch | None:
    """Return the study's latest open batch with the same options as `batch`."""
    for candidate in batch.study.batches.filter(closed_at=None).order_by("-pk"):
        if get_batch_terms(candidate) == get_batch_terms(batch):
            return candidate
    return None


def build_batch(study: Study, options: PublishOptions) -> tuple[Batch, int | None]:
    """Return the matching open batch or an unsaved one, and the account's balance."""
    batch = Batch(
        study=study,
        platform=options.on,
        reward=money.to_cents(options.reward),
        tasks_each=options.tasks_each,
        minutes=options.minutes,
    )
    platform = get_platform(batch)
    for name, field in sorted(PlatformOptions.model_fields.items()):
        if name not in platform.option_names and getattr(options, name) != field.default:
            raise UserError(f"{name} does not apply to {options.on}.")
    try:
        batch.currency, balance = platform.configure_batch(options)
        validate_hourly_rate(batch, options.unpaid)
        balance = platform.get_balance() if balance is None else balance
    except PlatformError as error:
        raise UserError(f"{error} {platform.notice}".strip()) from None
    batch = find_matching_batch(batch) or batch
    batch.keep_link = options.keep_link
    return batch, balance


def build_estimate(study: Study, options: PublishOptions) -> Estimate:
    if options.live and options.rehearse:
        raise UserError("A rehearsal cannot be live.")
    study.check_not_simulated()
    if study.state == Study.State.CLOSED and not options.rehearse:
        raise ConflictError("The study is closed. Open it first.")
    batch, balance = build_batch(study, options)
    if batch.is_counted:
        missing_count = assignments.count_missing_assignments(study, batch.tasks_each)
    elif batch.pk:
        missing_count = 0
    else:
        missing_count = max(1, assignments.count_required_assignments(study, batch.tasks_each))
    committed = assignments.get_committed_amount(batch) if batch.pk else 0
    budget = None if options.budget is None else money.to_cents(options.budget)
    if budget is not None and budget < committed:
        raise UserError(f"budget must cover the {batch.format_amount(committed)} committed so far.")
    platform = get_platform(batch)
    funds = None if budget is None else budget - committed
    order = orders.price_order(platform, missing_count, funds)
    if missing_count and not order.assignment_count and not batch.pk:
        price = batch.format_amount(platform.get_price(1))
        raise UserError(f"The budget does not cover one assignment, which costs {price}.")
    if budget is None:
        budget = max(batch.budget or 0, committed + get_max_cost(platform, order))
    return Estimate(platform, missing_count, order, budget, balance)


def get_max_cost(platform: Platform, order: orders.Order) -> int:
    """Return the cost of `order`, or of all the waves of a sequential study."""
    batch = platform.batch
    if not (batch.study.stopping_rule and batch.is_counted and order.assignment_count):
        return order.cost
    count = assignments.count_missing_assignments(batch.study, batch.tasks_each, all_waves=True)
    return max(order.cost, platform.get_price(count))
