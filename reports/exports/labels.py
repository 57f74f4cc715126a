"""The `label` column, whose values have a different type for each question."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from annotation.questions.base import Label, Question
from dialogues.tables.workbooks import format_scalar
from reports.exports.tables import Batch, ColumnType, Table
from reports.sources.study.parts import format_cell
lazy from reports.sources.parts import Span

MAX_EXACT_INTEGER = 2**53  # of a float


def find_number_type(labels: Iterable[str]) -> ColumnType:
    """Return `str` unless each label is a number that is read back with the same spelling."""
    try:
        numbers = {label: float(label) for label in labels}
    except ValueError:
        return str
    for label, number in numbers.items():
        if not abs(number) < MAX_EXACT_INTEGER or format_scalar(number) != label:
            return str
    return int if all(number.is_integer() for number in numbers.values()) else float


def get_label_type(question: Question) -> ColumnType:
    """Return the type of the labels other than "not applicable"."""
    match question.measurement:
        case "scale":
            return find_number_type(question.scale)
        case "set":
            return list[str]
        case "spans":
            return list[Span]
        case "rank":
            try:
                question.compare_labels("1", "2")
            except ValueError:  # it names its ranks
                return str
            return int
    return str


def format_label(question: Question | None, label: Label) -> Label:
    """Return a list as the text that a spreadsheet has for it, and any other label as it is."""
    if not isinstance(label, list):
        return label
    return format_cell(question, label) if question else "\n".join(label)


def format_list_labels(table: Table, questions: Sequence[Question]) -> Table:
    """Return `table` for CSV or XLSX."""
    questions_by_key = {question.key: question for question in questions}

    def format_labels(batch: Batch) -> Batch:
        row_questions = map(questions_by_key.get, batch["question"])
        return {"label": list(map(format_label, row_questions, batch["label"], strict=True))}

    return table.set_columns({}, format_labels)


def convert_labels(
    name: str, column_type: ColumnType, questions: Mapping[str, Question], batch: Batch
) -> Batch:
    """Return the column `name`, which is null in rows without a label of one of `questions`."""

    def convert_label(key: str, label: Label) -> Label:
        if key not in questions or label == "":
            return None
        if column_type is str:
            return str(format_label(questions[key], label))
        if isinstance(label, str) and questions[key].is_missing(label):
            return None
        return label if isinstance(label, list) else column_type(label)

    return {name: list(map(convert_label, batch["question"], batch["label"], strict=True))}


def add_label_types(table: Table, questions: Sequence[Question], has_means: bool) -> Table:
    """Return `table` for Parquet, in which a column has one type.

    `label` has the questions' type if they share one. Otherwise it is text, as in CSV, and a
    column is added for each other type. With `has_means`, a number can lie between two labels.
    """
    types = {question.key: get_label_type(question) for question in questions}
    if has_means or float in types.values():
        types = {key: float if hint is int else hint for key, hint in types.items()}
    allows_na = any(
        question.config.allow_na or any(map(question.is_missing, question.labels))
        for question in questions
    )
    names = {int: "number", float: "number", list[str]: "choices", list[Span]: "spans"}
    distinct_types = list(dict.fromkeys(types.values()))
    if len(distinct_types) == 1 and not allows_na:
        columns = {"label": distinct_types[0]}
    else:
        # `label` is converted last, since the other columns are computed from it.
        columns = {f"label_{names[hint]}": hint for hint in distinct_types if hint is not str}
        columns["label"] = str
    for name, hint in columns.items():
        selected = {row.key: row for row in questions if name == "label" or types[row.key] == hint}
        table = table.set_columns({name: hint}, partial(convert_labels, name, hint, selected))
    return table
