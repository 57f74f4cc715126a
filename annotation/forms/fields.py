"""Form fields for the values of a config.

A page cannot display every stored value exactly: an input drops line breaks, for example. So
`has_changed` compares with what the browser would submit, and an editor stores only changed fields.
"""

import re
from itertools import zip_longest
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from annotation.config import Choice
from core.forms import MultilineField

type ChoiceRow = dict[str, str]  # by field of `Choice`


def join_lines(text: str) -> str:
    return re.sub(r"[\r\n]", "", text).strip()


class LineField(forms.CharField):
    def has_changed(self, initial: Any, data: Any) -> bool:
        return join_lines(initial or "") != join_lines(data or "")


class TextField(MultilineField):
    def __init__(self, rows: int = 2, **kwargs: Any) -> None:
        super().__init__(widget=forms.Textarea({"rows": rows, "dir": "auto"}), **kwargs)

    def has_changed(self, initial: Any, data: Any) -> bool:
        return self.to_python(initial) != self.to_python(data)


class NumberField(forms.FloatField):
    def prepare_value(self, value: Any) -> Any:
        return int(value) if isinstance(value, float) and value.is_integer() else value


class ConditionsField(forms.CharField):
    """A `show_if`, written as "faithful = no, partly; fluent = yes"."""

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return "; ".join(f"{key} = {', '.join(values)}" for key, values in value.items())

    def clean(self, value: Any) -> dict[str, list[str]]:
        conditions: dict[str, list[str]] = {}
        for clause in filter(str.strip, super().clean(value).split(";")):
            key, _, values = map(str.strip, clause.partition("="))
            if not (key and values):
                raise ValidationError("Write each condition as key = value, or key = one, another.")
            conditions.setdefault(key, []).extend(filter(None, map(str.strip, values.split(","))))
        return conditions

    def has_changed(self, initial: Any, data: Any) -> bool:
        return super().has_changed(self.prepare_value(initial), data)


class ChoiceRowsWidget(forms.Widget):
    """Each column is one repeated input name. `_question_form.html` renders the rows."""

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[ChoiceRow]:
        columns = [data.getlist(f"{name}-{column}") for column in Choice.model_fields]
        rows = (cells for cells in zip_longest(*columns, fillvalue="") if "".join(cells).strip())
        return [dict(zip(Choice.model_fields, cells, strict=True)) for cells in rows]


class ChoiceRowsField(forms.Field):
    widget = ChoiceRowsWidget

    def to_python(self, value: Any) -> list[ChoiceRow]:
        return [{name: join_lines(cell) for name, cell in row.items()} for row in value or []]

    def validate(self, value: list[ChoiceRow]) -> None:
        for number, row in enumerate(value, 1):
            if not row["value"]:
                raise ValidationError(f"Enter a value for choice {number}, or remove its row.")

    def has_changed(self, initial: Any, data: Any) -> bool:
        return self.to_python(initial) != self.to_python(data)
