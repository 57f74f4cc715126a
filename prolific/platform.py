"""The adapter for Prolific."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.utils.crypto import salted_hmac
from django.utils.dateparse import parse_datetime
from django.utils.translation import gettext

from core.exceptions import UserError
from core.names import format_names
from crowd import money
from crowd.models import Batch, LedgerEntry, Listing, Submission
from crowd.platforms import base, exceptions, rehearsal
from crowd.platforms.exceptions import PermanentPlatformError, RetryablePlatformError
from crowd.schemas import PublishOptions
from prolific import workspaces
from prolific.client import NotFoundError, ProlificClient
from prolific.protocol import MIN_REJECTION_LENGTH, REJECTION_CATEGORIES, get_root_study_id

State = Submission.State
API_URL, SITE_URL = "https://api.prolific.com", "https://app.prolific.com"
URL_PARAMETERS = ("STUDY_ID", "SESSION_ID", "PROLIFIC_PID")  # in the order of `Arrival`'s fields
MAX_ALLOWED_MINUTES = 24 * 60 - 1
SUBMISSION_STATES = {
    "RESERVED": State.WORKING,
    "ACTIVE": State.WORKING,
    "AWAITING REVIEW": State.SUBMITTED,
    "APPROVED": State.APPROVED,
    "PARTIALLY APPROVED": State.APPROVED,
    "REJECTED": State.REJECTED,
    "RETURNED": State.RETURNED,
    "SCREENED OUT": State.RETURNED,
    "TIMED-OUT": State.TIMED_OUT,
}
REMOTE_STATES = {
    "ACTIVE": Listing.RemoteState.ACTIVE,
    "PAUSED": Listing.RemoteState.PAUSED,
    "AWAITING REVIEW": Listing.RemoteState.AWAITING_REVIEW,
    "COMPLETED": Listing.RemoteState.COMPLETED,
}
DRAFT_STATUSES = ("UNPUBLISHED", "SCHEDULED")


class ProlificPlatform(base.Platform):
    title = "Prolific"
    summary = "Recruits and pays for you. Needs an API token."
    option_names = ("filters", "workspace", "project")
    endpoint_variable = "SEGUE_PROLIFIC_ENDPOINT"
    is_bonus_idempotent = False
    auto_approval_delay = timedelta(days=21)
    approvable_states = (*Submission.UNDECIDED_STATES, State.TIMED_OUT)
    rejection_categories = REJECTION_CATEGORIES

    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        self.client = ProlificClient(batch)
        self.call_api = self.client.call_api

    def configure_batch(self, options: PublishOptions) -> base.Account:
        batch = self.batch
        batch.endpoint = self.get_endpoint_override().removesuffix("/api/v1") or API_URL
        batch.mode = Batch.Mode.LIVE if options.live else Batch.Mode.DRAFT
        if options.rehearse:
            batch.endpoint, batch.mode = rehearsal.ENDPOINT, Batch.Mode.REHEARSAL
        elif batch.endpoint == API_URL:
            base.require_public_url()
        workspace_id = workspaces.select_workspace(self.client, options)
        batch.options = {"filters": options.filters}
        if project_id := options.project or workspaces.get_first_project(self.client, workspace_id):
            batch.options["project"] = project_id
        path = f"workspaces/{workspace_id}/balance" if workspace_id else "users/me"
        funds = self.call_api("GET", path)
        return base.Account(funds.get("currency_code") or "USD", funds.get("available_balance"))

    def get_price(self, assignment_count: int) -> int:
        body = {"reward": self.batch.reward, "total_available_places": assignment_count}
        return math.ceil(self.call_api("POST", "study-cost-calculator", body)["total_cost"])

    def estimate_bonus_fee(self, listing: Listing, amount: int) -> int:
        """Use the rewards' fee rate, plus a cent for rounding. `prepare_bonus` corrects it."""
        quoted_rewards = listing.quoted_assignment_count * self.batch.reward
        return money.ceil_divide(amount * listing.quoted_cost, quoted_rewards) - amount + 1

    def get_completion_code(self) -> str:
        signature = salted_hmac("completion", self.batch.code, self.batch.secret, algorithm="sha1")
        return signature.hexdigest()[:8].upper()

    def find_listing(self, listing: Listing) -> str | None:
        for study in self.client.iter_results("studies"):
            if listing.reference in (study.get("internal_name") or ""):
                return study["id"]
        return None

    def create_listing(self, listing: Listing) -> str:
        batch = self.batch
        query = "&".join(f"{name}={{{{%{name}%}}}}" for name in URL_PARAMETERS)
        timeout_minutes = batch.assignment_timeout // timedelta(minutes=1)
        completion_code = {"code": self.get_completion_code(), "code_type": "COMPLETED"}
        study = {
            "name": base.get_listing_title(batch)[:255],
            "internal_name": f"{batch.study.name} (Segue {listing.reference})",
            "description": base.describe_listing(batch),
            "external_study_url": f"{batch.link}?{query}",
            "prolific_id_option": "url_parameters",
            "total_available_places": listing.assignment_count,
            "estimated_completion_time": batch.minutes,
            "maximum_allowed_time": min(timeout_minutes, MAX_ALLOWED_MINUTES),
            "reward": batch.reward,
            "completion_codes": [{**completion_code, "actions": [{"action": "MANUALLY_REVIEW"}]}],
        }
        return self.call_api("POST", "studies", study | batch.options)["id"]

    def fetch_study_status(self, listing: Listing) -> str:
        return self.call_api("GET", f"studies/{listing.remote_id}")["status"]

    def transition_study(self, listing: Listing, action: str) -> None:
        self.call_api("POST", f"studies/{listing.remote_id}/transition", {"action": action})

    def publish_listing(self, listing: Listing) -> None:
        if not self.is_published(listing):
            try:
                self.transition_study(listing, "PUBLISH")
            except PermanentPlatformError:
                if not self.is_published(listing):
                    raise

    def is_published(self, listing: Listing) -> bool:
        return self.fetch_study_status(listing) not in DRAFT_STATUSES

    def add_assignments(self, entry: LedgerEntry) -> None:
        """The request sets a total, so it is idempotent."""
        path, total = f"studies/{entry.listing.remote_id}", entry.listing.assignment_count
        if self.call_api("GET", path)["total_available_places"] < total:
            self.call_api("PATCH", path, {"total_available_places": total})
        self.set_listing_state(entry.listing, Listing.State.OPEN)

    def set_listing_state(self, listing: Listing, state: str) -> None:
        try:
            status = self.fetch_study_status(listing)
        except NotFoundError:
            return
        if status not in (*DRAFT_STATUSES, *REMOTE_STATES):
            raise RetryablePlatformError(f"Prolific is still processing the study ({status}).")
        match state, status:
            case Listing.State.STOPPED, "UNPUBLISHED":
                self.call_api("DELETE", f"studies/{listing.remote_id}")
            case Listing.State.STOPPED, "ACTIVE" | "PAUSED":
                self.transition_study(listing, "STOP")
            case Listing.State.PAUSED, "ACTIVE":
                self.transition_study(listing, "PAUSE")
            case Listing.State.OPEN, "PAUSED" if listing.state == Listing.State.PAUSED:
                self.transition_study(listing, "START")

    def get_remote_state(self, listing: Listing) -> str:
        try:
            return REMOTE_STATES.get(self.fetch_study_status(listing), "")
        except NotFoundError:
            return Listing.RemoteState.DELETED

    def reopen_listing(self, listing: Listing) -> bool:
        """Prolific's documents disagree on whether START is valid in AWAITING REVIEW."""
        try:
            self.transition_study(listing, "START")
        except PermanentPlatformError:
            return self.fetch_study_status(listing) not in ("AWAITING REVIEW", "COMPLETED")
        return True

    def list_submissions(self, listing: Listing) -> Iterator[base.SubmissionReport]:
        query = {"study": listing.remote_id, "ordering": "started_at"}
        for row in self.client.iter_results("submissions", **query):
            yield base.SubmissionReport(
                row["id"],
                row["participant_id"],
                SUBMISSION_STATES.get(row["status"]),
                parse_datetime(row.get("started_at") or ""),
                parse_datetime(row.get("completed_at") or ""),
                is_partially_approved=row["status"] == "PARTIALLY APPROVED",
            )

    def validate_message(self, action: str, reason: str, category: str) -> None:
        if action == LedgerEntry.Action.REJECT and len(reason) < MIN_REJECTION_LENGTH:
            raise UserError(
                f"Prolific needs a reason of {MIN_REJECTION_LENGTH} characters or more. This has "
                f"{len(reason)}."
            )
        if category not in ("", *REJECTION_CATEGORIES):
            raise UserError(f"Prolific's categories are: {format_names(REJECTION_CATEGORIES)}.")

    def get_participant_id(self, detail: dict[str, Any]) -> str | None:
        """`participant` is optional in a submission's detail, but every list row has the id."""
        if participant_id := detail.get("participant"):
            return participant_id
        rows = self.client.iter_results("submissions", study=get_root_study_id(detail))
        return next((row["participant_id"] for row in rows if row["id"] == detail["id"]), None)

    def fetch_submission(self, submission: Submission) -> dict[str, Any]:
        """Return the submission's detail, after checking that it is this worker's."""
        detail = self.call_api("GET", f"submissions/{submission.remote_id}")
        if self.get_participant_id(detail) != submission.remote_worker_id:
            raise PermanentPlatformError("Prolific has this submission under another participant.")
        return detail

    def send_decision(self, submission: Submission, target_state: str, **body: str) -> None:
        """Prolific may answer 200 and do nothing, so the status is read back afterwards."""
        if SUBMISSION_STATES.get(self.fetch_submission(submission)["status"]) == target_state:
            return
        refusal = None
        try:
            self.call_api("POST", f"submissions/{submission.remote_id}/transition", body)
        except PermanentPlatformError as error:
            refusal = error
        status = self.fetch_submission(submission)["status"]
        if (state := SUBMISSION_STATES.get(status)) == target_state:
            return
        if state in (None, State.WORKING) or (state == State.SUBMITTED and not refusal):
            raise RetryablePlatformError(f"The submission is still {status}.")
        raise PermanentPlatformError(f"The submission is {status}. {refusal or ''}".strip())

    def approve_submission(self, submission: Submission) -> None:
        self.send_decision(submission, State.APPROVED, action="APPROVE")

    def reject_submission(self, submission: Submission, reason: str, category: str) -> None:
        body = {"action": "REJECT", "message": reason, "rejection_category": category or "OTHER"}
        self.send_decision(submission, State.REJECTED, **body)

    def request_return(self, submission: Submission, reason: str) -> None:
        if not self.fetch_submission(submission).get("return_requested"):
            path = f"submissions/{submission.remote_id}/request-return"
            self.call_api("POST", path, {"request_return_reasons": [reason]})

    def prepare_bonus(self, submission: Submission, entry: LedgerEntry) -> tuple[str, int]:
        """`csv_bonuses` is in pounds or dollars, unlike every other amount in the API."""
        self.fetch_submission(submission)
        csv_line = f"{submission.remote_id},{money.format_decimal(entry.amount)}"
        body = {"study_id": entry.listing.remote_id, "csv_bonuses": csv_line}
        payment = self.call_api("POST", "submissions/bonus-payments", body)
        amount, total = payment.get("amount"), payment.get("total_amount")
        if amount not in (None, entry.amount):
            raise PermanentPlatformError(f"Prolific read {entry.amount} cents as {amount}.")
        if total is None:
            return payment["id"], entry.fee
        fee = math.ceil(total) - entry.amount
        # Without `amount`, only the total can reveal a misread unit.
        if amount is None and not 0 <= fee <= entry.amount + 1:
            raise PermanentPlatformError(
                f"Prolific's total_amount of {total} cents does not fit a bonus of {entry.amount}."
            )
        return payment["id"], fee

    def pay_bonus(self, submission: Submission, entry: LedgerEntry, payment_id: str) -> None:
        self.call_api("POST", f"bulk-bonus-payments/{payment_id}/pay")

    def get_bonus_total(self, submission: Submission) -> int:
        return sum(self.fetch_submission(submission).get("bonus_payments") or [])

    def has_bonus(self, submission: Submission, entry: LedgerEntry) -> bool:
        """Payments carry no reference, so every other bonus of this amount must be listed too."""
        bonuses = submission.entries.filter(action=LedgerEntry.Action.BONUS, amount=entry.amount)
        sent = bonuses.filter(state__in=[LedgerEntry.State.DONE, LedgerEntry.State.UNKNOWN])
        other_count = sent.exclude(pk=entry.pk).count()
        amounts = self.fetch_submission(submission).get("bonus_payments") or []
        return amounts.count(entry.amount) > other_count

    def parse_arrival(self, query: Mapping[str, str]) -> base.Arrival | None:
        arrival = base.Arrival(*(query.get(name, "") for name in URL_PARAMETERS))
        if not all(value.isascii() and value.isalnum() for value in arrival):
            raise UserError(gettext("Please open this study from Prolific."))
        return arrival

    def find_submission(self, arrival: base.Arrival) -> dict[str, Any] | None:
        """Return the submission that `arrival` names, if it is in the study that it names."""
        with suppress(PermanentPlatformError):
            detail = self.call_api("GET", f"submissions/{arrival.submission_id}")
            if arrival.listing_id in (detail["study_id"], get_root_study_id(detail)):
                return detail
        return None

    def get_listing_id(self, arrival: base.Arrival) -> str:
        """A quota study has child studies, and STUDY_ID may name one of those."""
        if not self.batch.listings.filter(remote_id=arrival.listing_id).exists():
            with suppress(*exceptions.TRANSIENT_ERRORS):
                if detail := self.find_submission(arrival):
                    return get_root_study_id(detail)
        return arrival.listing_id

    def verify_arrival(self, arrival: base.Arrival) -> None:
        detail = self.find_submission(arrival)
        if not detail or self.get_participant_id(detail) != arrival.worker_id:
            raise PermanentPlatformError(
                gettext(
                    "Prolific does not know this submission. "
                    "Please open the study from Prolific again."
                )
            )
        if SUBMISSION_STATES.get(status := detail["status"]) not in (None, State.WORKING):
            message = gettext(
                "This submission is {status} on Prolific, so there is nothing more to do."
            )
            raise PermanentPlatformError(message.format(status=status.lower()))

    def get_worker_site_url(self) -> str:
        if self.batch.is_rehearsal:
            return rehearsal.get_site_url(self.batch)
        return SITE_URL if self.batch.endpoint == API_URL else self.batch.endpoint

    def build_completion(self, submission: Submission) -> dict[str, Any]:
        site_url, code = self.get_worker_site_url(), self.get_completion_code()
        return {"link": f"{site_url}/submissions/complete?cc={code}"}
