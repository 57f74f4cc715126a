"""The editors of a study's config."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

from django import forms
from django.forms.formsets import TOTAL_FORM_COUNT

from annotation import lifecycle
from annotation.forms.editor import StudyEditorForm
from annotation.forms.exercises import ExerciseFormSet, paginate_exercises
from annotation.forms.fields import LineField, TextField
from annotation.forms.formsets import ConfigListFormSet
from annotation.forms.questions import QuestionFormSet
from annotation.kinds import get_kind, get_questions
from annotation.kinds.base import StudyKind
from annotation.localization import localize_config
from annotation.models import Study
from annotation.questionnaire.answers import get_real_answers
from annotation.questions.base import Question
from annotation.studies.updates import FROZEN_SETTINGS, StudyChanges

# Offered only to a type that reads them.
QUESTION_TYPE_SETTINGS = {"split_tie", "whole_conversations", "auto_checks"}
QUESTION_SETTINGS = {"questions", "pass_mark", "checks", "check_every"}  # need a question


class ConfigForm(StudyEditorForm):
    """Fields and formsets named after the `StudyConfig` settings that they edit.

    It displays a preset's texts in the study's language, and stores only what was edited.
    """

    formset_names: tuple[str, ...] = ()

    def __init__(self, data: Any, study: Study) -> None:
        super().__init__(data, study, dict(localize_config(study.config)))
        self.kind = get_kind(study.kind)
        self.has_answers = lifecycle.has_answers(study)
        unused_names = QUESTION_TYPE_SETTINGS - self.kind.question_type.study_settings
        if not study.config.questions:
            unused_names |= QUESTION_SETTINGS
        frozen_names = self.get_frozen_names()
        for name in unused_names | frozen_names:
            self.fields.pop(name, None)
        self.formsets: dict[str, ConfigListFormSet] = {}
        for name in set(self.formset_names) - unused_names:
            formset = self.build_formset(name)
            if formset.is_bound and self.is_formset_unedited(formset):
                del self.data[f"{name}-{TOTAL_FORM_COUNT}"]  # type: ignore[attr-defined]
                formset = self.build_formset(name)  # unbound, so it has the current rows
            # A page loaded before the first answer submits frozen rows. They stay bound, so that
            # `update_study` rejects a change instead of the form dropping it silently.
            if formset.is_bound or name not in frozen_names:
                self.formsets[name] = formset

    def get_digested_fields(self) -> Iterable[forms.BoundField]:
        return chain(self.visible_fields(), *chain.from_iterable(self.formsets.values()))

    def is_formset_unedited(self, formset: ConfigListFormSet) -> bool:
        return all(map(self.is_unedited, chain.from_iterable(formset)))

    def get_frozen_names(self) -> set[str]:
        return FROZEN_SETTINGS if self.has_answers else set()

    def build_formset(self, name: str) -> ConfigListFormSet:
        return QuestionFormSet(self.data, name, self.study.config, self.kind)

    def is_valid(self) -> bool:
        formsets = [formset for formset in self.formsets.values() if formset.is_bound]
        if super().is_valid() and not forms.all_valid(formsets):
            self.add_error(None, "Not saved: see the errors below.")
        return self.is_bound and not self.errors

    def get_settings(self) -> dict[str, Any]:
        """Return the edited settings, other than those of the formsets."""
        names = set(self.changed_data) - {"config_version"}
        return {name: self.cleaned_data[name] for name in names}

    def get_changes(self) -> StudyChanges:
        config = self.get_settings()
        for formset in self.formsets.values():
            config |= formset.get_changes() if formset.is_bound else {}
        return StudyChanges(config=config, config_version=self.cleaned_data["config_version"])


class InstructionsForm(ConfigForm):
    formset_names = ("questions",)
    title = LineField(
        help_text="Annotators see it, so keep system names out of it.",
        widget=forms.TextInput({"dir": "auto"}),
    )
    instructions = TextField(rows=9)
    consent = TextField(rows=9, help_text="It must state what is recorded.")
    text_format = forms.ChoiceField(
        label="Format of the dialogues",
        choices={"auto": "Automatic", "markdown": "Markdown", "plain": "Plain text"},
        required=False,
    )
    show_system_prompt = forms.BooleanField(label="Show each item’s system prompt", required=False)
    show_knowledge = forms.BooleanField(label="Show each item’s knowledge", required=False)
    split_tie = forms.BooleanField(
        label="Split the tie into “both good” and “neither is good”", required=False
    )
    whole_conversations = forms.BooleanField(
        label="Say “Conversation 1” and “Conversation 2” in place of “Reply”", required=False
    )

    def __init__(self, data: Any, study: Study) -> None:
        super().__init__(data, study)
        if study.instructions_format == "markdown":
            self.fields["instructions"].help_text = "This and the consent text may use Markdown."
        if field := self.fields.get("text_format"):
            field.help_text = f"One format for every task. It is now {study.text_format}."

    def clean_text_format(self) -> str:
        return self.cleaned_data["text_format"] or self.study.config.text_format


class QuestionnaireKind(StudyKind):
    """Presents the questionnaire to `QuestionFormSet` as a task that has no response."""

    scopes = {"task"}

    def find_scope_error(self, question: Question) -> str | None:
        return "is about no response." if question.has_parts else None


class QuestionnaireForm(ConfigForm):
    formset_names = ("questionnaire",)

    def get_frozen_names(self) -> set[str]:
        return {"questionnaire"} if get_real_answers(self.study).exists() else set()

    def build_formset(self, name: str) -> ConfigListFormSet:
        return QuestionFormSet(self.data, name, self.study.config, QuestionnaireKind())


class ExercisesForm(ConfigForm):
    formset_names = ("practice", "checks")
    pass_mark = forms.IntegerField(
        label="Pass mark, in percent", help_text="0 passes everyone.", min_value=0, max_value=100
    )
    check_every = forms.IntegerField(
        label="One check in this many tasks", min_value=2, max_value=1_000
    )
    auto_checks = forms.TypedChoiceField(
        label="Generate checks automatically",
        help_text="Each pairs a response with one from an unrelated item. Choose a question about "
        "relevance to the conversation.",
        empty_value=None,
        required=False,
    )

    def __init__(self, data: Any, study: Study, page_number: str | None) -> None:
        self.page = paginate_exercises(study.config, get_kind(study.kind), page_number)
        super().__init__(data, study)
        if isinstance(field := self.fields.get("auto_checks"), forms.ChoiceField):
            keys = [
                question.key
                for question in get_questions(study)
                if "auto_checks" in question.study_settings and not question.config.show_if
            ]
            field.choices = [("", "No"), *((key, f"Yes, scored on {key}") for key in keys)]

    def build_formset(self, name: str) -> ConfigListFormSet:
        page_size = self.page.paginator.per_page
        indexes = slice((self.page.number - 1) * page_size, self.page.number * page_size)
        return ExerciseFormSet(self.data, name, self.study.config, self.kind, indexes)
