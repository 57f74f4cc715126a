"""The form on a dataset's Bots tab."""

from typing import Any

from django import forms

from core.actors import Actor
from core.forms import Form, MultilineField
from core.validation import validate_model
from inference.chat.bots import NewBot
from inference.generation.forms import FIELDS_BY_SECTION, GenerationForm, parse_extra_fields

GENERATION_FIELDS = GenerationForm.base_fields


class BotForm(Form):
    name = forms.CharField(help_text="Annotators never see it.", max_length=100)
    model = forms.CharField(
        help_text="A Hugging Face hub name, trained:NAME, or an endpoint’s model. "
        "The scripted: models need no download.",
        widget=forms.TextInput({"list": "models"}),
    )
    system_prompt = MultilineField(
        help_text="The bot also gets each item’s system prompt, target and knowledge.",
        widget=forms.Textarea({"rows": 3}),
        required=False,
    )
    max_new_tokens = forms.IntegerField(
        help_text="Default: 256, or the endpoint’s own.", min_value=1, required=False
    )
    temperature = GENERATION_FIELDS["temperature"]
    endpoint = GENERATION_FIELDS["endpoint"]
    key_variable = GENERATION_FIELDS["key_variable"]
    extra = GENERATION_FIELDS["extra"]

    def __init__(self, data: Any, actor: Actor) -> None:
        super().__init__(data)
        if not actor.is_superuser:
            for name in FIELDS_BY_SECTION["Endpoint"]:
                del self.fields[name]

    def build_bot(self) -> NewBot:
        values = {key: value for key, value in self.cleaned_data.items() if value not in (None, "")}
        if "extra" in values:
            values["extra"] = parse_extra_fields(values["extra"].splitlines())
        return validate_model(NewBot, values)
