"""The forms on a dataset's Generate tab and on a generation job's page."""

import json
from typing import Any

from django import forms

from annotation.permissions import get_studies
from core.actors import Actor
from core.exceptions import UserError
from core.forms import Form, MultilineField, make_choices
from core.validation import validate_model
from dialogues.models import Dataset, Item
from dialogues.records import ItemContent
from inference.backends.base import DEFAULT_MODEL, MAX_TOKEN_LIMIT
from inference.generation import prompts
from inference.generation.recipes import TRAINED_MODEL_FIELDS, GenerationRequest, Recipe
from inference.trained_models import TRAINED_PREFIX

FIELDS_BY_SECTION = {
    "Prompt and decoding": (
        *("system_prompt", "instruction", "prompt", "mode", "shots", "max_new_tokens"),
        *("temperature", "top_p", "seed", "revision", "previous", "plain"),
    ),
    "Template with examples": ("template",),
    "Endpoint": ("endpoint", "key_variable", "extra"),
}


class GenerationForm(Form):
    """A blank field is an omitted setting. `GenerationRequest` validates the upper bounds."""

    model = forms.CharField(
        help_text="A Hugging Face hub name, or trained:NAME, which keeps its own settings. "
        "The default needs about 7 GB of RAM.",
        widget=forms.TextInput({"list": "models"}),
        initial=DEFAULT_MODEL,
    )
    system = forms.CharField(
        help_text="The name for its responses. An existing name resumes.", required=False
    )
    study = forms.ChoiceField(label="Items", help_text="All, or a study’s.", required=False)
    limit = forms.IntegerField(help_text="Only the first N items.", min_value=1, required=False)
    mode = forms.ChoiceField(
        label="Reply",
        help_text="Automatic: whole if the item has roles.",
        choices=[
            ("", "Automatic"),
            ("chat", "A whole reply"),
            ("turn", "One short turn"),
        ],
        required=False,
    )
    system_prompt = MultilineField(
        help_text="Goes before any system prompt that an item has.",
        widget=forms.Textarea({"rows": 2}),
        required=False,
    )
    instruction = MultilineField(
        help_text="Items with roles get neither this nor the prompt, unless you change one.",
        widget=forms.Textarea({"rows": 4}),
        required=False,
    )
    prompt = MultilineField(
        help_text="Plain text with {context}, {dialogue}, {target} or {knowledge}.",
        widget=forms.Textarea({"rows": 4}),
        required=False,
    )
    shots = forms.IntegerField(help_text="Default: all examples.", min_value=0, required=False)
    max_new_tokens = forms.IntegerField(
        help_text="Default: 64 for one turn, 1,024 for a whole reply, or the endpoint’s own.",
        min_value=1,
        required=False,
    )
    temperature = forms.FloatField(
        help_text="Default: 0, which is greedy, or the endpoint’s own.", required=False
    )
    top_p = forms.FloatField(label="Top-p", required=False)
    seed = forms.IntegerField(min_value=0, required=False)
    revision = forms.CharField(help_text="A commit, branch or tag on the hub.", required=False)
    plain = forms.BooleanField(label="Skip the chat template", required=False)
    previous = forms.ChoiceField(
        label="For C2T2, the last turn’s knowledge",
        choices=[("gold", "Gold"), ("own", "Its own")],
        required=False,
    )
    template = MultilineField(
        label="Template in TOML",
        help_text="Optional. It replaces the instruction, the prompt and the default examples.",
        widget=forms.Textarea({"rows": 12}),
        required=False,
    )
    endpoint = forms.CharField(label="URL", help_text="An OpenAI-compatible API.", required=False)
    key_variable = forms.CharField(
        help_text="The worker’s variable that holds the key, such as SEGUE_API_KEY_MISTRAL. "
        "Default: SEGUE_API_KEY.",
        required=False,
    )
    extra = MultilineField(
        label="Extra request fields",
        help_text="One on each line, such as reasoning_effort=low.",
        widget=forms.Textarea({"rows": 2}),
        required=False,
    )

    def __init__(self, data: Any, dataset: Dataset, actor: Actor, initial: dict[str, Any]) -> None:
        self.default_text = get_default_template_text(dataset)
        self.default_template = prompts.parse_template("The default", self.default_text)
        defaults = self.default_template.model_dump(include={"instruction", "prompt"})
        super().__init__(data, initial=defaults | initial)
        self.fields["template"].widget.attrs["placeholder"] = self.default_text
        studies = get_studies(actor).filter(dataset=dataset).order_by("name")
        choices = make_choices(studies.values_list("name", flat=True), "All items")
        self.fields["study"].choices = choices  # type: ignore[attr-defined]
        if not actor.is_superuser:
            for name in FIELDS_BY_SECTION["Endpoint"]:
                del self.fields[name]

    @property
    def sections(self) -> list[tuple[str, list[forms.BoundField], bool]]:
        """Each section's title and fields, and whether it starts open."""
        sections = []
        for title, names in FIELDS_BY_SECTION.items():
            if fields := [self[name] for name in names if name in self.fields]:
                # A remembered endpoint or template overrides other fields, so it must be visible.
                is_in_use = any(self[name].value() for name in {"endpoint", "template"} & {*names})
                has_errors = bool(self.errors) and "prompt" in names
                is_open = is_in_use or has_errors or any(field.errors for field in fields)
                sections.append((title, fields, is_open))
        return sections

    def build_template(self) -> prompts.Template | None:
        """Return None if the default is unchanged, so that each item gets its own default."""
        default, values = self.default_template, self.cleaned_data
        if values["template"]:
            template = prompts.parse_template("The template", values["template"])
        elif values["instruction"] or values["prompt"]:
            texts = {
                "instruction": values["instruction"],
                "prompt": values["prompt"] or default.prompt,
            }
            template = validate_model(prompts.Template, default.model_dump() | texts)
        else:
            return None
        return None if template == default else template

    def build_request(self) -> GenerationRequest:
        values = {
            name: value
            for name, value in self.cleaned_data.items()
            if name in GenerationRequest.model_fields and value not in (None, "")
        }
        values["preview"] = "preview" in self.data
        if not values["preview"] and "system" not in values:
            raise UserError("Give the system a name.")
        if values["model"].startswith(TRAINED_PREFIX):  # the fields may hold another model's values
            for name in Recipe.model_fields.keys() - TRAINED_MODEL_FIELDS:
                values.pop(name, None)
            return validate_model(GenerationRequest, values)
        values["template"] = self.build_template()
        values["endpoint"] = values.get("endpoint", "")
        if "extra" in values:
            values["extra"] = parse_extra_fields(values["extra"].splitlines())
        return validate_model(GenerationRequest, values)


class RetryForm(Form):
    max_new_tokens = forms.IntegerField(
        help_text="Raise it for replies that were cut off. Reasoning can take thousands.",
        min_value=1,
        max_value=MAX_TOKEN_LIMIT,
        required=False,
    )

    def build_request(self, system_name: str) -> GenerationRequest:
        settings = {name: value for name, value in self.cleaned_data.items() if value}
        return GenerationRequest(system=system_name, retry_failed=True, **settings)


def parse_extra_fields(lines: list[str]) -> dict[str, Any]:
    """Parse lines of NAME=VALUE. A value is JSON if it parses as JSON, and otherwise text."""
    fields = {}
    for line in filter(str.strip, lines):
        name, separator, value = map(str.strip, line.partition("="))
        if not (name and separator):
            raise UserError("An extra field must be NAME=VALUE, such as reasoning_effort=low.")
        try:
            fields[name] = json.loads(value)
        except ValueError, RecursionError:
            if value.startswith(("{", "[")):
                raise UserError(f"The value of the extra field {name} is not valid JSON.") from None
            fields[name] = value
    return fields


def get_default_template_text(dataset: Dataset) -> str:
    """Return the TOML of the default template that suits the first item of `dataset`."""
    item = Item.objects.filter_visible().filter(dataset=dataset).earliest("pk")
    content = ItemContent.from_item(item)
    return prompts.read_default_text(prompts.get_default_name(content)).strip()
