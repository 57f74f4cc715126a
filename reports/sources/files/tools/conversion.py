"""Converts a tool's records to tables with a row for each annotation."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import PurePath
from typing import NamedTuple

from analysis.alpha import MEASUREMENT_LEVELS
from core.exceptions import UserError
from dialogues.files import FileError
from dialogues.tables.base import Table, check_shape, normalize_column_name, validate_cell
from dialogues.tables.json_records import JSONRecord
from dialogues.tables.nested import format_value
from reports.sources.files.detection import FREE_TEXT, MAX_LABEL_COUNT, Detection, is_free_text
from reports.sources.files.labels import is_numeric, parse_label
from reports.sources.files.tools.base import (
    FILE_ANNOTATOR,
    UNKNOWN_STATUS,
    Annotation,
    Answer,
    Exclusion,
    Tool,
)


class Export(NamedTuple):
    tool: Tool
    file_name: str
    records: Sequence[JSONRecord]


def read_annotations(export: Export, file_index: int, exclusions: Counter[str]) -> list[Annotation]:
    annotations = []
    directory_name = PurePath(export.file_name).parent.name
    for row_number, record in export.records:
        try:
            entries = list(export.tool.read_record(record))
        except AttributeError, LookupError, TypeError, ValueError:
            cause = f"this record does not have the structure of an export of {export.tool.title}."
            raise FileError(export.file_name, cause, row_number) from None
        for entry in entries:
            if isinstance(entry, Exclusion):
                exclusions[entry.description] += entry.entry_count
                continue
            entry.file_index, entry.row_number = file_index, row_number
            if entry.annotator is FILE_ANNOTATOR:
                entry.annotator = f"{directory_name} (file {file_index + 1})".strip()
            annotations.append(entry)
    return annotations


def infer_kind(cells: list[str]) -> str:
    counts = Counter(cells)
    labels = list(map(parse_label, counts))
    if None in labels:
        return "nested data"
    if is_numeric(counts):
        return "ordinal" if len(counts) <= MAX_LABEL_COUNT else "interval"
    if any(isinstance(label, list) for label in labels):
        return "nominal"
    is_unrepeated = len(counts) == len(cells) and any(" " in cell for cell in cells)
    is_varied = len(counts) > MAX_LABEL_COUNT and 2 * len(counts) > len(cells)
    return FREE_TEXT if is_unrepeated or is_varied or is_free_text(counts) else "nominal"


def classify_question(answers: list[Answer]) -> str:
    """Return a level of measurement, or the reason to leave the question out."""
    if not (cells := list(filter(None, (format_value(answer.value) for answer in answers)))):
        return "empty"
    kinds = {answer.kind for answer in answers} - {""}
    if reasons := kinds.difference(MEASUREMENT_LEVELS):
        return min(reasons)
    return kinds.pop() if len(kinds) == 1 else "nominal" if kinds else infer_kind(cells)


def assign_headings(names: Iterable[str], prefix: str, used_keys: set[str]) -> dict[str, str]:
    """Return a unique heading for each of `names`, adding `prefix` to one that is in use."""
    headings = {}
    for name in dict.fromkeys(names):
        heading = name.strip()
        while normalize_column_name(heading) in used_keys:
            heading = prefix + heading
        used_keys.add(normalize_column_name(heading))
        headings[name] = heading
    return headings


def convert_exports(exports: Sequence[Export]) -> tuple[list[Table], Detection]:
    """Return a table for each file, all with one header, and the roles of the columns."""
    tool, exclusions = exports[0].tool, Counter[str]()
    annotations = [
        annotation
        for index, export in enumerate(exports)
        for annotation in read_annotations(export, index, exclusions)
    ]
    notes = [f"{text}: {count:,}." for text, count in exclusions.items() if count]
    if not annotations:
        raise UserError(" ".join([f"This {tool.title} export has no annotations.", *notes]))
    if tool.resolve_answers:
        tool.resolve_answers(annotations)
    annotations.sort(key=lambda annotation: annotation.created_at)  # the order for `--repeats`
    answers_by_question = defaultdict(list)
    for name, answer in chain.from_iterable(row.answers.items() for row in annotations):
        answers_by_question[name].append(answer)

    key_columns = [tool.item_column, tool.annotator_column]
    used_keys = {"", *key_columns}
    questions = assign_headings(answers_by_question, "answer_", used_keys)
    fields = assign_headings((key for row in annotations for key in row.data), "data_", used_keys)
    header = [*key_columns, *questions.values(), *fields.values()]
    check_shape(exports[0].file_name, len(annotations), len(header))
    header = [validate_cell(exports[0].file_name, 1, heading) for heading in header]
    tables = [Table(export.file_name, list(header)) for export in exports]
    for row in annotations:
        answers = (row.answers[name].value if name in row.answers else None for name in questions)
        cells = map(format_value, [row.item, row.annotator, *answers, *map(row.data.get, fields)])
        table = tables[row.file_index]
        table.rows.append([validate_cell(table.name, row.row_number, cell) for cell in cells])
        table.row_numbers.append(row.row_number)

    detection = Detection(tool.item_column, tool.annotator_column)
    detection.unknown_status_count = exclusions[UNKNOWN_STATUS]
    detection.notes = [f"Read as an export of {tool.title}.", *notes]
    for name, heading in questions.items():
        kind = classify_question(answers_by_question[name])
        if level := next((level for level in MEASUREMENT_LEVELS if level == kind), None):
            detection.levels[heading] = level
        else:
            detection.omitted[heading] = kind
    return tables, detection


def check_statuses(detection: Detection | None, allow_drafts: bool) -> None:
    if detection and detection.unknown_status_count and not allow_drafts:
        raise UserError(
            f"This export has no status for {detection.unknown_status_count:,} of its answers, so "
            "drafts and discarded ones would count. Export again with statuses (in Argilla, "
            "to_list(flatten=True) or the Hub), or use --allow-drafts."
        )
