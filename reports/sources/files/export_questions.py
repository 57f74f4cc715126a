"""Reads each question's description and parts from Segue's own answer table."""

from collections.abc import Iterator

import numpy as np

from analysis.alpha import MEASUREMENT_LEVELS, MeasurementLevel
from analysis.arrays import BoolArray, EncodedColumn, IntArray, encode_column
from annotation.questions import get_question_type
from annotation.questions.base import NA_SPELLINGS, Question
from core.exceptions import UserError
from core.names import format_names
from reports.judgements import Judgements, LabelColumn
from reports.options import AgreementOptions
from reports.scales import merge_spellings, parse_number
from reports.sources import columns
from reports.sources.files.labels import remove_labels
from reports.sources.files.rows import Rows
from reports.sources.parts import Parts, QuestionSpec, build_column

LEVELS_BY_NAME: dict[str, MeasurementLevel] = {level: level for level in MEASUREMENT_LEVELS}
DESCRIPTION_COLUMNS = ["type", "level", "scale"]
PART_COLUMNS = ["label", "turn", "system", "shown_position"]
type Cells = dict[str, EncodedColumn]


def read_questions(
    rows: Rows, options: AgreementOptions, source: Judgements, is_counted: BoolArray
) -> Iterator[LabelColumn]:
    cells = {
        name: encode_column(rows.get_column(name, is_required=name == "label"))
        for name in [*DESCRIPTION_COLUMNS, *PART_COLUMNS]
    }
    question, _ = merge_spellings(rows.encode_required("question", is_counted))
    counted_rows = np.flatnonzero(is_counted)
    codes = question.codes[counted_rows]
    for code in codes[np.sort(np.unique(codes, return_index=True)[1])].tolist():
        question_rows = counted_rows[codes == code]
        selected = {name: column.select_rows(question_rows) for name, column in cells.items()}
        spec = read_spec(question.names[code], selected, options, source)
        parts = read_parts(spec, selected, question_rows, source)
        if spec.type.measurement in ("scale", "preference"):
            column = LabelColumn(spec.name, parts.labels)
            remove_labels(column, options.missing)
            notes, parts = column.notes, parts._replace(labels=column.labels)
        else:
            notes = []
        column = build_column(source, spec, parts)
        column.notes += notes
        yield column


def read_spec(
    name: str, cells: Cells, options: AgreementOptions, source: Judgements
) -> QuestionSpec:
    """A format 1 export has no type column. Its questions have their kind's default type."""
    level, scale = (cells[key].names[cells[key].codes[0]] for key in ("level", "scale"))
    default_type = "preference" if source.pairing else "choice"
    default_type = "text" if level.lower() == columns.FREE_TEXT_LEVEL else default_type
    type_names = {cell.lower() or default_type for cell in cells["type"].names}
    if len(type_names) > 1:
        raise UserError(
            f"The question {name!r} has several types: {format_names(sorted(type_names))}."
        )
    question_type = get_question_type(type_names.pop())
    if question_type.measurement == "preference" and not source.pairing:
        raise UserError(f"The question {name!r} needs the columns system_a and system_b.")
    is_ordered = "ordinal" in map(str.lower, cells["level"].names) and not options.order
    check_scales(name, question_type, cells["scale"].names, is_ordered)
    order = list(filter(None, scale.split(columns.SCALE_SEPARATOR)))
    spec = QuestionSpec(name, question_type, LEVELS_BY_NAME.get(level.lower(), "nominal"), order)
    if question_type.measurement != "scale":
        return spec
    return spec._replace(level=options.level or spec.level, scale=list(options.order or order))


def check_scales(
    name: str, question_type: type[Question], cells: list[str], is_ordered: bool
) -> None:
    """Raise `UserError` if a label would have different meanings in several studies' exports.
    Ungraded preferences are checked label by label instead."""
    scales = [cell.lower().split(columns.SCALE_SEPARATOR) for cell in cells if cell]
    is_graded = any(scale in question_type.graded_scales for scale in scales)
    if question_type.measurement == "preference" and not is_graded:
        return
    # A format 1 export lists "not applicable" among the labels.
    scales = [[label for label in scale if label not in NA_SPELLINGS] for scale in scales]
    if len({tuple(scale if is_ordered else sorted(scale)) for scale in scales}) > 1:
        raise UserError(
            f"The question {name!r} has several scales: {format_names(cells)}. Report the files "
            "separately, or rename the question in one of them."
        )


def read_parts(spec: QuestionSpec, cells: Cells, rows: IntArray, source: Judgements) -> Parts:
    def read_numbers(name: str) -> IntArray | None:
        codes, names = cells[name]
        numbers = np.array([parse_number(cell or "0") for cell in names], float)[codes]
        if (is_invalid := ~(numbers >= 0) | (numbers % 1 > 0) | (numbers > 1e6)).any():
            location = source.describe_row(int(rows[is_invalid][0]))
            raise UserError(f"{location}: {name!r} must be a whole number from 1.")
        return numbers.astype(np.int64) if any(names) else None

    is_ranking = spec.type.measurement == "rank"
    has_systems = not source.system and (is_ranking or any(cells["system"].names))
    positions = read_numbers("shown_position")
    if is_ranking and positions is None and all(map(spec.is_not_applicable, cells["label"].names)):
        positions = np.zeros_like(rows)
    systems = cells["system"] if has_systems else None
    return Parts(rows, cells["label"], read_numbers("turn"), systems, positions)
