"""One assignment for each id on a link. Anyone can type any id, so an id alone resumes nothing."""

from django.utils.translation import gettext, gettext_noop

from annotation.models import Lease, Participant, Study
from annotation.participants.joining import JoinRequest
from annotation.sequential import dispatch
from core.exceptions import ConflictError
from crowd import submissions
from crowd.models import Batch, Submission, Worker
from crowd.recruitment import orders

State = Submission.State
NO_TASK_MESSAGE = gettext_noop(
    "The remaining tasks have already been seen with this id or in this browser. If you share "
    "this computer, please open the link in a private window."
)
ID_IN_USE_MESSAGE = gettext_noop(
    "This id has already taken part in this study. To carry on or to see your code, open the link "
    "in the browser where you began. If that was not you, please tell the researcher."
)


def claim_assignment(
    study: Study, batch: Batch, worker: Worker, join_request: JoinRequest
) -> Submission | None:
    """Return the client's own submission, or None if it may start one. Requires the study lock."""
    candidates = worker.submissions.filter(batch__study=study).select_related("participant")
    claimed, unclaimed = None, []
    for submission in candidates.order_by("-pk"):
        if not (participant := submission.participant):
            continue
        if not claimed and submission.state != State.RETURNED and is_own(participant, join_request):
            claimed = submission
        else:
            unclaimed.append((submission, participant))
    if claimed and claimed.state != State.TIMED_OUT:
        return claimed
    if any(blocks_id(submission, participant) for submission, participant in unclaimed):
        raise ConflictError(gettext(ID_IN_USE_MESSAGE))
    if batch.closed_at:
        raise ConflictError(gettext("This study has closed."))
    if not orders.should_recruit(batch):
        raise ConflictError(gettext("This study is not running just now. Please come back later."))
    for submission, participant in unclaimed:
        if submission.state != State.RETURNED and is_unused(participant):
            revoke_assignment(study, submission, participant)
    return claimed


def require_available_task(study: Study, participant: Participant) -> None:
    """Refuse an arrival that is barred from every open task, or it would get a code for no work."""
    slot = dispatch.find_open_slot(study, participant)
    if slot is None and study.slots.exclude(queue_position=None).exists():
        raise ConflictError(gettext(NO_TASK_MESSAGE))


def is_own(participant: Participant, join_request: JoinRequest) -> bool:
    """Return whether `join_request` has the token or the join key of `participant`."""
    key_digest = join_request.key_digest
    has_join_key = bool(key_digest) and key_digest == participant.join_key_digest
    return has_join_key or participant == join_request.token_owner


def is_unused(participant: Participant) -> bool:
    """Return whether no task was answered or skipped, no message sent and no code shown."""
    leases = participant.leases.filter(is_practice=False)
    used_leases = leases.exclude(state__in=[Lease.State.HELD, Lease.State.EXPIRED])
    is_active = participant.status == Participant.Status.ACTIVE
    has_work = used_leases.exists() or participant.conversations.exists()
    return is_active and not participant.finished_at and not has_work


def blocks_id(submission: Submission, participant: Participant) -> bool:
    """An id is free again after a return, or after a timeout partway through the tasks."""
    if participant.status == Participant.Status.EXCLUDED:
        return True
    has_started = participant.answer_count > 0 or participant.conversations.exists()
    match submission.state:
        case State.RETURNED:
            return False
        case State.TIMED_OUT if has_started and not participant.finished_at:
            return False
        case State.WORKING | State.TIMED_OUT:
            return not is_unused(participant)
    return True


def revoke_assignment(study: Study, submission: Submission, participant: Participant) -> None:
    """Revoke an unused assignment, so that its device gets neither tasks nor a completion code."""
    submissions.set_state(study, submission, State.RETURNED)
    participant.tokens.all().delete()
    # A lease would bar the new assignment from its task.
    participant.leases.exclude(task=None).delete()
