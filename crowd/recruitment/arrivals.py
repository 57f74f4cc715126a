"""Admitting a crowd worker, whose ids only the platform can later confirm."""

from contextlib import suppress
from datetime import timedelta

from django.utils import timezone
from django.utils.translation import gettext, gettext_noop

from annotation.assignment import slots
from annotation.models import Annotator, Participant, Study
from annotation.participants import joining
from core.exceptions import ConflictError, UserError
from crowd import identity, submissions
from crowd.models import Batch, Listing, Submission, Worker
from crowd.platforms.base import Arrival, Platform
from crowd.platforms.exceptions import TRANSIENT_ERRORS
from crowd.recruitment import link_arrivals, listings

State = Submission.State
MAX_ID_LENGTH = 64
ACTIVE_POLL_INTERVAL = timedelta(seconds=8)  # while workers are arriving or working
NO_WORK_MESSAGE = gettext_noop(
    "There is no more work for you in this study. Please return the assignment."
)


def get_listing(platform: Platform, arrival: Arrival) -> Listing:
    if not all(0 < len(value) <= MAX_ID_LENGTH and value.isprintable() for value in arrival):
        raise UserError(
            gettext("This address is incomplete. Please open the study from the platform again.")
        )
    listing_id = platform.get_listing_id(arrival)
    if listing := platform.batch.listings.filter(remote_id=listing_id).first():
        return listing
    raise UserError(
        gettext("This assignment is not known here. If it is new, please reload in a minute.")
    )


def admit_worker(
    platform: Platform, arrival: Arrival, join_request: joining.JoinRequest
) -> tuple[Participant, str]:
    """Return the participant and a new token.

    A platform has already assigned the work, so a full, paused or closed study admits them too.
    """
    batch = platform.batch
    listing = get_listing(platform, arrival)
    with suppress(*TRANSIENT_ERRORS):  # the answers stay pending until confirmed in any case
        platform.verify_arrival(arrival)
        if batch.is_draft:
            listings.detect_remote_publication(platform)
    with slots.lock_study(batch.study_id) as study:
        worker = identity.get_or_create_worker(batch, arrival.worker_id)
        submission = None
        if not platform.has_submission_api:
            submission = link_arrivals.claim_assignment(study, batch, worker, join_request)
        if submission is None:
            submission, _ = listing.submissions.get_or_create(
                batch=batch, remote_id=arrival.submission_id, worker=worker
            )
        elif submission.participant and submission.state != State.TIMED_OUT:
            return submission.participant, joining.issue_token(submission.participant)
        if submission.state not in (State.WORKING, *Submission.ABANDONED_STATES):
            raise ConflictError(gettext("This assignment has already been handed in. Thank you!"))
        if submission.participant is None:
            participant = create_participant(study, batch, worker, join_request)
            if batch.is_counted and not platform.has_submission_api:
                link_arrivals.require_available_task(study, participant)
            participant.completion = platform.build_completion(submission)
            participant.save(update_fields=["completion"])
            submission.update(participant=participant)
        start_submission(study, submission)
        assert submission.participant
        return submission.participant, joining.issue_token(submission.participant)


def start_submission(study: Study, submission: Submission) -> None:
    """Start or resume `submission`, and schedule a sync of its batch. Requires the study lock."""
    if submission.state != State.WORKING:
        submission.update(arrived_at=timezone.now())
    submissions.return_superseded(study, submission)
    submissions.set_state(study, submission, State.WORKING)
    sync_at = timezone.now() + ACTIVE_POLL_INTERVAL
    batches = Batch.objects.filter(pk=submission.batch_id)
    batches.exclude(next_sync_at__lt=sync_at).update(next_sync_at=sync_at)


def create_participant(
    study: Study, batch: Batch, worker: Worker, join_request: joining.JoinRequest
) -> Participant:
    """Create a participant who is barred from all that was written or judged under this id."""
    verified = study.participants.filter(annotator=worker.annotator_id)
    if worker.is_blocked or verified.exclude(status=Participant.Status.ACTIVE).exists():
        raise ConflictError(gettext(NO_WORK_MESSAGE))
    previous_participants = Participant.objects.filter(submission__worker=worker)
    linked_annotator_ids = {worker.annotator_id}
    for previous in filter(None, [*previous_participants, join_request.token_owner]):
        linked_annotator_ids.update(previous.linked_annotator_ids)
    statuses = Participant.ConfirmationStatus
    participant = study.participants.create(
        annotator=Annotator.objects.create(),
        ip_hash=joining.admit_ip_address(study, join_request.ip_address),
        join_key_digest=join_request.key_digest,
        confirmation_status=statuses.PENDING if batch.is_counted else statuses.REHEARSAL,
        quota=batch.tasks_each,
        other_annotator_ids=sorted(linked_annotator_ids),
    )
    for sibling in study.participants.filter(annotator__in=linked_annotator_ids):
        sibling.other_annotator_ids.append(participant.annotator_id)
        sibling.save(update_fields=["other_annotator_ids"])
    return participant
