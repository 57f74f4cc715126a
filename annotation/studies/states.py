"""Opening, pausing and closing a study, including the close that waits for active participants."""

from datetime import timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from annotation import lifecycle
from annotation.models import Lease, Participant, Study
from core.actors import Actor
from core.models import Role
from core.permissions import require_role


def change_study_state(study: Study, transition: str, actor: Actor, wait: bool = False) -> None:
    """Apply one of `lifecycle.TRANSITIONS`.

    With `wait`, "close" only pauses the study, so that held tasks and crowd assignments still
    count. The sweep closes it when no participant is active.
    """
    require_role(actor, study, Role.EDITOR)
    if wait and transition == "close" and study.state in (Study.State.OPEN, Study.State.PAUSED):
        lifecycle.apply_transition(study, "pause", is_closing=True)
        close_if_idle(study)
    else:
        lifecycle.apply_transition(study, transition)


def get_active_participants(study: Study) -> QuerySet[Participant]:
    """Return the participants whose task lease or crowd assignment has not timed out."""
    leases = Lease.objects.filter(participant=OuterRef("pk"))
    is_in_assignment = Exists(leases.filter(state__in=[Lease.State.HELD, Lease.State.EXPIRED])) & Q(
        confirmation_status=Participant.ConfirmationStatus.PENDING,
        status=Participant.Status.ACTIVE,
        finished_at=None,
    )
    cutoff = timezone.now() - timedelta(seconds=study.lease_seconds)
    is_current = Q(started_at__gt=cutoff) | Q(expires_at__gt=timezone.now())  # it may be renewed
    holds_task = Exists(leases.filter(is_current, state=Lease.State.HELD))
    return study.participants.exclude_rehearsals().filter(holds_task | is_in_assignment)


def close_if_idle(study: Study) -> None:
    study.refresh_from_db()
    if study.is_closing and not get_active_participants(study).exists():
        lifecycle.apply_transition(study, "close")


def close_idle_studies() -> None:
    for study in Study.objects.filter(is_closing=True):
        close_if_idle(study)
