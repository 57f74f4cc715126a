"""The base of the forms that edit a study, which may have changed since their page was loaded."""

import hashlib
from collections.abc import Iterable
from typing import Any

from django import forms

from annotation.models import Study
from core.forms import Form, normalize_newlines


class StudyEditorForm(Form):
    """The page submits a digest of each value that it was loaded with. A field that its user did
    not edit takes the study's current value, so saving it cannot revert another edit."""

    config_version = forms.IntegerField(widget=forms.HiddenInput, required=False)

    def __init__(self, data: Any, study: Study, initial: dict[str, Any]) -> None:
        initial = initial | {"config_version": study.config_version}
        super().__init__(data and data.copy(), initial=initial)
        self.study = study
        self.loaded_digests = set(self.data.get("loaded_digests", "").split())
        self.loaded_study_id = self.data.get("study_id", str(study.pk))

    def get_digested_fields(self) -> Iterable[forms.BoundField]:
        return self.visible_fields()

    def format_digests(self) -> str:
        return " ".join(hash_value(field, field.initial) for field in self.get_digested_fields())

    def is_unedited(self, field: forms.BoundField) -> bool:
        return hash_value(field, field.data) in self.loaded_digests

    def is_absent(self, field: forms.BoundField) -> bool:
        """Return whether the page lacked `field`, as when a later edit added it to the form."""
        is_omitted = field.field.widget.value_omitted_from_data(
            self.data, self.files, field.html_name
        )
        return bool(self.loaded_digests) and is_omitted

    def full_clean(self) -> None:
        for field in self.visible_fields():
            is_current = hash_value(field, field.data) == hash_value(field, field.initial)
            if not is_current and (self.is_unedited(field) or self.is_absent(field)):
                value = field.field.prepare_value(field.initial)
                values = value if isinstance(value, list) else ["" if value is None else str(value)]
                self.data.setlist(field.html_name, values)  # type: ignore[attr-defined]
        super().full_clean()
        if self.loaded_study_id != str(self.study.pk):
            message = "Not saved: this page was loaded for another study, which had this name."
            self.add_error(None, message)

    def accept_current_version(self) -> None:
        """Render the current `config_version`, so that submitting again saves the edited fields."""
        self.data["config_version"] = self.study.config_version  # type: ignore[index]


def hash_value(field: forms.BoundField, value: Any) -> str:
    """Return the same digest for a stored `value` and for what a browser submits for it."""
    if isinstance(field.field, forms.BooleanField):
        value = bool(value)
    elif isinstance(field.field, forms.MultipleChoiceField):
        value = sorted(map(str, value or []))
    else:
        value = field.field.prepare_value(value)
    text = normalize_newlines("" if value in field.field.empty_values else str(value)).strip()
    return hashlib.blake2b(f"{field.html_name}={text}".encode(), digest_size=8).hexdigest()
