"""Trained models, the items that generation failed on, and researchers' chats with bots."""

from django.conf import settings
from django.db import models


class TrainedModel(models.Model):
    """Any actor who can view `dataset` can generate with this model."""

    name = models.CharField(max_length=100, unique=True)
    architecture = models.CharField(max_length=20)
    dataset = models.ForeignKey("dialogues.Dataset", models.PROTECT, related_name="trained")
    settings = models.JSONField()
    provenance = models.JSONField()
    history = models.JSONField()  # each stage's losses and development scores
    digest = models.CharField(max_length=64)
    blob = models.ForeignKey("core.Blob", models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)


class FailedItem(models.Model):
    """Why a system has no response to an item. A successful retry deletes the row."""

    system = models.ForeignKey("dialogues.System", models.CASCADE, related_name="+", db_index=False)
    # Items are deleted with plain SQL, which does not cascade. `get_failures` skips such rows.
    item = models.ForeignKey(
        "dialogues.Item", models.DO_NOTHING, related_name="+", db_constraint=False, db_index=False
    )
    cause = models.CharField(max_length=20)  # a `completions.FailureCause`
    message = models.TextField(blank=True)
    reasoning = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["system", "item"], name="unique_failed_item")
        ]


class TrialTurn(models.Model):
    """A researcher's message to a bot, with its reply. It belongs to no study."""

    bot = models.ForeignKey("dialogues.System", models.CASCADE, related_name="+")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    item_key = models.CharField(max_length=200)
    content = models.TextField()
    reply = models.TextField(blank=True)
    error = models.TextField(blank=True)
    error_detail = models.TextField(blank=True)  # for administrators: it may name a host or a path
    is_pending = models.BooleanField(default=True)
    is_cleared = models.BooleanField(default=False)  # kept only to count towards the rate limit
    created_at = models.DateTimeField(auto_now_add=True)
    claimable_at = models.DateTimeField(auto_now_add=True)  # when the current claim ends

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["bot", "user"],
                condition=models.Q(is_pending=True),
                name="unique_pending_trial_turn",
            )
        ]
