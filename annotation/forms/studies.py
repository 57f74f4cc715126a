"""The forms that create and extend a study."""

from typing import Any

from django import forms

from annotation.forms.design import StudyForm
from annotation.forms.language import make_language_field
from annotation.kinds import get_kind
from annotation.models import Study
from annotation.studies.creation import StudyOptions
from annotation.studies.extension import ExtensionOptions
from core.forms import Form
from core.languages.activation import DEFAULT_LANGUAGE
from core.validation import validate_model
from dialogues.datasets import get_systems


class NewStudyForm(StudyForm):
    """The design of a new study, and the language of its config."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        language = self.source.config.language if self.source else DEFAULT_LANGUAGE
        self.fields["language"] = make_language_field(language, initial=language, required=False)

    def get_options(self) -> StudyOptions:
        language = self.cleaned_data["language"]
        config = {"language": language} if language else {}
        return super().get_options().model_copy(update={"config": config})


class ExtensionForm(Form):
    # With the hidden initial values, a size that another editor has raised since is not reset.
    per_item = forms.IntegerField(
        label="Answers for each task", min_value=1, required=False, show_hidden_initial=True
    )
    items = forms.IntegerField(
        label="Total items",
        help_text="New ones are sampled at random from the dataset.",
        min_value=1,
        required=False,
        show_hidden_initial=True,
    )
    systems = forms.MultipleChoiceField(
        label="Systems to add", widget=forms.CheckboxSelectMultiple, required=False
    )
    reopen = forms.BooleanField(label="Reopen the study and its links", required=False)

    def __init__(self, data: Any, study: Study, can_read_dataset: bool) -> None:
        item_count = study.tasks.values("item").distinct().count()
        super().__init__(data, initial={"per_item": study.answers_per_task, "items": item_count})
        fields: dict[str, Any] = self.fields
        if can_read_dataset and study.systems:
            systems = get_systems(study.dataset)
            if get_kind(study.kind).has_bots:
                bots = systems.exclude(name__in=study.systems)
                labels = {bot.name: bot.name for bot in bots if bot.can_chat}
            else:
                labels = {system.name: system.name for system in systems if system.response_count}
                labels |= {name: f"{name}: responses imported since" for name in study.systems}
            fields["systems"].choices = labels
        else:
            del fields["systems"]
        if not can_read_dataset:
            del fields["items"]
        if study.state != Study.State.CLOSED:
            del fields["reopen"]

    def get_options(self) -> ExtensionOptions:
        values = {name: self.cleaned_data[name] for name in self.changed_data}
        return validate_model(ExtensionOptions, values)
