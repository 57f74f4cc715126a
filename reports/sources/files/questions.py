"""Builds each question of a table from its cells: labels, missing values and level."""

import numpy as np

from analysis.arrays import EncodedColumn, encode_column
from core.exceptions import UserError
from core.validation import UNSTORABLE_CHARACTERS
from dialogues.tables.base import normalize_column_name
from reports.judgements import LabelColumn
from reports.scales import parse_number
from reports.sources.files import labels, mturk
from reports.sources.files.layout import Layout


def read_questions(layout: Layout, notes: list[str]) -> list[LabelColumn]:
    """Append to `notes` what applies to all questions."""
    rows, options = layout.rows, layout.options
    if rejected_rows := mturk.find_rejected_rows(rows) if rows.is_mturk else []:
        notes.append(f"Rejected assignments were left out: {len(rejected_rows):,}.")
    rejected_indices = np.flatnonzero(np.isin(layout.file_rows, rejected_rows)).tolist()
    questions = []
    for name, cells in layout.label_cells.items():
        for index in rejected_indices:
            cells[index] = ""
        codes, names = encode_column(["", *cells])  # so that code 0 always means no label
        question = LabelColumn(name, EncodedColumn(codes[1:], names))
        labels.flatten_labels(question, layout.describe_row)
        require_valid_text(question.labels, layout)
        labels.remove_labels(question, options.missing)
        questions.append(question)
    set_levels(questions, layout)
    is_exact = bool(rows.detection) and not rows.is_mturk
    for question in questions:
        if not options.system_a:  # a comparison counts each label that is no choice
            labels.resolve_markers(question, options.missing, is_exact, layout.describe_row)
            if question.level == "nominal" and not question.order:
                labels.merge_typed_variants(question)
        if len(question.labels.names) == 1:
            raise UserError(f"The column {question.name!r} has no labels.")
        if is_exact and (count := int((question.labels.codes == 0).sum())):
            question.notes.append(f"Annotations with no answer to this question: {count:,}.")
    return questions


def require_valid_text(column: EncodedColumn, layout: Layout) -> None:
    """JSON inside a cell can hold escapes that the table reader has not validated."""
    for code, name in enumerate(column.names):
        if UNSTORABLE_CHARACTERS.search(name):
            location = layout.describe_row(int(np.argmax(column.codes == code)))
            raise UserError(f"{location}: a value has a null character or a lone surrogate.")


def set_levels(questions: list[LabelColumn], layout: Layout) -> None:
    """Detected questions are of mixed types, so `level` spares words if others are numbers."""
    options, detection = layout.options, layout.rows.detection
    levels = detection.levels if detection and not options.system_a else {}
    levels = {normalize_column_name(name): level for name, level in levels.items()}
    is_mixed = bool(detection) and any(labels.is_numeric(row.labels.names) for row in questions)
    for question in questions:
        question.level = options.level or levels.get(
            normalize_column_name(question.name), "nominal"
        )
        question.order = options.order
        is_words = is_mixed and all(parse_number(name) is None for name in question.labels.names)
        if is_words and not options.order:
            question.level = "nominal"
