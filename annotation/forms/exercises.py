"""The editor of practice tasks and attention checks."""

from functools import partial
from typing import Any

from django import forms
from django.core.paginator import Page, Paginator

from annotation.config import StudyConfig
from annotation.forms import transcripts
from annotation.forms.fields import TextField
from annotation.forms.formsets import ConfigListFormSet, Element
from annotation.kinds.base import StudyKind
from annotation.localization import localize_config
from annotation.questions.base import NOT_APPLICABLE, Question
from annotation.questions.parts import expects_na
from core.forms import Form

# Limits on one list of one page, which keep it quick to render and within Django's limits on the
# fields and the size of a request.
MAX_PAGE_SIZE = 20
MAX_INPUT_COUNT = 1_000
MAX_CHARACTER_COUNT = 100_000
TRANSCRIPT_HELP = "For turns with roles, put a line [user] or [assistant] before each."


def paginate_exercises(config: StudyConfig, kind: StudyKind, page_number: Any) -> Page[int]:
    """Return a page of indexes, which applies to both the practice round and the checks."""
    questions = kind.build_questions(config)
    input_count = 1 + sum(len(question.get_expected_choices()) + 2 for question in questions)
    sizes = (len(exercise.model_dump_json()) for exercise in (*config.practice, *config.checks))
    page_size = min(
        MAX_PAGE_SIZE, MAX_INPUT_COUNT // input_count, MAX_CHARACTER_COUNT // max(sizes, default=1)
    )
    indexes = range(max(len(config.practice), len(config.checks)))
    return Paginator(indexes, max(page_size, 1)).get_page(page_number)


def split_values(text: str, separator: str) -> list[str]:
    return [*filter(None, map(str.strip, text.split(separator)))]


class ExpectedAnswerFields:
    """The fields of an exercise for one question: its values, and the two answers without any."""

    def __init__(self, question: Question, kind: StudyKind) -> None:
        self.question, self.kind = question, kind
        self.values_name, self.empty_name, self.na_name = (
            f"{prefix}-{question.key}" for prefix in ("expected", "empty", "na")
        )
        self.fields: dict[str, forms.Field] = {}
        label = question.config.prompt
        if question.expected_format:
            help_text = f"{question.expected_format} Each can have its own line."
            self.fields[self.values_name] = TextField(
                label=label, help_text=help_text, required=False
            )
        elif choices := question.get_expected_choices():
            self.fields[self.values_name] = forms.MultipleChoiceField(
                label=label, choices=choices, widget=forms.CheckboxSelectMultiple, required=False
            )
        suffix = "" if self.fields else f": {label}"
        if self.is_accepted([], kind.exercise_response_counts[0]):
            self.fields[self.empty_name] = forms.BooleanField(
                label=f"Nothing at all{suffix}", required=False
            )
        if question.config.allow_na:
            self.fields[self.na_name] = forms.BooleanField(
                label=f"Not applicable{suffix}", required=False
            )

    def is_accepted(self, expected: list[str], response_count: int) -> bool:
        """Return whether `expected` is valid whatever the texts of the responses."""
        display = self.kind.get_display([""] * response_count)
        subject = display.get_subject(display.list_addresses(self.question)[0])
        return not self.question.find_expected_error(expected, subject)

    def parse_values(self, text: str) -> list[str]:
        """Commas separate values too, if only that makes them valid."""
        lines = split_values(text, "\n")
        values = split_values(",".join(lines), ",")
        counts = self.kind.exercise_response_counts
        is_valid = partial(self.is_accepted, values)
        is_split = any(is_valid(count) and not self.is_accepted(lines, count) for count in counts)
        return values if is_split else lines

    def get_initial_values(self, expected: list[str]) -> Element:
        if expects_na(self.question, expected):
            return {self.na_name: True}
        values = "\n".join(expected) if self.question.expected_format else expected
        return {self.values_name: values, self.empty_name: not expected}

    def list_answers(self, cleaned_data: Element) -> list[list[str]]:
        """Return each expected answer that was entered. A valid form has at most one."""
        values = cleaned_data.get(self.values_name) or []
        if isinstance(values, str):
            values = self.parse_values(values)
        answers = {self.values_name: values, self.empty_name: [], self.na_name: [NOT_APPLICABLE]}
        return [answer for name, answer in answers.items() if cleaned_data.get(name)]


class ExerciseForm(Form):
    system_prompt = TextField(required=False)
    context = TextField(
        label="Conversation", help_text=f"One turn per line. {TRANSCRIPT_HELP}", required=False
    )
    target = TextField(rows=1, label="Topic B", required=False)
    knowledge = TextField(required=False)
    feedback = TextField(help_text="Shown after the answer.", required=False)

    def __init__(self, *, stored: Element, formset: ExerciseFormSet, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.stored, self.formset = stored, formset
        is_offered = {
            "system_prompt": formset.config.show_system_prompt,
            "knowledge": formset.config.show_knowledge,
            "feedback": formset.prefix == "practice",
        }
        self.fields = {
            name: field for name, field in self.fields.items() if is_offered.get(name, True)
        }
        response_count = formset.kind.exercise_response_counts[-1]
        self.response_names = [f"response-{index}" for index in range(response_count)]
        for number, name in enumerate(self.response_names, 1):
            label = f"Reply {number}" if response_count > 1 else "Reply"
            help_text = TRANSCRIPT_HELP if number == 1 else ""
            self.fields[name] = TextField(label=label, help_text=help_text, required=False)
        for group in formset.expected_groups:
            self.fields.update(group.fields)
        if stored:
            self.initial = self.get_initial_values()

    def get_initial_values(self) -> Element:
        stored = self.stored
        values = stored | {
            "context": transcripts.format_context(stored["context"], stored["roles"])
        }
        responses = map(transcripts.format_response, stored["responses"])
        values.update(zip(self.response_names, responses, strict=False))
        for group in self.formset.expected_groups:
            if (expected := stored["right"].get(group.question.key)) is not None:
                values |= group.get_initial_values(expected)
        return values

    def list_item_fields(self) -> list[forms.BoundField]:
        names = ("system_prompt", "context", "target", "knowledge")
        return [self[name] for name in names if name in self.fields]

    def split_response_fields(self) -> tuple[list[forms.BoundField], list[forms.BoundField]]:
        """Return the fields that a task usually has or that are filled, and the spare ones."""
        fields = [self[name] for name in self.response_names]
        numbers = (number for number, field in enumerate(fields, 1) if field.value())
        count = max([self.formset.kind.response_count, *numbers])
        return fields[:count], fields[count:]

    def list_expected_groups(self) -> list[list[forms.BoundField]]:
        groups = self.formset.expected_groups
        return [[self[name] for name in group.fields] for group in groups if group.fields]

    def clean(self) -> None:
        for group in self.formset.expected_groups:
            if len(group.list_answers(self.cleaned_data)) > 1:
                self.add_error(next(iter(group.fields)), "These exclude each other. Keep one.")

    def get_element(self) -> Element:
        """Return the stored exercise with the edited fields, or {} for an unused blank form."""
        if not self.has_changed():
            return self.stored
        values, edited = self.cleaned_data, set(self.changed_data)
        texts = edited & {"system_prompt", "target", "knowledge", "feedback"}
        element = self.stored | {name: values[name] for name in texts}
        if "context" in edited:
            element["context"], element["roles"] = transcripts.parse_context(values["context"])
        responses = dict(zip(self.response_names, self.stored.get("responses", []), strict=False))
        for name in edited.intersection(self.response_names):
            responses[name] = transcripts.parse_response(values[name]) or None
        ordered = map(responses.get, self.response_names)
        element["responses"] = [response for response in ordered if response is not None]
        element["right"] = expected = dict(self.stored.get("right", {}))
        for group in self.formset.expected_groups:
            if not edited.isdisjoint(group.fields):
                expected.pop(group.question.key, None)
                expected.update((group.question.key, row) for row in group.list_answers(values))
        return element


class ExerciseFormSet(ConfigListFormSet):
    """Edits the exercises at `indexes` of the `StudyConfig` list called `name`."""

    form = ExerciseForm
    max_num = MAX_PAGE_SIZE + 1

    def __init__(
        self, data: Any, name: str, config: StudyConfig, kind: StudyKind, indexes: slice
    ) -> None:
        self.config, self.kind, self.indexes = config, kind, indexes
        questions = kind.build_questions(localize_config(config))
        self.expected_groups = [ExpectedAnswerFields(question, kind) for question in questions]
        self.all_elements = [exercise.model_dump() for exercise in getattr(config, name)]
        super().__init__(data, name, self.all_elements[indexes], formset=self)

    def get_changes(self) -> dict[str, Any]:
        kept_forms = self.get_kept_forms()
        if [form.get_element() for form in kept_forms] == self.elements:
            return {}
        elements = list(self.all_elements)
        elements[self.indexes] = [form.get_element() for form in kept_forms if form.stored]
        added = [form.get_element() for form in kept_forms if not form.stored]
        return {str(self.prefix): elements + added}
