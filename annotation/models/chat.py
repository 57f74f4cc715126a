"""The conversations of a chat study, and its count of model calls."""

from django.db import models
from django.db.models import Q

from annotation.models.assignment import Lease, Task
from annotation.models.participants import Participant
from annotation.models.studies import Study

IS_PENDING = Q(state="pending")  # of a turn
MIN_DEFAULT_CALL_LIMIT = 200
MAX_DEFAULT_CALL_LIMIT = 20_000


class Conversation(models.Model):
    """One participant's chat with the bot of a task. It continues under any later lease of theirs
    on that task, as after an expiry or an undo."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="conversations")
    lease = models.OneToOneField(Lease, models.CASCADE, related_name="conversation")  # the first
    participant = models.ForeignKey(
        Participant, models.CASCADE, related_name="conversations", db_index=False
    )
    task = models.ForeignKey(Task, models.CASCADE, related_name="conversations")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["participant", "task"], name="unique_conversation")
        ]


class ChatTurn(models.Model):
    """An annotator's message, with the bot's reply. A pending turn is the worker's unit of work."""

    class State(models.TextChoices):
        PENDING = "pending"
        REPLIED = "replied"
        FAILED = "failed"  # the bot did not reply, which ends the conversation
        CAPPED = "capped"  # the study reached its limit on model calls, which also ends it

    conversation = models.ForeignKey(
        Conversation, models.CASCADE, related_name="turns", db_index=False
    )
    position = models.PositiveSmallIntegerField()  # within its conversation, from 0
    client_id = models.CharField(max_length=100)  # the sender's idempotency key
    content = models.TextField()
    reply = models.TextField(blank=True)
    state = models.CharField(max_length=10, choices=State, default=State.PENDING)
    created_at = models.DateTimeField()
    visible_at = models.DateTimeField()  # the outcome is withheld from the annotator until then
    finished_at = models.DateTimeField(null=True)
    claimable_at = models.DateTimeField()  # when the current claim or retry delay ends
    attempt_count = models.PositiveSmallIntegerField(default=0)  # the fencing token of a claim
    failure_count = models.PositiveSmallIntegerField(default=0)
    error = models.TextField(blank=True)  # of the last failure; never sent to annotators

    class Meta:
        indexes = [
            models.Index(fields=["claimable_at"], condition=IS_PENDING, name="pending_chat_turn")
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["conversation", "position"], name="unique_turn_position"
            ),
            models.UniqueConstraint(
                fields=["conversation", "client_id"], name="unique_turn_client_id"
            ),
        ]


class ChatUsage(models.Model):
    """A study's model calls. It is a row of its own, so that counting needs no study lock and a
    withdrawal does not lower it."""

    study = models.OneToOneField(Study, models.CASCADE, related_name="chat_usage")
    call_count = models.PositiveIntegerField(default=0)

    @staticmethod
    def get_call_limit(study: Study) -> int:
        """Return `max_model_calls`, or by default twice what the study needs at `max_turns`."""
        planned_count = study.task_count * study.answers_per_task * study.config.max_turns
        default = min(max(2 * planned_count, MIN_DEFAULT_CALL_LIMIT), MAX_DEFAULT_CALL_LIMIT)
        return study.config.max_model_calls or default
