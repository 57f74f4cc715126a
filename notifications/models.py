"""Destinations, their secret URLs, and the events that each has processed."""

from django.conf import settings
from django.db import models
from django.utils import timezone

from core.actors import SYSTEM, Actor


class Destination(models.Model):
    """A chat channel, mailbox or webhook. It receives the events that `user` may see."""

    name = models.CharField(max_length=100, unique=True)
    service = models.CharField(max_length=100)  # Apprise's name for it, such as "Slack"
    user = models.ForeignKey(  # null for every event
        settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+"
    )
    next_check_at = models.DateTimeField(default=timezone.now)  # also the lease's fencing token
    failed_attempt_count = models.PositiveSmallIntegerField(default=0)  # consecutive
    failed_key = models.CharField(max_length=100, blank=True)  # of the event that those were for
    last_sent_at = models.DateTimeField(null=True)
    last_failed_at = models.DateTimeField(null=True)
    last_error = models.TextField(blank=True)

    @property
    def actor(self) -> Actor:
        return self.user or SYSTEM

    @property
    def status(self) -> str:
        if not hasattr(self, "credential"):
            return "needs URL"
        if self.user and not self.user.is_active:
            return "account disabled"
        if not self.last_sent_at:
            return "failing" if self.last_failed_at else "untested"
        is_failing = self.last_failed_at and self.last_failed_at > self.last_sent_at
        return "failing" if is_failing else "working"


class Credential(models.Model):
    """A destination's Apprise URL. Backups omit this table."""

    destination = models.OneToOneField(Destination, models.CASCADE, related_name="credential")
    url = models.TextField()


class ProcessedEvent(models.Model):
    """An event key that was sent, skipped or abandoned, and so is not sent again."""

    destination = models.ForeignKey(
        Destination, models.CASCADE, related_name="processed_events", db_index=False
    )
    key = models.CharField(max_length=100)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["destination", "key"], name="unique_processed_event")
        ]
