"""Datasets, with their items, systems and responses; pending uploads; knowledge graphs."""

import json
from typing import Any, Self

from django.conf import settings
from django.db import models
from django.db.models import Q

from core.db.indexes import make_partial_index
from core.models import Blob
from core.network import is_loopback_url
from dialogues.messages import ResponseContent, load_response


class SearchableJSONEncoder(json.JSONEncoder):
    """Stores non-ASCII characters unescaped, so that the database can search them."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.ensure_ascii = False


class DatasetQuerySet(models.QuerySet["Dataset"]):
    def filter_visible(self) -> Self:
        published = ImportBatch.objects.filter(dataset=models.OuterRef("pk"), is_published=True)
        return self.filter(models.Exists(published), is_deleting=False)


class Dataset(models.Model):
    name = models.CharField(max_length=100, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    is_deleting = models.BooleanField(default=False)
    updated_at = models.DateTimeField(null=True)  # its last correction, or its deletion's heartbeat
    # The headings that the items were imported from, by role. Later files may share them.
    column_names = models.JSONField(null=True)

    objects = DatasetQuerySet.as_manager()


class ImportBatch(models.Model):
    """One import. Its rows are written in short transactions and hidden until it is published."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="batches")
    is_published = models.BooleanField(default=False)
    is_deleting = models.BooleanField(default=False)
    updated_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["dataset"], condition=Q(is_published=False), name="unique_unpublished_batch"
            )
        ]


class ItemQuerySet(models.QuerySet["Item"]):
    def filter_visible(self) -> Self:
        return self.filter(batch__is_published=True)


class Item(models.Model):
    """A context to respond to. Items are ordered by primary key, which is the order of import."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="items")
    batch = models.ForeignKey(ImportBatch, models.CASCADE, related_name="items")
    key = models.CharField(max_length=200)
    context = models.JSONField(encoder=SearchableJSONEncoder)  # the dialogue's turns, oldest first
    roles = models.JSONField(null=True)  # one for each turn; None if the speakers alternate
    system_prompt = models.TextField(blank=True, db_default="")
    # The user's later messages, which each system answers after its own earlier replies.
    follow_ups = models.JSONField(null=True, encoder=SearchableJSONEncoder)
    target = models.TextField(blank=True)
    knowledge = models.TextField(blank=True)
    conversation = models.CharField(max_length=200, blank=True)
    metadata = models.JSONField(default=dict)
    candidates = models.JSONField(null=True)  # the texts that the knowledge is chosen from
    path = models.JSONField(null=True)  # concepts that join topics A and B in a knowledge graph

    objects = ItemQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["dataset", "key"], name="unique_item_key")]


UNBATCHED_OR_PUBLISHED = Q(batch=None) | Q(batch__is_published=True)


class SystemQuerySet(models.QuerySet["System"]):
    def filter_visible(self) -> Self:
        return self.filter(UNBATCHED_OR_PUBLISHED)


class System(models.Model):
    """A named source of responses."""

    class Source(models.TextChoices):
        FILE = "file"
        STUDY = "study"
        MODEL = "model"
        DATASET = "dataset"  # derived from another dataset
        BOT = "bot"  # added for chat studies

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="systems")
    batch = models.ForeignKey(ImportBatch, models.CASCADE, null=True, related_name="systems")
    name = models.CharField(max_length=100)
    source = models.CharField(max_length=10, choices=Source)
    provenance = models.JSONField(default=dict)
    bot = models.JSONField(null=True)  # the recipe of a system that was added as a bot

    objects = SystemQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["dataset", "name"], name="unique_system_name")
        ]

    @property
    def bot_recipe(self) -> dict[str, Any] | None:
        """The recipe that it chats with: `bot`, or else the one that generated its responses."""
        is_generated = self.source == self.Source.MODEL
        return self.bot or (self.provenance.get("recipe") if is_generated else None)

    @property
    def can_chat(self) -> bool:
        return self.bot_recipe is not None

    @property
    def has_endpoint(self) -> bool:
        return bool((self.bot_recipe or {}).get("endpoint"))

    @property
    def uses_third_party(self) -> bool:
        """True if its chat messages go to an endpoint that is not on the worker's machine."""
        endpoint = (self.bot_recipe or {}).get("endpoint")
        return bool(endpoint and not is_loopback_url(endpoint))


class ResponseQuerySet(models.QuerySet["Response"]):
    def filter_usable(self) -> Self:
        """Return what new studies may use. An annotator's text requires a counted answer."""
        is_counted = Q(answer=None) | Q(answer__status="counted")
        return self.filter(UNBATCHED_OR_PUBLISHED, is_counted, is_erased=False)


class Response(models.Model):
    item = models.ForeignKey(Item, models.CASCADE, related_name="responses")
    system = models.ForeignKey(System, models.CASCADE, related_name="responses", db_index=False)
    batch = models.ForeignKey(ImportBatch, models.CASCADE, null=True, related_name="responses")
    ordinal = models.PositiveIntegerField(default=0)
    text = models.TextField(blank=True)  # the reply, or a transcript of `messages`
    messages = models.JSONField(null=True)  # of a continuation or a whole dialogue
    author = models.ForeignKey(
        "annotation.Annotator", models.PROTECT, null=True, related_name="texts", db_index=False
    )
    # A copy in a split keeps its answer, so that exclusion and erasure reach it too.
    answer = models.ForeignKey(
        "annotation.Answer", models.PROTECT, null=True, related_name="responses", db_index=False
    )
    details = models.JSONField(null=True)  # for researchers: its path, concepts or knowledge
    is_erased = models.BooleanField(db_default=False)  # kept only because a task references it

    objects = ResponseQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["system", "item", "ordinal"], name="unique_response_ordinal"
            )
        ]
        indexes = [make_partial_index("author"), make_partial_index("answer")]

    @property
    def content(self) -> ResponseContent:
        return load_response(self.text, self.messages)


class Upload(models.Model):
    """A file that is stored until its owner has mapped its columns."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="uploads")
    code = models.CharField(max_length=24, db_index=True)  # shared by files sent together
    name = models.CharField(max_length=255)
    data = models.BinaryField()
    created_at = models.DateTimeField(auto_now_add=True)


class Graph(models.Model):
    """A knowledge graph."""

    name = models.CharField(max_length=100, unique=True)
    digest = models.CharField(max_length=64)  # of the file that it was read from
    node_count = models.PositiveIntegerField()
    edge_count = models.PositiveIntegerField()
    blob = models.ForeignKey(Blob, models.PROTECT, related_name="+")
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
