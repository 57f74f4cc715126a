"""The forms of the agreement, plan and scores pages. Each yields its use case's options."""

import re
from collections.abc import Iterable
from typing import Any

from django import forms
from django.http import QueryDict

from analysis.alpha import MEASUREMENT_LEVELS
from core.forms import Form, make_choices
from core.validation import validate_model
from dialogues.tables.base import normalize_column_name
from dialogues.tables.forms import TableOptionsForm
from reports.options import DEFAULT_REFERENCES, AgreementOptions, ScoreOptions
from reports.planning import DEFAULT_KAPPA, PlanOptions
from reports.scoring.jobs import DEFAULT_BERTSCORE_MODEL

NO_ANNOTATOR_COLUMN = "(nobody)"
NO_ANNOTATOR_LABEL = "The rows name nobody"
MULTIPLE_COLUMN_FIELDS = ("item", "label", "raters", "items", "judge")
FLAG = re.compile(r"--([a-z]+(?:-[a-z]+)*)( '')?")
# The checkboxes that give an option the empty value.
CHECKBOXES_BY_OPTION = {"item": "is_row_item", "missing": "has_no_markers"}


class CheckboxesField(forms.MultipleChoiceField):
    widget = forms.CheckboxSelectMultiple


class OptionalFieldsForm(Form):
    def __init__(self, data: Any, **choices: list[tuple[str, str]]) -> None:
        """Make every field optional, and set the `choices` of the fields that they name."""
        super().__init__(data)
        fields: dict[str, Any] = self.fields
        for name, field in fields.items():
            field.required = False
            if name in choices:
                field.choices = choices[name]

    def get_values(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if value not in (None, "")}


class AgreementForm(OptionalFieldsForm, TableOptionsForm):
    item = CheckboxesField(help_text="Several columns can make one key.")
    is_row_item = forms.BooleanField(label="Each row is an item of its own")
    label = CheckboxesField(
        label="Labels", help_text="A column for each question. {n} joins numbered columns."
    )
    raters = CheckboxesField(help_text="In place of Labels and Annotator.")
    items = CheckboxesField(label="Item columns", help_text="In place of Item and Labels.")
    judge = CheckboxesField(label="Model judges", help_text="Compared with people, never counted.")
    annotator = forms.ChoiceField()
    level = forms.ChoiceField(choices=make_choices(MEASUREMENT_LEVELS, "As stated, or nominal"))
    order = forms.CharField(
        label="Order of labels", help_text='For words on a scale: low, …, "high, mostly".'
    )
    missing = forms.CharField(
        label="Missing values", help_text="Labels that mean no answer: NA, -99."
    )
    has_no_markers = forms.BooleanField(label="Only empty cells are missing")
    repeats = forms.ChoiceField(
        label="Repeated answers",
        choices=[("", "Must agree"), ("first", "The first counts"), ("last", "The last counts")],
    )
    system_a = forms.ChoiceField(label="System shown first")
    system_b = forms.ChoiceField(label="System shown second")
    choices = forms.CharField(
        label="Labels for the choices", help_text="First, second, tie, neither."
    )
    system = forms.ChoiceField(label="System of a single response")
    cluster = forms.ChoiceField(label="Conversation")
    by = forms.ChoiceField(label="Break down by")
    inference = forms.ChoiceField(
        label="Verdicts are about",
        choices=[
            ("", "As stated, or people like these"),
            ("population", "People like these (population)"),
            ("panel", "Only these annotators (panel)"),
        ],
    )
    standardize = forms.BooleanField(label="Standardize ratings by annotator")
    allow_drafts = forms.BooleanField(label="Count answers that may be drafts")
    show_ids = forms.BooleanField(label="Show crowd platforms’ worker ids")

    def __init__(self, data: Any, header: list[str]) -> None:
        # An MTurk file has about 30 columns of bookkeeping before those of its task.
        self.columns = columns = sorted(
            filter(None, header),
            key=lambda name: not normalize_column_name(name).startswith(("input.", "answer.")),
        )
        no_annotator = (NO_ANNOTATOR_COLUMN, NO_ANNOTATOR_LABEL)
        super().__init__(
            data,
            annotator=[*make_choices(columns, "The usual column"), no_annotator],
            **dict.fromkeys(MULTIPLE_COLUMN_FIELDS, make_choices(columns)),
            **dict.fromkeys(["system_a", "system_b"], make_choices(columns, "Not a comparison")),
            **dict.fromkeys(["system", "cluster", "by"], make_choices(columns, "None")),
        )

    def select_columns(self, options: AgreementOptions) -> None:
        """Show the columns in `options` as selected, spelled as in the file's header."""
        data = QueryDict(mutable=True)
        data.update(self.data)
        for name in MULTIPLE_COLUMN_FIELDS:
            data.setlist(name, self.match_columns(getattr(options, name)))
        if options.annotator:
            data.setlist("annotator", self.match_columns([options.annotator]))
        self.data = data

    def match_columns(self, names: list[str]) -> list[str]:
        keys = set(map(normalize_column_name, names))
        return [column for column in self.columns if normalize_column_name(column) in keys]

    def get_other_fields(self) -> list[Any]:
        names = {*MULTIPLE_COLUMN_FIELDS, "is_row_item", *TableOptionsForm.base_fields}
        return [field for field in self if field.name not in names]

    def get_table_fields(self) -> list[Any]:
        return [self[name] for name in TableOptionsForm.base_fields]

    def add_error(self, field: str | None, error: Any) -> None:
        """Replace command-line flags in `error` by the labels of their fields."""
        if isinstance(error, str):
            error = self.replace_flags(error)
        super().add_error(field, error)

    def replace_flags(self, text: str) -> str:
        def get_label(match: re.Match[str]) -> str:
            name = match[1].replace("-", "_")
            if match[2] and name == "annotator":
                return f"“{NO_ANNOTATOR_LABEL}”"
            name = CHECKBOXES_BY_OPTION.get(name, name) if match[2] else name
            return f"“{self[name].label}”" if name in self.fields else match[0]

        return FLAG.sub(get_label, text)

    def get_options(self) -> AgreementOptions:
        values = self.get_values()
        for name in values.keys() & {"order", "choices", "missing"}:
            values[name] = [values[name]]
        for name, checkbox in CHECKBOXES_BY_OPTION.items():
            if values.pop(checkbox):
                values[name] = [""]
        for name in ("raters", "items"):  # a single value would be split at its commas
            if len(values[name]) == 1:
                values[name] = ['"' + values[name][0].replace('"', '""') + '"']
        if values.get("annotator") == NO_ANNOTATOR_COLUMN:
            values["annotator"] = ""
        return validate_model(AgreementOptions, values)


class BreakdownForm(OptionalFieldsForm):
    by = forms.CharField(label="Break down by")  # the report rejects an unknown name

    def set_metadata_names(self, metadata_names: list[str]) -> None:
        self.metadata_names = metadata_names
        self.fields["by"].widget = forms.Select(choices=make_choices(metadata_names, "Nothing"))


class PlanForm(OptionalFieldsForm):
    win = forms.FloatField(label="Wins, in % of judgements")
    lose = forms.FloatField(label="Losses, in %")
    pilot = forms.ChoiceField(label="Or take them from a pilot")
    power = forms.FloatField(label="Power, in %")
    kappa = forms.FloatField(label="Agreement (kappa)")
    price = forms.FloatField(label="Price of a judgement")
    raters = forms.IntegerField(label="Raters an item", min_value=1)
    annotators = forms.IntegerField(label="Annotators in your team", min_value=2)
    spread = forms.FloatField(label="Spread of tastes, in points")
    comparisons = forms.IntegerField(label="Pairs of systems", min_value=1)
    criteria = forms.IntegerField(label="Criteria", min_value=1)

    def __init__(self, data: Any, pilot_names: Iterable[str]) -> None:
        super().__init__(data, pilot=make_choices(pilot_names, "No pilot"))
        for name, default in PlanOptions(kappa=DEFAULT_KAPPA):
            if default and name in self.fields:
                self.fields[name].widget.attrs["placeholder"] = str(default)

    def get_options(self) -> PlanOptions:
        values = self.get_values()
        if "pilot" in values:  # its rates replace those that are still in the form
            values = {name: value for name, value in values.items() if name not in ("win", "lose")}
        return validate_model(PlanOptions, values)


class ScoreForm(OptionalFieldsForm):
    references = forms.ChoiceField(initial=DEFAULT_REFERENCES)
    systems = CheckboxesField(help_text="Choose none for all.")
    bertscore = forms.BooleanField(
        label="Add BERTScore", help_text="It runs a model, and takes longer."
    )

    def __init__(self, data: Any, systems: list[str]) -> None:
        super().__init__(data, references=make_choices(systems), systems=make_choices(systems))
        self.fields["references"].required = True

    def get_options(self) -> ScoreOptions:
        model = DEFAULT_BERTSCORE_MODEL if self.cleaned_data["bertscore"] else ""
        return validate_model(ScoreOptions, self.cleaned_data | {"bertscore": model})
