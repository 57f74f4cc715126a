"""Joining a study: consent creates a participant, and a bearer token authenticates them."""

import secrets
from datetime import timedelta
from typing import NamedTuple

from django.http import Http404
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext, gettext_noop

from annotation.assignment import slots
from annotation.models import Annotator, Event, Lease, Participant, PersonalLink, Study, Token
from annotation.participants import identities
from core.db import sql
from core.exceptions import ConflictError, RateLimitError
from core.tokens import generate_code, hash_secret

# For one IP address and one study. A full lecture hall stays well below both.
MAX_JOINS_PER_HOUR = 1_000
MAX_HELD_LEASES = 600
MAX_TOKENS = 50  # for one participant; each device or cleared browser needs one
REFUSAL_MESSAGES = {
    "closed": gettext_noop("This study has closed."),
    "invitation_only": gettext_noop(
        "Please use the personal link that you were sent for this study."
    ),
    "waiting": gettext_noop("This study is not running just now. Please come back later."),
}
JOIN_LIMIT_MESSAGE = gettext_noop(
    "Too many people have joined from your network. Please try again later."
)
LEASE_LIMIT_MESSAGE = gettext_noop(
    "Too many tasks are being held from your network. Please try again later."
)


class JoinTarget(NamedTuple):
    """What a link's code resolves to."""

    study: Study
    personal_link: PersonalLink | None

    def get_refusal(self) -> str | None:
        """Return the key in `REFUSAL_MESSAGES` of why a new participant cannot join, if any."""
        if self.study.state == Study.State.CLOSED or self.study.is_closing:
            return "closed"
        if not (self.personal_link or self.study.is_link_open):
            return "invitation_only"
        return None if self.study.state == Study.State.OPEN else "waiting"


class JoinRequest(NamedTuple):
    """What the client sent with its consent."""

    token_owner: Participant | None  # of the bearer token from an earlier join
    ip_address: str
    key_digest: str  # digest of `join_key`; empty if the client sent none


def resolve_join_code(code: str) -> JoinTarget:
    """Raises `Http404` unless `code` belongs to a visible study or to a personal link to one."""
    if study := Study.objects.filter_visible().filter(code=code).first():
        return JoinTarget(study, None)
    links = PersonalLink.objects.exclude(study__state__in=Study.HIDDEN_STATES)
    if personal_link := links.select_related("study").filter(code=code).first():
        return JoinTarget(personal_link.study, personal_link)
    raise Http404


def find_participant_by_token(token: str) -> Participant | None:
    condition = "WHERE id = (SELECT participant_id FROM annotation_token WHERE digest = %s)"
    return sql.select_first(Participant, condition, hash_secret(token))


def join_study(target: JoinTarget, request: JoinRequest) -> tuple[Participant, str]:
    """Return the participant and a new token. An earlier token keeps the annotator the same. A
    returning participant gets a token in any state of the study, so that they can withdraw."""
    with slots.lock_study(target.study.pk) as study, study.config.use_language():
        participant = get_or_create_participant(target._replace(study=study), request)
        linked_ids = set(request.token_owner.linked_annotator_ids if request.token_owner else [])
        if target.personal_link:
            # Two personal links opened in one browser are two people who share a computer.
            other_links = PersonalLink.objects.filter(annotator__in=linked_ids)
            linked_ids -= set(other_links.values_list("annotator", flat=True))
        identities.link_annotators(study, participant, linked_ids)
        return participant, issue_token(participant)


def get_or_create_participant(target: JoinTarget, request: JoinRequest) -> Participant:
    study, identity = target.study, target.personal_link or request.token_owner
    participants, existing = study.participants.filter(quota=None), None
    if identity:
        existing = participants.filter(annotator=identity.annotator_id).first()
    elif request.key_digest:
        existing = participants.filter(join_key_digest=request.key_digest).first()
    if existing:
        return existing
    if refusal := target.get_refusal():
        raise ConflictError(gettext(REFUSAL_MESSAGES[refusal]))
    return study.participants.create(
        ip_hash="" if target.personal_link else admit_ip_address(study, request.ip_address),
        annotator_id=identity.annotator_id if identity else Annotator.objects.create().pk,
        join_key_digest=request.key_digest,
    )


def issue_token(participant: Participant) -> str:
    """Return a new bearer token. At `MAX_TOKENS`, it replaces an existing one."""
    digests = list(participant.tokens.values_list("pk", flat=True))
    if len(digests) >= MAX_TOKENS:
        participant.tokens.filter(pk=digests[0]).delete()
    token = secrets.token_urlsafe(24)
    Token.objects.create(digest=hash_secret(token), participant=participant)
    return token


def admit_ip_address(study: Study, ip_address: str) -> str:
    """Return the keyed hash to store for `ip_address`. Raises `RateLimitError` at its limits."""
    ip_hash = salted_hmac(f"address:{study.pk}", ip_address, algorithm="sha256").hexdigest()[:16]
    recent_joins = study.participants.filter(joined_at__gt=timezone.now() - timedelta(hours=1))
    if recent_joins.filter(ip_hash=ip_hash).count() >= MAX_JOINS_PER_HOUR:
        raise RateLimitError(gettext(JOIN_LIMIT_MESSAGE))
    check_held_lease_limit(study, ip_hash)
    return ip_hash


def check_held_lease_limit(study: Study, ip_hash: str) -> None:
    held_leases = study.leases.filter(expires_at__gt=timezone.now(), participant__ip_hash=ip_hash)
    if ip_hash and held_leases.count() >= MAX_HELD_LEASES:
        raise RateLimitError(gettext(LEASE_LIMIT_MESSAGE))


def replace_link(study: Study) -> None:
    """Generate a new `study.code`, and revoke the leases and tokens of participants who joined by
    the old one and gave no answer."""
    with slots.lock_study(study.pk) as locked_study:
        idle = locked_study.participants.filter(answers=None, quota=None).exclude(ip_hash="")
        for lease in Lease.objects.filter(participant__in=idle, state=Lease.State.HELD):
            slots.release_lease(locked_study, lease, Lease.State.EXPIRED)
        Token.objects.filter(participant__in=idle).delete()
        Participant.objects.filter(pk__in=idle).update(join_key_digest="")
        Study.objects.filter(pk=study.pk).update(code=generate_code())
        study.events.create(kind=Event.Kind.PARTICIPANTS_CHANGED, text="The link was replaced.")
    study.refresh_from_db()


def set_link_open(study: Study, is_link_open: bool) -> None:
    study.is_link_open = is_link_open
    study.save(update_fields=["is_link_open"])
