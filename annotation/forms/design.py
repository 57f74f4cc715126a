"""Forms for creating, copying and editing a study."""

import math
from typing import Any

from django import forms

from annotation.assignment.strata import list_columns
from annotation.config import MAX_RESPONSE_COUNT
from annotation.forms.editor import StudyEditorForm
from annotation.kinds import get_kind, get_kinds_by_preset
from annotation.kinds.base import KIND_OPTIONS, StudyKind
from annotation.models import Study
from annotation.permissions import get_studies
from annotation.quality.preflight import MIN_TEAM_SIZE
from annotation.studies.creation import StudyOptions
from annotation.studies.design import (
    DEFAULT_LEASE_SECONDS,
    MIN_RESPONSES_PER_TASK,
    Design,
    get_design_values,
)
from annotation.studies.redesign import DATASET_OPTIONS, StudyEdit
from core.actors import Actor
from core.forms import Form, make_choices
from core.permissions import get_role
from core.validation import validate_model
from dialogues.datasets import get_systems
from dialogues.models import Dataset

MAX_CHECKBOX_COUNT = 8  # more studies are listed in a scrolling box


def get_initial_values(study: Study, actor: Actor) -> dict[str, Any]:
    return get_design_values(study, actor) | {"minutes": math.ceil(study.lease_seconds / 60)}


class DesignForm(Form):
    """A name and the options of `Design`."""

    kind: StudyKind | None = None  # None if the form has a choice of presets
    min_team_size = MIN_TEAM_SIZE

    name = forms.CharField(help_text="Annotators never see it.")
    systems = forms.MultipleChoiceField(widget=forms.CheckboxSelectMultiple, required=False)
    bots = forms.MultipleChoiceField(widget=forms.CheckboxSelectMultiple, required=False)
    against = forms.ChoiceField(label="Pairs", required=False)
    per_item = forms.IntegerField(
        label="Answers for each task", help_text="Default: by preset.", min_value=1, required=False
    )
    responses_per_task = forms.IntegerField(
        label="Responses on a screen",
        help_text="Default: every system, or 5 of over 8.",
        min_value=MIN_RESPONSES_PER_TASK,
        max_value=MAX_RESPONSE_COUNT,
        required=False,
    )
    sample = forms.IntegerField(
        label="Items to sample", help_text="Default: all items.", min_value=1, required=False
    )
    stratify = forms.ChoiceField(
        label="Sample evenly over", help_text="A metadata column.", required=False
    )
    exclude_items_of = forms.MultipleChoiceField(
        label="Leave out the items of", widget=forms.CheckboxSelectMultiple, required=False
    )
    seed = forms.IntegerField(
        help_text="For the sample, order and sides. Default: random.", min_value=1, required=False
    )
    minutes = forms.IntegerField(
        label="Task timeout, in minutes",
        help_text="An unanswered task is then reassigned.",
        initial=DEFAULT_LEASE_SECONDS // 60,
        min_value=1,
        max_value=100_000,
        required=False,
    )
    sequential = forms.BooleanField(
        label="Stop early",
        help_text="Each comparison stops once it is decided, which saves most judgements where one "
        "system is clearly better. Those that stop early get wider intervals, and near-ties save "
        "nothing.",
        required=False,
    )
    cap = forms.IntegerField(
        label="Maximum judgements per comparison",
        help_text="Default: as many as a fixed-size study.",
        min_value=1,
        required=False,
    )
    goal = forms.ChoiceField(
        choices={"all": "Decide every pair", "best": "Find the best system on the first question"},
        required=False,
    )
    inference = forms.ChoiceField(
        label="Verdicts should hold for",
        choices={"population": "People like the annotators", "panel": "These annotators only"},
        help_text="The first answer fixes this.",
        required=False,
    )

    def set_choices(self, dataset: Dataset, actor: Actor, study: Study | None) -> None:
        """The systems of `study` come first, so that submitting the form keeps their order."""
        fields: dict[str, Any] = self.fields
        systems = get_systems(dataset)
        self.bot_names = [row.name for row in systems if row.can_chat]
        self.system_names = [row.name for row in systems if row.response_count]
        if study and get_kind(study.kind).has_bots:
            self.system_names = self.bot_names
        fields["bots"].choices = make_choices(self.bot_names)
        own_names = study.systems if study and study.dataset == dataset else []
        names = dict.fromkeys([*own_names, *self.system_names])
        fields["systems"].choices = make_choices(names)
        baselines = {name: f"{name} against each other" for name in names}
        fields["against"].choices = {"": "Every pair"} | baselines
        columns = {*list_columns(dataset), study.stratify_column if study else ""} - {""}
        fields["stratify"].choices = make_choices(sorted(columns), blank="No column")
        studies = get_studies(actor).order_by("-pk").values_list("name", flat=True)
        study_names = [name for name in studies if name != self.initial.get("name")]
        if len(study_names) > MAX_CHECKBOX_COUNT:
            fields["exclude_items_of"].widget = forms.SelectMultiple({"size": 5})
        fields["exclude_items_of"].choices = make_choices(study_names)

    def clean(self) -> None:
        """Drop the options that the kind does not take, which the page hides."""
        values = self.cleaned_data
        if kind := self.kind or get_kinds_by_preset().get(values.get("preset", "")):
            for name in KIND_OPTIONS - kind.options:
                values.pop(name, None)
            # With a choice of presets, bots have a field of their own.
            field_name = "bots" if kind.has_bots and not self.kind else "systems"
            if field_name == "bots":
                values["systems"] = values.get("bots", [])
            if values.get("systems") == []:
                self.add_error(field_name, "Choose at least one.")
        if "sequential" in self.fields and not values.get("sequential"):
            values["cap"] = values["goal"] = None

    def get_design_values(self) -> dict[str, Any]:
        """Return the submitted options, with its default for each that is blank."""
        values = {
            name: self.cleaned_data[name] or field.default
            for name, field in Design.model_fields.items()
            if name in self.cleaned_data
        }
        if "minutes" in self.changed_data:  # the stored timeout may not be whole minutes
            minutes = self.cleaned_data["minutes"]
            values["lease_seconds"] = minutes * 60 if minutes else DEFAULT_LEASE_SECONDS
        return values | {"name": self.cleaned_data["name"]}


class StudyForm(DesignForm):
    """Creates a draft from a preset, or as a copy of `source`."""

    preset = forms.ChoiceField(choices=lambda: make_choices(get_kinds_by_preset()))

    def __init__(
        self,
        data: Any,
        dataset: Dataset,
        actor: Actor,
        initial: dict[str, Any],
        source: Study | None,
    ) -> None:
        super().__init__(data, initial=initial)
        self.dataset, self.source = dataset, source
        self.set_choices(dataset, actor, source)
        self.initial["systems"] = initial["systems"] or self.system_names
        added_bots = dataset.systems.filter(bot__isnull=False).values_list("name", flat=True)
        self.initial["bots"] = list(added_bots) or self.bot_names
        if source:
            self.kind = get_kind(source.kind)
            self.initial.update(get_initial_values(source, actor))
            del self.fields["preset"]

    def get_options(self) -> StudyOptions:
        values = self.get_design_values() | {
            "dataset": self.dataset.name,
            "preset": self.cleaned_data.get("preset"),
            "like": self.source and self.source.name,
            "draft": True,
        }
        return validate_model(StudyOptions, values)


class EditForm(StudyEditorForm, DesignForm):
    """Without `has_design`, it has only the fields that can change after the first answer."""

    def __init__(self, data: Any, study: Study, actor: Actor, has_design: bool) -> None:
        super().__init__(data, study, {"name": study.name} | get_initial_values(study, actor))
        self.kind = get_kind(study.kind)
        if not has_design:
            omitted_names = set(Design.model_fields) - {"lease_seconds"}
        elif get_role(actor, study.dataset):
            omitted_names = set()
            self.set_choices(study.dataset, actor, study)
        else:
            omitted_names = DATASET_OPTIONS
        for name in omitted_names:
            del self.fields[name]

    def get_changes(self) -> StudyEdit:
        """A rename leaves `config_version` as it is, so an unedited name is omitted."""
        values = self.get_design_values() | {"config_version": self.cleaned_data["config_version"]}
        if "name" not in self.changed_data:
            del values["name"]
        return validate_model(StudyEdit, values)
