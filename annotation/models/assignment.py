"""Tasks, their answer slots, leases and answers."""

from typing import Any, Self

from django.db import models
from django.db.models import Exists, FilteredRelation, OuterRef, Q

from annotation.models.participants import Participant
from annotation.models.studies import Comparison, Study
from core.db.indexes import make_partial_index
from core.tokens import generate_code

# Conditions of the partial indexes. A query must repeat one to use its index.
IS_OPEN = Q(queue_position__isnull=False)  # of an answer slot
HAS_SCHEDULE = Q(schedule_index__isnull=False)  # of an answer slot
IS_LIVE = Q(state__in=["held", "answered"])  # of a lease
CAN_EXPIRE = Q(expires_at__isnull=False)  # of a lease


def join_responses[Rows: models.QuerySet[Any]](rows: Rows, count: int, task_path: str = "") -> Rows:
    """Allow lookups such as `position_0__response__text`, for a task's first `count` responses.
    `task_path` leads from `rows` to the task, as in "task__"."""
    path = f"{task_path}task_responses"
    relations = {
        f"position_{index}": FilteredRelation(path, condition=Q(**{f"{path}__position": index}))
        for index in range(count)
    }
    return rows.annotate(**relations)


class TaskQuerySet(models.QuerySet["Task"]):
    def filter_erased(self, is_erased: bool = True) -> Self:
        """Keep the tasks that have an erased response, or with False those that have none."""
        erased = Exists(TaskResponse.objects.filter(task=OuterRef("pk"), response__is_erased=True))
        return self.filter(erased if is_erased else ~erased)

    def filter_answerable(self) -> Self:
        """Keep the tasks that annotators can be given."""
        return self.filter(is_automatic_tie=False).filter_erased(False)

    def get_response_ids(self) -> models.QuerySet[Any]:
        return TaskResponse.objects.filter(task__in=self).values_list("response", flat=True)


class Task(models.Model):
    """An item, with the responses that are judged together."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="tasks")
    item = models.ForeignKey("dialogues.Item", models.PROTECT, related_name="tasks")
    bot = models.ForeignKey(  # writes the response during the task, in a chat study
        "dialogues.System", models.PROTECT, null=True, related_name="+", db_index=False
    )
    required_answer_count = models.PositiveSmallIntegerField()
    is_automatic_tie = models.BooleanField(default=False)  # identical responses; it has no slots
    comparison = models.ForeignKey(
        Comparison, models.CASCADE, null=True, related_name="tasks", db_index=False
    )
    sequence_index = models.PositiveIntegerField(null=True)  # within its comparison

    objects = TaskQuerySet.as_manager()

    class Meta:
        indexes = [make_partial_index("comparison"), make_partial_index("bot")]


class TaskResponse(models.Model):
    """One entry in a task's ordered list of responses."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="task_responses", db_index=False)
    response = models.ForeignKey("dialogues.Response", models.PROTECT, related_name="+")
    position = models.PositiveSmallIntegerField()
    # The position of an identical text, which is displayed for both. Duplicates come last.
    duplicate_of = models.PositiveSmallIntegerField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["task", "position"], name="unique_position")]


class AttentionCheck(models.Model):
    """A generated check: a response to an item, against a response to an unrelated item."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="attention_checks")
    related_response = models.ForeignKey("dialogues.Response", models.CASCADE, related_name="+")
    unrelated_response = models.ForeignKey("dialogues.Response", models.CASCADE, related_name="+")


class AnswerSlot(models.Model):
    """Capacity for one answer to a task. A slot is open while it has a `queue_position`.
    Positions are issued in increasing order, so a reopened slot goes to the end of the queue."""

    class State(models.TextChoices):
        ACTIVE = "asked"  # open, leased or answered
        SCHEDULED = "waiting"  # not yet opened by its sequential study
        UNNEEDED = "spared"  # its comparison stopped early
        CANCELLED = "cancelled"  # a response of its task was erased

    study = models.ForeignKey(Study, models.CASCADE, related_name="slots")
    task = models.ForeignKey(Task, models.CASCADE, related_name="slots", db_index=False)
    number = models.PositiveSmallIntegerField()  # within its task, from 0
    permutation_index = models.PositiveIntegerField(default=0)  # see `annotation.permutations`
    queue_position = models.BigIntegerField(null=True)
    state = models.CharField(max_length=10, choices=State, default=State.ACTIVE)
    schedule_index = models.PositiveIntegerField(null=True)  # opening order in a sequential study

    class Meta:
        indexes = [
            models.Index(
                fields=["study", "state", "schedule_index"],
                condition=HAS_SCHEDULE,
                name="slot_by_schedule_index",
            )
        ]
        constraints = [
            models.UniqueConstraint(fields=["task", "number"], name="unique_slot_number"),
            models.UniqueConstraint(
                fields=["study", "queue_position"], condition=IS_OPEN, name="unique_queue_position"
            ),
        ]


class Lease(models.Model):
    """One participant's claim on a task or exercise. Ended leases are kept to record drop-outs."""

    class State(models.TextChoices):
        HELD = "held"
        ANSWERED = "answered"
        SKIPPED = "skipped"
        INTERRUPTED = "broken"  # its bot failed; it counts as work done, with no answer
        EXPIRED = "expired"  # a late answer is still accepted
        RETIRED = "retired"  # invalidated, as by an undo; no answer is accepted

    public_id = models.CharField(max_length=24, unique=True, default=generate_code)
    study = models.ForeignKey(Study, models.CASCADE, related_name="leases", db_index=False)
    participant = models.ForeignKey(
        Participant, models.CASCADE, related_name="leases", db_index=False
    )
    task = models.ForeignKey(Task, models.CASCADE, null=True, related_name="leases", db_index=False)
    exercise = models.JSONField(null=True)  # practice or an attention check, with no task or slot
    is_practice = models.BooleanField(default=False)
    slot = models.ForeignKey(AnswerSlot, models.CASCADE, null=True, related_name="leases")
    permutation_index = models.PositiveIntegerField()
    state = models.CharField(max_length=10, choices=State, default=State.HELD)
    started_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField(null=True)  # set only while it holds a slot

    class Meta:
        indexes = [
            models.Index(
                fields=["study", "expires_at"], condition=CAN_EXPIRE, name="lease_by_expiry"
            ),
            models.Index(fields=["participant", "state"], name="lease_by_participant"),
            models.Index(fields=["task", "participant"], name="lease_by_task"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["slot"], condition=IS_LIVE, name="unique_live_lease_per_slot"
            ),
            models.UniqueConstraint(
                fields=["task", "participant"], condition=IS_LIVE, name="unique_live_lease_per_task"
            ),
            models.UniqueConstraint(
                fields=["participant"], condition=Q(state="held"), name="unique_held_lease"
            ),
        ]

    @property
    def source_task_id(self) -> int | None:
        """The id of its task, or of the task that its rehearsal copies."""
        return self.task_id or (self.exercise or {}).get("task_id")


class AnswerQuerySet(models.QuerySet["Answer"]):
    def filter_counted(self) -> Self:
        """Keep the answers that reports, releases and default exports use."""
        return self.filter(status=Answer.Status.COUNTED)

    def filter_exportable(self) -> Self:
        """Keep the answers to real tasks, except those of a withdrawal that is in progress."""
        is_withdrawn = Q(participant__status__in=Participant.WITHDRAWN_STATUSES)
        return self.exclude(task=None).exclude(is_withdrawn)


class Answer(models.Model):
    class Status(models.TextChoices):
        COUNTED = "counted"
        SURPLUS = "surplus"  # arrived late, when its task had no open slot
        PENDING = "pending"  # until a crowd platform confirms it
        REJECTED = "rejected"
        RETURNED = "returned"
        REHEARSAL = "rehearsal"
        UNDONE = "undone"
        EXCLUDED = "excluded"
        PRACTICE = "practice"
        CHECK = "check"

    lease = models.OneToOneField(Lease, models.CASCADE, related_name="answer")
    study = models.ForeignKey(Study, models.CASCADE, related_name="answers")
    task = models.ForeignKey(Task, models.CASCADE, null=True, related_name="answers")
    participant = models.ForeignKey(Participant, models.CASCADE, related_name="answers")
    values = models.JSONField()  # labels by question key, independent of the display order
    status = models.CharField(max_length=10, choices=Status)
    created_at = models.DateTimeField(auto_now_add=True)
    duration_seconds = models.FloatField()
    is_pasted = models.BooleanField(default=False)
    is_passed = models.BooleanField(null=True)  # for an exercise
    previously_assigned = models.BooleanField(default=False)  # had a slot, then lost it

    objects = AnswerQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["study"], condition=Q(status="pending"), name="pending_answer")
        ]
