"""Models for access control, blobs and background jobs."""

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from core.actors import SYSTEM, Actor


class Role(models.IntegerChoices):
    VIEWER = 1
    EDITOR = 2
    OWNER = 3


class Grant(models.Model):
    """A researcher's role on one study or one dataset."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="grants")
    dataset = models.ForeignKey(
        "dialogues.Dataset", models.CASCADE, null=True, related_name="grants"
    )
    study = models.ForeignKey("annotation.Study", models.CASCADE, null=True, related_name="grants")
    role = models.PositiveSmallIntegerField(choices=Role)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["user", "dataset"], name="unique_dataset_grant"),
            models.UniqueConstraint(fields=["user", "study"], name="unique_study_grant"),
            models.CheckConstraint(
                condition=Q(dataset=None) ^ Q(study=None), name="grant_has_one_object"
            ),
        ]


class ApiToken(models.Model):
    digest = models.CharField(max_length=64, unique=True)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="api_tokens")
    name = models.CharField(max_length=100)
    created_at = models.DateTimeField(auto_now_add=True)


class Invitation(models.Model):
    """A single-use link that creates an account, or sets the password of `user`."""

    digest = models.CharField(max_length=64, unique=True)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+")
    is_administrator = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)


class Blob(models.Model):
    """A large file, stored as `BlobPart` rows. See `core.blobs`."""

    size = models.BigIntegerField(default=0)
    is_retained = models.BooleanField(default=False)
    updated_at = models.DateTimeField(auto_now=True)


class BlobPart(models.Model):
    blob = models.ForeignKey(Blob, models.CASCADE, related_name="parts")
    data = models.BinaryField()


class Worker(models.Model):
    """A worker process with a recent heartbeat. Times come from the database's clock."""

    queues = models.JSONField()
    broker = models.CharField(max_length=64, blank=True)  # see `queue.get_broker_hash`
    heartbeat_at = models.DateTimeField(db_default=Now())


class Job(models.Model):
    """Background work on a dataset, divided into chunks."""

    class State(models.TextChoices):
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    dataset = models.ForeignKey("dialogues.Dataset", models.CASCADE, related_name="jobs")
    title = models.CharField(max_length=300)
    handler = models.CharField(max_length=100)  # a key of `SEGUE_JOB_HANDLERS`
    queue = models.CharField(max_length=20)
    resource_key = models.CharField(max_length=100)  # what the job writes to
    params = models.JSONField()
    unit = models.CharField(max_length=10, default="item")  # the unit of `Chunk.size`
    private_to = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+"
    )
    state = models.CharField(max_length=10, choices=State, default=State.RUNNING)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(db_default=Now())
    notified_at = models.DateTimeField(db_default=Now())  # when workers were last woken
    finished_at = models.DateTimeField(null=True)  # when it last left the running state

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["resource_key"], condition=Q(state="running"), name="unique_running_job"
            )
        ]

    @property
    def actor(self) -> Actor:
        """The actor whose permissions apply to the data that the job reads."""
        return self.private_to or SYSTEM


class Chunk(models.Model):
    """The unit of a job that one worker claims, runs and commits."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="chunks")
    payload = models.JSONField()
    size = models.PositiveIntegerField()
    done_count = models.PositiveIntegerField(default=0)  # progress within an unfinished chunk
    seconds_left = models.FloatField(null=True)
    worker = models.ForeignKey(Worker, models.SET_NULL, null=True, related_name="chunks")
    attempts = models.PositiveSmallIntegerField(default=0)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    result = models.JSONField(null=True)
