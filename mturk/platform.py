"""The adapter for Amazon Mechanical Turk's API, as it was until the service closed."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit
from xml.sax.saxutils import escape

from defusedxml import DefusedXmlException, ElementTree
from django.utils import timezone

from core.exceptions import UserError
from crowd import money
from crowd.models import Batch, LedgerEntry, Listing, Submission
from crowd.platforms import base, exceptions, rehearsal
from crowd.schemas import PublishOptions
from mturk import fees, qualifications
from mturk.client import MTurkClient, MTurkRequestError

PRODUCTION_ENDPOINT = "https://mturk-requester.us-east-1.amazonaws.com"
SANDBOX_ENDPOINT = "https://mturk-requester-sandbox.us-east-1.amazonaws.com"
WORKER_SITE_URLS = {
    PRODUCTION_ENDPOINT: "https://www.mturk.com",
    SANDBOX_ENDPOINT: "https://workersandbox.mturk.com",
}
SCHEMA_URL = "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas"
QUESTION_NAMESPACE = f"{SCHEMA_URL}/2006-07-14/ExternalQuestion.xsd"
PREVIEW_ASSIGNMENT_ID = "ASSIGNMENT_ID_NOT_AVAILABLE"
HIT_LIFETIME = timedelta(days=30)


class MTurkPlatform(base.Platform):
    title = "MTurk"
    summary = "Closed on 2026-09-30. Tested only against a local simulator."
    notice = (
        "Amazon closed MTurk on 2026-09-30, and this adapter is tested only against a local "
        "simulator. Prolific is the live route."
    )
    option_names = ("qualifications",)
    endpoint_variable = "SEGUE_MTURK_ENDPOINT"
    uses_iframe = True
    rejection_consumes_assignment = True
    auto_approval_delay: timedelta = timedelta(days=7)
    approvable_states = (*Submission.UNDECIDED_STATES, Submission.State.REJECTED)

    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        self.client = MTurkClient(batch)

    def configure_batch(self, options: PublishOptions) -> base.Account:
        batch = self.batch
        default_endpoint = PRODUCTION_ENDPOINT if options.live else SANDBOX_ENDPOINT
        batch.endpoint = self.get_endpoint_override() or default_endpoint
        host = urlsplit(batch.endpoint).hostname or ""
        if options.rehearse:
            batch.endpoint, batch.mode = rehearsal.ENDPOINT, Batch.Mode.REHEARSAL
        elif not host.endswith((".amazonaws.com", ".api.aws")):
            batch.mode = Batch.Mode.ENDPOINT
        elif "sandbox" in host or options.live:
            batch.mode = Batch.Mode.SANDBOX if "sandbox" in host else Batch.Mode.LIVE
            base.require_public_url()
        else:
            raise exceptions.PermanentPlatformError(
                f"{self.endpoint_variable} is the real MTurk, which only a live batch may use."
            )
        requirements = options.qualifications
        if requirements == "otters":
            is_sandbox = batch.mode == Batch.Mode.SANDBOX
            requirements = qualifications.build_otters_requirements(is_sandbox)
        batch.options = {"qualifications": requirements}
        return base.Account("USD")

    def get_balance(self) -> int | None:
        return money.to_cents(self.client.call_api("get_account_balance")["AvailableBalance"])

    def get_price(self, assignment_count: int) -> int:
        requires_masters = qualifications.requires_masters(self.batch.options["qualifications"])
        fee = fees.get_fee(self.batch.reward, assignment_count, requires_masters)
        return assignment_count * (self.batch.reward + fee)

    def estimate_bonus_fee(self, listing: Listing, amount: int) -> int:
        return fees.get_fee(amount)

    def find_listing(self, listing: Listing) -> str | None:
        for hit in self.client.iter_results("list_hits", "HITs"):
            if hit.get("RequesterAnnotation") == listing.reference:
                return hit["HITId"]
        return None

    def create_listing(self, listing: Listing) -> str:
        batch = self.batch
        question = (
            f'<ExternalQuestion xmlns="{QUESTION_NAMESPACE}">'
            f"<ExternalURL>{escape(batch.link)}</ExternalURL>"
            "<FrameHeight>0</FrameHeight></ExternalQuestion>"
        )
        try:
            return self.client.call_api(
                "create_hit",
                Title=base.get_listing_title(batch)[:128],
                Description=base.describe_listing(batch),
                Keywords="dialogue, conversation, language, research",
                Question=question,
                Reward=money.format_decimal(batch.reward),
                MaxAssignments=listing.assignment_count,
                LifetimeInSeconds=int(HIT_LIFETIME.total_seconds()),
                AssignmentDurationInSeconds=int(batch.assignment_timeout.total_seconds()),
                AutoApprovalDelayInSeconds=int(self.auto_approval_delay.total_seconds()),
                QualificationRequirements=batch.options["qualifications"],
                RequesterAnnotation=listing.reference,
                UniqueRequestToken=listing.reference,
            )["HIT"]["HITId"]
        except MTurkRequestError as error:
            if not error.is_duplicate:
                raise
            quoted_id = re.search(r'"([A-Z0-9]+)"', str(error))
            if hit_id := self.find_listing(listing) or (quoted_id and quoted_id[1]):
                return hit_id
            raise exceptions.UnknownOutcomeError("MTurk does not list the HIT yet.") from None

    def can_add_assignments(self, listing: Listing, count: int) -> bool:
        """A HIT that was created below the surcharge threshold cannot reach it."""
        is_surcharged = listing.quoted_assignment_count >= fees.SURCHARGE_THRESHOLD
        return is_surcharged or listing.assignment_count + count < fees.SURCHARGE_THRESHOLD

    def add_assignments(self, entry: LedgerEntry) -> None:
        if entry.outcome_unknown:
            hit = self.client.call_api("get_hit", HITId=entry.listing.remote_id)["HIT"]
            if hit["MaxAssignments"] >= entry.listing.assignment_count:
                return
        self.client.call_idempotently(
            "create_additional_assignments_for_hit",
            HITId=entry.listing.remote_id,
            NumberOfAdditionalAssignments=entry.assignment_count,
            UniqueRequestToken=entry.token,
        )

    def set_listing_state(self, listing: Listing, state: str) -> None:
        """A HIT is expired and never deleted, since its workers could then get no bonus."""
        # MTurk ignores an expiry time that it has received before, so each call sends a new one.
        offset = HIT_LIFETIME if state == Listing.State.OPEN else -timedelta(days=1)
        self.client.call_idempotently(
            "update_expiration_for_hit", HITId=listing.remote_id, ExpireAt=timezone.now() + offset
        )

    def list_submissions(self, listing: Listing) -> Iterator[base.SubmissionReport]:
        try:
            for assignment in self.client.iter_results(
                "list_assignments_for_hit", "Assignments", HITId=listing.remote_id
            ):
                state = assignment["AssignmentStatus"].lower()
                yield base.SubmissionReport(
                    assignment["AssignmentId"],
                    assignment["WorkerId"],
                    state if state in Submission.State else None,
                    assignment.get("AcceptTime"),
                    assignment.get("SubmitTime"),
                    extract_receipt(assignment.get("Answer", "")),
                )
        except MTurkRequestError as error:
            if error.code != "hitdoesnotexist":  # MTurk disposes of old HITs automatically
                raise

    def validate_message(self, action: str, reason: str, category: str) -> None:
        if action == LedgerEntry.Action.REQUEST_RETURN:
            raise UserError("MTurk cannot return submitted work. Approve or reject it.")

    def fetch_status(self, submission: Submission) -> str:
        """An assignment id may have passed to another worker, who must not get this one's pay."""
        response = self.client.call_api("get_assignment", AssignmentId=submission.remote_id)
        if response["Assignment"]["WorkerId"] != submission.remote_worker_id:
            raise exceptions.PermanentPlatformError("The assignment belongs to another worker.")
        return response["Assignment"]["AssignmentStatus"]

    def send_decision(
        self, submission: Submission, target_status: str, operation: str, **parameters: Any
    ) -> None:
        if (status := self.fetch_status(submission)) == target_status:
            return
        if status == "Rejected":
            parameters["OverrideRejection"] = True
        try:
            self.client.call_api(operation, AssignmentId=submission.remote_id, **parameters)
        except MTurkRequestError:
            if self.fetch_status(submission) != target_status:
                raise

    def approve_submission(self, submission: Submission) -> None:
        self.send_decision(submission, "Approved", "approve_assignment")

    def reject_submission(self, submission: Submission, reason: str, category: str) -> None:
        self.send_decision(submission, "Rejected", "reject_assignment", RequesterFeedback=reason)

    def block_worker(self, submission: Submission, reason: str) -> None:
        worker_id = submission.remote_worker_id
        self.client.call_api("create_worker_block", WorkerId=worker_id, Reason=reason)

    def pay_bonus(self, submission: Submission, entry: LedgerEntry, payment_id: str) -> None:
        try:
            self.client.call_idempotently(
                "send_bonus",
                WorkerId=submission.remote_worker_id,
                AssignmentId=submission.remote_id,
                BonusAmount=money.format_decimal(entry.amount),
                # A request token expires after a day, and a listed bonus has only its reason.
                Reason=f"{entry.reason} (ref. {entry.token})",
                UniqueRequestToken=entry.token,
            )
        except MTurkRequestError as error:
            is_abandoned = submission.state in Submission.ABANDONED_STATES
            if error.code != "assignmentdoesnotexist" or is_abandoned:
                raise
            raise exceptions.RetryablePlatformError("MTurk has no such assignment yet.") from None

    def list_bonuses(self, submission: Submission) -> Iterator[Any]:
        parameters = {"AssignmentId": submission.remote_id}
        return self.client.iter_results("list_bonus_payments", "BonusPayments", **parameters)

    def get_bonus_total(self, submission: Submission) -> int:
        return sum(money.to_cents(bonus["BonusAmount"]) for bonus in self.list_bonuses(submission))

    def has_bonus(self, submission: Submission, entry: LedgerEntry) -> bool:
        reasons = (bonus.get("Reason", "") for bonus in self.list_bonuses(submission))
        return any(entry.token in reason for reason in reasons)

    def parse_arrival(self, query: Mapping[str, str]) -> base.Arrival | None:
        assignment_id = query.get("assignmentId", PREVIEW_ASSIGNMENT_ID)
        if assignment_id == PREVIEW_ASSIGNMENT_ID:
            return None
        return base.Arrival(query.get("hitId", ""), assignment_id, query.get("workerId", ""))

    def get_worker_site_url(self) -> str:
        """Never use the `turkSubmitTo` query parameter, which anyone can edit."""
        if self.batch.is_rehearsal:
            return rehearsal.get_site_url(self.batch)
        return WORKER_SITE_URLS.get(self.batch.endpoint, self.batch.endpoint)

    def build_completion(self, submission: Submission) -> dict[str, Any]:
        fields = {"assignmentId": submission.remote_id, "receipt": base.sign_receipt(submission)}
        return {"action": f"{self.get_worker_site_url()}/mturk/externalSubmit", "fields": fields}


def extract_receipt(answer_xml: str) -> str:
    with suppress(ElementTree.ParseError, DefusedXmlException):
        for field in ElementTree.fromstring(answer_xml):
            if field.findtext("{*}QuestionIdentifier") == "receipt":
                return field.findtext("{*}FreeText") or ""
    return ""
