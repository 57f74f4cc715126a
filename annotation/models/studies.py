"""Studies, their event log and their sequential comparisons."""

from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any, Self

from django.db import models
from pydantic_core import from_json, to_json

from analysis.allocation import Inference
from annotation.config import StudyConfig
from annotation.models.participants import build_join_url
from core.exceptions import ConflictError
from core.tokens import generate_code
from dialogues.markup.formats import TextFormat


@lru_cache(maxsize=32)  # every answer loads its study
def parse_config(config_json: bytes) -> StudyConfig:
    """A config that was stored before `text_format` existed is plain."""
    return StudyConfig.model_validate({"text_format": "plain"} | from_json(config_json))


class StudyQuerySet(models.QuerySet["Study"]):
    def filter_visible(self) -> Self:
        return self.exclude(state__in=Study.HIDDEN_STATES)


class Study(models.Model):
    class State(models.TextChoices):
        BUILDING = "building"  # hidden while its tasks are written
        DRAFT = "draft"
        OPEN = "open"
        PAUSED = "paused"
        CLOSED = "closed"
        DELETING = "deleting"  # hidden while its rows are deleted

    HIDDEN_STATES = (State.BUILDING, State.DELETING)

    name = models.CharField(max_length=100, unique=True)
    previous_names = models.JSONField(default=list)  # of {"name", "until"}, oldest first
    kind = models.CharField(max_length=20)
    dataset = models.ForeignKey("dialogues.Dataset", models.PROTECT, related_name="studies")
    systems = models.JSONField(default=list)  # names, in the researcher's order
    baseline_system = models.CharField(max_length=100, blank=True)
    config_data = models.JSONField()
    config_version = models.PositiveIntegerField(default=0)  # incremented by each change
    detected_text_format = models.CharField(max_length=10, default="plain")  # of "auto"
    instructions_format = models.CharField(max_length=10, default="markdown")  # also of consent
    requires_target = models.BooleanField(default=False)  # items with no target get no task
    answers_per_task = models.PositiveSmallIntegerField()
    responses_per_task = models.PositiveSmallIntegerField(null=True)  # null for the kind's default
    sample_size = models.PositiveIntegerField(null=True)  # null for every eligible item
    stratify_column = models.TextField(blank=True)  # a key of the items' metadata
    excluded_study_ids = models.JSONField(default=list)  # their items get no task
    requested_cap = models.PositiveIntegerField(null=True)  # `stopping_rule` has the effective cap
    design_version = models.PositiveIntegerField(default=0)  # incremented by each rebuild
    is_rebuilding = models.BooleanField(default=False)  # see `annotation.studies.rebuilding`
    lease_seconds = models.PositiveIntegerField()
    stopping_rule = models.JSONField(null=True)  # null unless the study is sequential
    inference = models.CharField(max_length=10, default="population")  # see `get_inference`
    seed = models.PositiveIntegerField()
    code = models.CharField(max_length=24, unique=True, default=generate_code)
    is_link_open = models.BooleanField(default=True)  # anyone with the code may join
    state = models.CharField(max_length=10, choices=State, default=State.BUILDING)
    is_closing = models.BooleanField(default=False)  # paused until no participant is active
    has_shown_verdicts = models.BooleanField(default=False)  # it was once complete or closed
    is_exploratory = models.BooleanField(default=False)  # resized after results were shown
    is_simulated = models.BooleanField(default=False)  # a script gave its answers, as in the demo
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now_add=True)  # heartbeat while hidden or rebuilding
    task_count = models.PositiveIntegerField(default=0)  # excluding automatic ties
    last_queue_position = models.BigIntegerField(default=0)

    objects = StudyQuerySet.as_manager()

    def refresh_from_db(self, *args: Any, **kwargs: Any) -> None:
        super().refresh_from_db(*args, **kwargs)
        if "fields" not in kwargs:
            vars(self).pop("config", None)

    @cached_property
    def config(self) -> StudyConfig:
        return parse_config(to_json(self.config_data))

    @property
    def text_format(self) -> TextFormat:
        """The format of every dialogue in the study."""
        if self.config.text_format != "auto":
            return self.config.text_format
        return "markdown" if self.detected_text_format == "markdown" else "plain"

    @property
    def link(self) -> str:
        return build_join_url(self.code)

    @property
    def is_best_system_search(self) -> bool:
        """Whether the study is sequential with the goal "best"."""
        return (self.stopping_rule or {}).get("goal") == "best"

    def check_not_rebuilding(self) -> None:
        if self.is_rebuilding:
            raise ConflictError(
                f"The tasks of {self.name!r} are being rebuilt. Try again in a minute."
            )

    def check_not_simulated(self) -> None:
        if self.is_simulated:
            raise ConflictError(
                f"The answers of {self.name!r} are simulated, so it takes no others. Copy its "
                f"design instead: `segue create NAME --like {self.name}`."
            )

    def get_name_at(self, time: datetime) -> str:
        for entry in self.previous_names:
            if time < datetime.fromisoformat(entry["until"]):
                return entry["name"]
        return self.name

    def get_inference(self) -> Inference:
        """Return whom the verdicts are about. The first answer fixes it."""
        return "panel" if self.inference == "panel" else "population"


class Event(models.Model):
    """An entry in a study's audit log. It names no annotator."""

    class Kind(models.TextChoices):
        STATE_CHANGED = "state"
        EXTENDED = "extended"
        CONFIG_EDITED = "reworded"  # sets `previous_config`
        REDESIGNED = "redesigned"
        CLOSED_EARLY = "shortfall"
        PARTICIPANTS_CHANGED = "people"
        WITHDRAWAL = "withdrawal"
        BATCH_PUBLISHED = "crowd"

    study = models.ForeignKey(Study, models.CASCADE, related_name="events")
    kind = models.CharField(max_length=10, choices=Kind)
    text = models.TextField()
    previous_config = models.JSONField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)


class Comparison(models.Model):
    """A pair of systems in a sequential study."""

    class State(models.TextChoices):
        RUNNING = "running"
        STOPPED = "stopped"
        CAPPED = "capped"

    study = models.ForeignKey(Study, models.CASCADE, related_name="comparisons")
    system_a = models.CharField(max_length=100)
    system_b = models.CharField(max_length=100)
    planned_answer_count = models.PositiveIntegerField()  # if it never stops early
    # Lengths of two prefixes of its item sequence: the items that share no conversation, and those
    # whose automatic ties count.
    independent_item_count = models.PositiveIntegerField()
    voted_item_count = models.PositiveIntegerField(default=0)
    state = models.CharField(max_length=10, choices=State, default=State.RUNNING)
    has_reached_cap = models.BooleanField(default=False)
