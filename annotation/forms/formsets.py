"""The base of the formsets that edit a list in a study's config."""

from typing import Any

from django import forms
from django.forms.formsets import TOTAL_FORM_COUNT

type Element = dict[str, Any]  # the data of one model in the list


class ConfigListFormSet(forms.BaseFormSet):
    """A form for each of `elements`, and one for adding. Its forms have `get_element`.

    It is bound only if `data` has its management form, so a page that omits it changes nothing.
    """

    extra, min_num, validate_min, validate_max = 1, 0, False, False
    can_order, can_delete, can_delete_extra = False, True, False
    renderer = None

    def __init__(self, data: Any, name: str, elements: list[Element], **form_kwargs: Any) -> None:
        self.absolute_max = self.max_num + self.extra
        data = data if f"{name}-{TOTAL_FORM_COUNT}" in data else None
        super().__init__(data, prefix=name, form_kwargs=form_kwargs)
        # A stale page has no form for an element that was added since it was loaded.
        self.elements = elements
        self.elements = elements[: self.initial_form_count()]

    def initial_form_count(self) -> int:
        return super().initial_form_count() if self.is_bound else len(self.elements)

    def get_form_kwargs(self, index: int | None) -> dict[str, Any]:
        is_stored = index is not None and index < len(self.elements)
        stored = self.elements[index or 0] if is_stored else {}
        return super().get_form_kwargs(index) | {"stored": stored}

    def get_kept_forms(self) -> list[Any]:
        """Return the valid formset's forms that are neither deleted nor blank."""
        deleted_forms = self.deleted_forms
        return [form for form in self if form not in deleted_forms and form.get_element()]

    def get_changes(self) -> dict[str, Any]:
        """Return the changes to the config. There are none if no element was edited."""
        raise NotImplementedError
