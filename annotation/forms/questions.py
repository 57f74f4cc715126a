"""The editor of a list of questions. What it offers for a type comes from that type's class."""

from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

from django import forms
from django.core.exceptions import ValidationError

from annotation.config import (
    MAX_CHOICE_COUNT,
    MAX_QUESTION_COUNT,
    Choice,
    QuestionConfig,
    StudyConfig,
)
from annotation.forms.fields import (
    ChoiceRow,
    ChoiceRowsField,
    ConditionsField,
    LineField,
    NumberField,
)
from annotation.forms.formsets import ConfigListFormSet, Element
from annotation.kinds.base import StudyKind
from annotation.localization import localize_config
from annotation.questions.base import NOT_APPLICABLE, TYPE_SPECIFIC_FIELDS, Question
from annotation.studies.updates import rename_question_keys
from core.exceptions import UserError
from core.forms import Form
from core.validation import validate_model

COMMON_FIELDS = ("prompt", "key", "help", "allow_na", "show_if")
REPEAT_FIELDS = ("per_turn", "per_response")
MIN_CHOICE_ROW_COUNT = 2


class TypeOption(NamedTuple):
    """How a question of one type is edited."""

    title: str
    description: str
    field_names: set[str]  # those that it has of `TYPE_SPECIFIC_FIELDS` and `REPEAT_FIELDS`
    fixed_values: dict[str, bool]  # the other `REPEAT_FIELDS`, which the kind determines


def list_type_options(kind: StudyKind, config: StudyConfig) -> dict[str, TypeOption]:
    options = {}
    for name, question_type in kind.get_question_types().items():
        allowed: dict[str, set[bool]] = {field: set() for field in REPEAT_FIELDS}
        for flags in product((False, True), repeat=len(REPEAT_FIELDS)):
            values: Element = dict(zip(REPEAT_FIELDS, flags, strict=True))
            probe = QuestionConfig(key="probe", prompt="?", type=name, **values)
            if not kind.find_scope_error(kind.build_question(probe, config)):
                for field, flag in values.items():
                    allowed[field].add(flag)
        fixed_values = {field: any(flags) for field, flags in allowed.items() if len(flags) < 2}
        field_names = question_type.config_fields | (allowed.keys() - fixed_values)
        options[name] = TypeOption(
            question_type.title, question_type.description, field_names, fixed_values
        )
    return options


def make_line_field(label: str, **kwargs: Any) -> LineField:
    return LineField(label=label, widget=forms.TextInput({"dir": "auto"}), required=False, **kwargs)


class QuestionForm(Form):
    # The key when the page was loaded. Its index could be another question's by now.
    stored_key = forms.CharField(widget=forms.HiddenInput, required=False)
    prompt = make_line_field("Question")
    help = make_line_field("Hint")
    key = LineField(label="Key in reports", required=False)
    type = forms.ChoiceField(label="Answer type")
    points = forms.TypedChoiceField(
        choices={
            "": "Default",
            "2": "2: no tie",
            "3": "3: with a tie",
            "5": "5: graded",
            "7": "7: finely graded",
        },
        coerce=int,
        empty_value=None,
        required=False,
    )
    level = forms.TypedChoiceField(
        label="Level of measurement",
        choices={
            "": "Automatic",
            "nominal": "Nominal (categories)",
            "ordinal": "Ordinal (lowest first)",
        },
        empty_value=None,
        required=False,
    )
    min = NumberField(label="Minimum", required=False)
    max = NumberField(label="Maximum", required=False)
    step = NumberField(required=False)
    choices = ChoiceRowsField(required=False)
    is_optional = forms.BooleanField(label="Optional", required=False)
    allow_na = forms.BooleanField(label="Offer “not applicable”", required=False)
    per_turn = forms.BooleanField(label="Ask of each assistant turn", required=False)
    per_response = forms.BooleanField(label="Ask of each reply", required=False)
    show_if = ConditionsField(
        label="Show only if",
        help_text="An earlier question has one of these answers. Join conditions with “;”.",
        widget=forms.TextInput({"list": "conditions", "placeholder": "key = value, value"}),
        required=False,
    )
    position = forms.IntegerField(min_value=1, required=False)

    def __init__(self, *, stored: Element, formset: QuestionFormSet, **kwargs: Any) -> None:
        self.stored, self.formset, self.element = stored, formset, stored
        self.question = formset.questions.get(stored.get("key", ""))  # as annotators read it
        self.has_default_choices = False
        super().__init__(initial=self.get_initial_values(), **kwargs)
        type_field: Any = self.fields["type"]
        type_field.choices = {name: option.title for name, option in formset.type_options.items()}

    def get_initial_values(self) -> Element:
        if not (question := self.question):
            return {"type": next(iter(self.formset.type_options))}
        config = question.config
        with self.formset.config.use_language():
            choices = question.choices if "choices" in question.config_fields else []
        self.has_default_choices = choices != config.choices
        # A stored level has no effect in some questions that do not name their type.
        has_level = "level" in question.config_fields and config.level == question.level
        return config.model_dump() | {
            "stored_key": config.key,
            "type": question.name,
            "level": config.level if has_level else None,
            "choices": [choice.model_dump() for choice in choices],
            "is_optional": not config.required,
            "position": list(self.formset.questions).index(config.key) + 1,
        }

    @property
    def type_option(self) -> TypeOption:
        options = self.formset.type_options
        return options.get(self["type"].value()) or options[self.initial["type"]]

    def list_setting_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in TYPE_SPECIFIC_FIELDS if name != "choices"]

    def list_modifier_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in ("is_optional", "allow_na", *REPEAT_FIELDS)]

    def list_hidden_names(self) -> set[str]:
        return {*TYPE_SPECIFIC_FIELDS, *REPEAT_FIELDS} - self.type_option.field_names

    def list_choice_rows(self) -> list[ChoiceRow]:
        rows = self["choices"].value() or []
        blank_count = max(MIN_CHOICE_ROW_COUNT - len(rows), len(rows) < MAX_CHOICE_COUNT)
        return rows + [dict.fromkeys(Choice.model_fields, "")] * blank_count

    def clean(self) -> None:
        for name in self.list_hidden_names():
            self.errors.pop(name, None)
        values = self.cleaned_data
        texts = map(values.get, ("prompt", "key", "help", "choices"))
        if not (self.errors or self.stored or any(texts)):
            return
        for name in ("prompt", "key"):
            if values.get(name) == "":
                self.add_error(name, "This field is required.")
        if not self.errors:
            self.element = self.build_element()
            try:
                config = validate_model(QuestionConfig, self.element)
                self.formset.kind.build_question(config, self.formset.config).check_config()
            except UserError as error:
                raise ValidationError(str(error)) from None

    def build_element(self) -> Element:
        """Return the stored question with the edited fields."""
        values, option, edited = self.cleaned_data, self.type_option, set(self.changed_data)
        element = dict(self.stored)
        if self.question and "key" in edited:  # a preset's texts are translated only under its keys
            element = self.question.config.model_dump()
        if not self.stored or "type" in edited:
            element = {name: element[name] for name in COMMON_FIELDS if name in element}
            element |= option.fixed_values
            edited |= {"type", *option.field_names}
        elif "level" in edited & option.field_names:
            edited.add("type")
        if "per_response" in edited:  # default choices may depend on it
            edited.add("choices")
        names = edited & {"type", *COMMON_FIELDS, *option.field_names}
        element |= {name: values[name] for name in names}
        return element | {"required": not values["is_optional"]}

    def get_element(self) -> Element:
        """Return the data of a `QuestionConfig`, which is empty for an unused blank form."""
        return self.element


class QuestionFormSet(ConfigListFormSet):
    """Edits the `StudyConfig` list called `name`, whose questions `kind` builds."""

    form = QuestionForm
    max_num = MAX_QUESTION_COUNT
    max_choice_count = MAX_CHOICE_COUNT

    def __init__(self, data: Any, name: str, config: StudyConfig, kind: StudyKind) -> None:
        self.config, self.kind = config, kind
        self.type_options = list_type_options(kind, config)
        self.questions: dict[str, Question] = {
            question.key: kind.build_question(question, config)
            for question in getattr(localize_config(config), name)
        }
        elements = [question.model_dump() for question in getattr(config, name)]
        super().__init__(data, name, elements, formset=self)
        # Deleted and blank forms count towards the total, and the config has its own limit.
        self.absolute_max = 2 * MAX_QUESTION_COUNT + self.extra

    def dump_type_options(self) -> dict[str, Any]:
        """Return the data that `editor.js` reads."""
        return {
            name: {"description": option.description, "fieldNames": sorted(option.field_names)}
            for name, option in self.type_options.items()
        }

    def list_conditions(self) -> Iterator[str]:
        """Yield the suggestions for `show_if`."""
        for question in self.questions.values():
            values = [*question.values, *[NOT_APPLICABLE] * question.needs_na_button]
            yield from (f"{question.key} = {value}" for value in values)

    def get_ordered_forms(self) -> list[QuestionForm]:
        """A moved question displaces the one at its new position."""
        indexes = {form: index for index, form in enumerate(self, 1)}

        def get_sort_key(form: QuestionForm) -> tuple[int, int]:
            position = form.cleaned_data.get("position") or indexes[form]
            return position, position - indexes[form]

        return sorted(self.get_kept_forms(), key=get_sort_key)

    def get_changes(self) -> dict[str, Any]:
        kept_forms = self.get_ordered_forms()
        if [form.element for form in kept_forms] == self.elements:
            return {}
        new_keys = {form["stored_key"].value(): form.element["key"] for form in kept_forms}
        current_keys = {form.element["key"] for form in kept_forms}
        elements = []
        for form in kept_forms:
            # A condition that was just typed may already use the new keys.
            final_keys = current_keys if "show_if" in form.changed_data else set()
            conditions = {
                key if key in final_keys else new_keys.get(key, key): values
                for key, values in form.element.get("show_if", {}).items()
            }
            elements.append(form.element | {"show_if": conditions})
        changes = rename_question_keys(self.config, new_keys) if self.prefix == "questions" else {}
        return changes | {str(self.prefix): elements}
