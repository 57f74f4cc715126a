"""The editor of a study's language, and of its overrides of the annotator's texts."""

import hashlib
from typing import Any, NamedTuple

from django import forms
from django.core.exceptions import ValidationError

from annotation.forms.config import ConfigForm
from annotation.forms.fields import TextField
from annotation.localization import get_preset_texts
from annotation.models import Study
from core.languages import catalogues, tags
from core.languages.activation import Language, Translation


def make_language_field(current_tag: str, **kwargs: Any) -> forms.ChoiceField:
    """Offer the shipped languages, and `current_tag` if it is another."""
    choices = tags.LANGUAGE_NAMES | {current_tag: tags.LANGUAGE_NAMES.get(current_tag, current_tag)}
    return forms.ChoiceField(label="Annotators’ language", choices=choices, **kwargs)


def get_form(translation: Translation | None, category: str) -> str:
    """Return the text of `translation` for a plural category. A single text serves them all."""
    if translation is None or isinstance(translation, str):
        return translation or ""
    return translation.get(category, "")


class StringRow(NamedTuple):
    """The fields that override one message."""

    message: str
    field_names: dict[str, str]  # by plural category; "other" alone if it has no plural


class LanguageForm(ConfigForm):
    other_language = forms.CharField(
        label="Or another language’s tag",
        help_text="Such as pt-PT or he. For a language that Segue does not ship, also replace "
        "its texts below.",
        required=False,
    )

    def __init__(self, data: Any, study: Study) -> None:
        super().__init__(data, study)
        self.fields["language"] = make_language_field(
            study.config.language,
            help_text="The texts are model-translated: have a native speaker read them.",
        )
        # A preset's texts are edited with the instructions and questions.
        preset_texts = {text for _, text in get_preset_texts()}
        messages = [text for text in catalogues.load_messages() if text not in preset_texts]
        self.rows = list(map(self.add_row, dict.fromkeys([*study.config.strings, *messages])))

    def add_row(self, message: str) -> StringRow:
        config, source = self.study.config, catalogues.load_messages().get(message)
        override = config.strings.get(message)
        shipped = Language(config.language).find_translation(message)
        categories = ["other"]
        if source and source.plural:
            used = catalogues.list_plural_categories(config.language)
            stored = override if isinstance(override, dict) else {}
            categories = [name for name in tags.PLURAL_CATEGORIES if name in {*used, *stored}]
        digest = hashlib.blake2b(message.encode(), digest_size=8).hexdigest()
        names = {category: f"string-{digest}-{category}" for category in categories}
        for category, name in names.items():
            english = source.plural if source and source.plural and category != "one" else message
            label = f"{english} ({category})" if len(names) > 1 else english
            self.fields[name] = field = TextField(rows=1, label=label, required=False)
            field.widget.attrs["placeholder"] = get_form(shipped, category)
            self.initial[name] = get_form(override, category)
        return StringRow(message, names)

    def split_string_fields(self) -> tuple[list[forms.BoundField], list[forms.BoundField]]:
        """Return the fields of the overridden messages, and those of the others."""
        overridden: list[forms.BoundField] = []
        others: list[forms.BoundField] = []
        for row in self.rows:
            fields = [self[name] for name in row.field_names.values()]
            is_overridden = any(field.value() or field.initial for field in fields)
            (overridden if is_overridden else others).extend(fields)
        return overridden, others

    def clean_other_language(self) -> str:
        tag = self.cleaned_data["other_language"]
        try:
            return tag and tags.normalize_tag(tag)
        except ValueError as error:
            raise ValidationError(f"This {error}.") from None

    def get_settings(self) -> dict[str, Any]:
        values, edited = self.cleaned_data, set(self.changed_data)
        strings = dict(self.study.config.strings)
        for message, names in self.rows:
            if not edited.isdisjoint(names.values()):
                texts = {category: values[name] for category, name in names.items() if values[name]}
                strings[message] = texts["other"] if texts.keys() == {"other"} else texts
                if not texts:
                    del strings[message]
        return {"language": values["other_language"] or values["language"], "strings": strings}
