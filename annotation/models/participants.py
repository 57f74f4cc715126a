"""Annotators, their participation in studies, and their credentials."""

import secrets
from typing import Self

from django.conf import settings
from django.db import models
from django.db.models import Q

from core.tokens import generate_code

SIMULATED_PREFIX = "simulated-"  # of a scripted annotator's pseudonym, which marks every report


def generate_pseudonym() -> str:
    return "an-" + secrets.token_hex(6)


def build_join_url(code: str) -> str:
    return f"{settings.SEGUE_PUBLIC_URL}/s/{code}/"


class Annotator(models.Model):
    """One person across studies, so that nobody judges their own text."""

    pseudonym = models.CharField(max_length=20, unique=True, default=generate_pseudonym)


class ParticipantQuerySet(models.QuerySet["Participant"]):
    def exclude_rehearsals(self) -> Self:
        return self.exclude(confirmation_status=Participant.ConfirmationStatus.REHEARSAL)


class Participant(models.Model):
    """An annotator in one study, or in one crowd assignment. It exists once they have consented."""

    class Status(models.TextChoices):
        ACTIVE = "active"
        FAILED_PRACTICE = "failed practice"
        EXCLUDED = "excluded"
        WITHDRAWN = "withdrawn"
        ERASED = "erased"

    class ConfirmationStatus(models.TextChoices):
        """The crowd platform's verdict on the assignment. Other participants start confirmed."""

        CONFIRMED = "confirmed"
        PENDING = "pending"
        REJECTED = "rejected"
        RETURNED = "returned"  # or timed out
        REHEARSAL = "rehearsal"

    WITHDRAWN_STATUSES = (Status.WITHDRAWN, Status.ERASED)

    study = models.ForeignKey("Study", models.CASCADE, related_name="participants")
    annotator = models.ForeignKey(Annotator, models.PROTECT, related_name="participations")
    joined_at = models.DateTimeField(auto_now_add=True)
    ip_hash = models.CharField(max_length=16, blank=True)  # a keyed hash, for limiting joins
    # Digest of the client's idempotency key, which identifies a repeated join request.
    join_key_digest = models.CharField(max_length=64, blank=True)
    withdrawal_code = models.CharField(max_length=24, default=generate_code, db_index=True)
    other_annotator_ids = models.JSONField(default=list)  # annotators who may be the same person
    status = models.CharField(max_length=20, choices=Status, default=Status.ACTIVE)
    exclusion_reason = models.TextField(blank=True)
    confirmation_status = models.CharField(
        max_length=10, choices=ConfirmationStatus, default=ConfirmationStatus.CONFIRMED
    )
    quota = models.PositiveIntegerField(null=True)  # task count of a crowd assignment
    completion = models.JSONField(null=True)  # code, link or form that submits the assignment
    finished_at = models.DateTimeField(null=True)  # when `completion` was first sent
    practice_count = models.PositiveSmallIntegerField(default=0)
    check_count = models.PositiveIntegerField(default=0)  # attention checks answered or held
    check_skip_count = models.PositiveSmallIntegerField(default=0)  # of the check that is due
    has_stale_answers = models.BooleanField(default=False)  # see `answer_statuses`
    queue_cursor = models.BigIntegerField(default=0)  # the last `queue_position` considered
    answer_count = models.PositiveIntegerField(default=0)
    undoable_lease = models.ForeignKey("Lease", models.SET_NULL, null=True, related_name="+")

    objects = ParticipantQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["study", "annotator"],
                condition=Q(quota=None),
                name="unique_uncapped_participant",
            )
        ]
        indexes = [
            models.Index(fields=["study", "ip_hash"], name="participant_by_ip_hash"),
            models.Index(fields=["join_key_digest", "study"], name="participant_by_join_key"),
            models.Index(
                fields=["study"],
                condition=Q(has_stale_answers=True),
                name="participant_with_stale_answers",
            ),
        ]

    @property
    def can_hold_slots(self) -> bool:
        eligible = (self.ConfirmationStatus.CONFIRMED, self.ConfirmationStatus.PENDING)
        return self.status == self.Status.ACTIVE and self.confirmation_status in eligible

    @property
    def is_rehearsal(self) -> bool:
        return self.confirmation_status == self.ConfirmationStatus.REHEARSAL

    @property
    def is_timed_out(self) -> bool:
        """Whether their crowd assignment timed out or was returned before its last task."""
        return self.confirmation_status == self.ConfirmationStatus.RETURNED and not self.finished_at

    @property
    def linked_annotator_ids(self) -> list[int]:
        return [self.annotator_id, *self.other_annotator_ids]

    @property
    def withdrawal_link(self) -> str:
        return f"{settings.SEGUE_PUBLIC_URL}/withdraw/{self.withdrawal_code}/"


class Token(models.Model):
    """The digest of a participant's bearer token."""

    digest = models.CharField(max_length=64, primary_key=True)
    participant = models.ForeignKey(Participant, models.CASCADE, related_name="tokens")


class PersonalLink(models.Model):
    """An invitation whose code authenticates its holder as `annotator`, on any device."""

    study = models.ForeignKey("Study", models.CASCADE, related_name="personal_links")
    annotator = models.ForeignKey(Annotator, models.PROTECT, related_name="personal_links")
    name = models.CharField(max_length=100)
    folded_name = models.CharField(max_length=300, blank=True, db_index=True)  # `name.casefold()`
    code = models.CharField(max_length=24, unique=True, default=generate_code)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["study", "annotator"], name="unique_personal_link")
        ]

    @property
    def link(self) -> str:
        return build_join_url(self.code)
