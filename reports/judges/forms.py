"""The forms on a study's Judges tab."""

from typing import Any

from django import forms

from core.actors import Actor
from core.forms import Form, MultilineField, make_choices
from core.validation import validate_model
from dialogues.tables.forms import TableOptionsForm
from inference.generation.forms import parse_extra_fields
from inference.judges.schemas import JudgingRequest
from reports.forms import FLAG
from reports.judges.schemas import VoteImportOptions

ENDPOINT_FIELDS = ("endpoint", "key_variable", "temperature", "max_new_tokens", "extra")


def get_filled_values(form: Form) -> dict[str, Any]:
    return {name: value for name, value in form.cleaned_data.items() if value not in (None, "")}


class JudgingForm(Form):
    name = forms.CharField(help_text="For this judge, in the report.")
    model = forms.CharField(help_text="A Hugging Face hub name, or the endpoint’s name for it.")
    limit = forms.IntegerField(help_text="Only the first N tasks.", min_value=1, required=False)
    endpoint = forms.CharField(
        label="URL", help_text="An OpenAI-compatible API. It is sent the texts.", required=False
    )
    key_variable = forms.CharField(
        help_text="The worker’s variable that holds the key. Default: SEGUE_API_KEY.",
        required=False,
    )
    temperature = forms.FloatField(help_text="Default: the endpoint’s own.", required=False)
    max_new_tokens = forms.IntegerField(help_text="Default: the endpoint’s own.", required=False)
    extra = MultilineField(
        label="Extra request fields",
        help_text="One on each line, such as reasoning_effort=low.",
        widget=forms.Textarea({"rows": 2}),
        required=False,
    )

    def __init__(self, data: Any, actor: Actor) -> None:
        super().__init__(data)
        for name in () if actor.is_superuser else ENDPOINT_FIELDS:
            del self.fields[name]

    def get_endpoint_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in ENDPOINT_FIELDS if name in self.fields]

    def build_request(self) -> JudgingRequest:
        values = get_filled_values(self)
        if "extra" in values:
            values["extra"] = parse_extra_fields(values["extra"].splitlines())
        return validate_model(JudgingRequest, values)


class VoteImportForm(TableOptionsForm):
    name = forms.CharField(help_text="For this judge, in the report.")
    file = forms.FileField(
        help_text="CSV, Excel or JSON, with the columns item, label, and system or system_a and "
        "system_b."
    )
    replace = forms.BooleanField(label="Replace a judge of that name", required=False)
    question = forms.ChoiceField(required=False)
    label = forms.CharField(label="Column of votes", help_text="Default: label.", required=False)
    choices = forms.CharField(
        label="Labels for the choices", help_text="First, second, tie: 1, -1, 0.", required=False
    )

    def __init__(self, data: Any, files: Any, question_keys: list[str]) -> None:
        super().__init__(data, files, prefix="votes")
        choices = make_choices(question_keys, "As the file says")
        self.fields["question"].choices = choices  # type: ignore[attr-defined]

    def get_reading_fields(self) -> list[forms.BoundField]:
        names = ("question", "label", "choices", *TableOptionsForm.base_fields)
        return [self[name] for name in names]

    def add_error(self, field: str | None, error: Any) -> None:
        """Replace command-line flags in `error` by the labels of their fields."""
        if isinstance(error, str):
            labels = {f"--{name.replace('_', '-')}": self[name].label for name in self.fields}
            error = FLAG.sub(lambda match: f"“{labels.get(match[0], match[0])}”", error)
        super().add_error(field, error)

    def build_options(self) -> VoteImportOptions:
        values = get_filled_values(self)
        del values["file"]
        if "choices" in values:
            values["choices"] = [values["choices"]]
        return validate_model(VoteImportOptions, values)
