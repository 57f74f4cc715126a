"""The options for importing a judge's votes."""

from pydantic import field_validator

from core.validation import Line
from dialogues.tables.options import TableOptions
from reports.options import split_values


class VoteImportOptions(TableOptions):
    name: Line
    label: Line = ""  # the column of votes. Default: label, or one named after each question
    question: Line = ""  # the question that they answer, if no column says so
    choices: list[Line] = []  # the labels for a, b, tie and neither
    replace: bool = False

    @field_validator("choices")
    @classmethod
    def split_single_value(cls, values: list[str]) -> list[str]:
        return split_values(values[0]) if len(values) == 1 else values
