"""The interface to a crowd platform. The defaults suit a platform without an API."""

import ipaddress
import os
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from django.conf import settings
from django.core.signing import Signer
from django.utils.translation import ngettext

from annotation.localization import localize_config
from crowd.models import Batch, LedgerEntry, Listing, Submission
from crowd.platforms.exceptions import PermanentPlatformError
from crowd.schemas import PublishOptions

API_TIMEOUT_SECONDS = 20


class Account(NamedTuple):
    currency: str
    balance: int | None = None


class Arrival(NamedTuple):
    """The unverified ids in a worker's URL."""

    listing_id: str
    submission_id: str
    worker_id: str


class SubmissionReport(NamedTuple):
    """A submission as the platform reports it."""

    submission_id: str
    worker_id: str
    state: str | None  # None if no `Submission.State` matches
    started_at: datetime | None = None
    submitted_at: datetime | None = None
    receipt: str | None = None  # None if the platform carries no receipts
    is_partially_approved: bool = False

    @property
    def duration_seconds(self) -> float | None:
        start, end = self.started_at, self.submitted_at
        return (end - start).total_seconds() if start and end and end > start else None


class Platform:
    """Every mutating method is idempotent, except `pay_bonus` if `is_bonus_idempotent` is false."""

    title: str
    summary: str
    notice = ""
    option_names: tuple[str, ...]  # the fields of `PlatformOptions` that it accepts
    endpoint_variable = ""
    uses_iframe = False  # workers see the study inside the platform's page
    has_submission_api = True
    has_account = True  # the installation's credentials pay for its batches
    auto_approval_delay: timedelta | None = None
    approvable_states: tuple[str, ...] = Submission.UNDECIDED_STATES
    rejection_consumes_assignment = False
    is_bonus_idempotent = True
    rejection_categories: tuple[str, ...] = ()

    def __init__(self, batch: Batch) -> None:
        self.batch = batch

    def configure_batch(self, options: PublishOptions) -> Account:
        """Set the unsaved batch's `mode`, `endpoint` and `options`."""
        raise NotImplementedError

    def get_balance(self) -> int | None:
        """Return the balance, if `configure_batch` does not."""
        return None

    def get_price(self, assignment_count: int) -> int:
        """Return rewards plus fees for a new listing."""
        return assignment_count * self.batch.reward

    def estimate_bonus_fee(self, listing: Listing, amount: int) -> int:
        return 0

    def find_listing(self, listing: Listing) -> str | None:
        """Return the remote id of a listing whose creation has an unknown outcome."""
        return None

    def create_listing(self, listing: Listing) -> str:
        """Return the new listing's remote id."""
        return listing.reference

    def publish_listing(self, listing: Listing) -> None:
        """Publish a listing that `create_listing` left as a draft."""

    def is_published(self, listing: Listing) -> bool:
        return True

    def can_add_assignments(self, listing: Listing, count: int) -> bool:
        return True

    def add_assignments(self, entry: LedgerEntry) -> None:
        """Raise the remote total to `entry.listing.assignment_count`."""

    def set_listing_state(self, listing: Listing, state: str) -> None:
        """Open, pause or stop `listing`."""

    def get_remote_state(self, listing: Listing) -> str:
        """Return a `Listing.RemoteState`, or "" if the platform reports none of them."""
        return ""

    def reopen_listing(self, listing: Listing) -> bool:
        """Resume recruiting for a listing that ended when full. Return False if refused."""
        return False

    def list_submissions(self, listing: Listing) -> Iterator[SubmissionReport]:
        yield from ()

    def validate_message(self, action: str, reason: str, category: str) -> None:
        """Raise `UserError` for a message that the platform would refuse when it is sent."""

    def approve_submission(self, submission: Submission) -> None:
        pass

    def reject_submission(self, submission: Submission, reason: str, category: str) -> None:
        pass

    def request_return(self, submission: Submission, reason: str) -> None:
        pass

    def block_worker(self, submission: Submission, reason: str) -> None:
        pass

    def prepare_bonus(self, submission: Submission, entry: LedgerEntry) -> tuple[str, int]:
        """Return the `payment_id` for `pay_bonus`, and the fee. Pays nothing."""
        return "", entry.fee

    def pay_bonus(self, submission: Submission, entry: LedgerEntry, payment_id: str) -> None:
        pass

    def get_bonus_total(self, submission: Submission) -> int:
        """Return the cents that the platform lists as paid in bonuses."""
        return 0

    def has_bonus(self, submission: Submission, entry: LedgerEntry) -> bool:
        """Return whether the platform lists a payment that matches `entry`."""
        return False

    def parse_arrival(self, query: Mapping[str, str]) -> Arrival | None:
        """Return None for a preview."""
        raise NotImplementedError

    def get_listing_id(self, arrival: Arrival) -> str:
        """Return the `remote_id` of the listing that `arrival` belongs to."""
        return arrival.listing_id

    def verify_arrival(self, arrival: Arrival) -> None:
        """Raise `PermanentPlatformError` if the platform contradicts `arrival`."""

    def build_completion(self, submission: Submission) -> dict[str, Any]:
        """Return a `code`, a `link`, or a form's `action` and `fields`."""
        raise NotImplementedError

    def get_worker_site_url(self) -> str:
        return ""

    def get_endpoint_override(self) -> str:
        """Return the URL in the environment variable `endpoint_variable`, or ""."""
        url = os.environ.get(self.endpoint_variable, "").strip().rstrip("/")
        parts = urlsplit(url)
        if url and (parts.scheme not in ("http", "https") or "@" in parts.netloc or parts.query):
            raise PermanentPlatformError(
                f"{self.endpoint_variable} must be an http or https URL without a user or query."
            )
        return url


def require_public_url() -> None:
    parts = urlsplit(settings.SEGUE_PUBLIC_URL)
    if parts.scheme != "https" or is_local_host(parts.hostname or ""):
        raise PermanentPlatformError(
            f"Workers cannot use {settings.SEGUE_PUBLIC_URL}. Set SEGUE_PUBLIC_URL to a "
            "public https address, or rehearse."
        )


def is_local_host(host: str) -> bool:
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return host == "localhost"


def sign_receipt(submission: Submission) -> str:
    return Signer(key=submission.batch.secret, salt="receipt").sign(str(submission.pk))


def get_listing_title(batch: Batch) -> str:
    return localize_config(batch.study.config).title


def describe_listing(batch: Batch) -> str:
    """Return the description that workers read. It names neither the study nor its systems."""
    with batch.study.config.use_language():
        tasks = ngettext(
            "Read a short dialogue and do a small task about it.",
            "Read short dialogues and do up to {count} small tasks about them.",
            batch.tasks_each,
        )
        duration = ngettext(
            "It takes about a minute.", "It takes about {count} minutes.", batch.minutes
        )
    return f"{tasks.format(count=batch.tasks_each)} {duration.format(count=batch.minutes)}"
