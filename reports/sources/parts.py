"""Turns one question's rows of the answer table into a `LabelColumn`.

A study's report and its export's both come through here, so their figures are the same.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, TypedDict

import numpy as np
from pydantic import TypeAdapter

from analysis.alpha import MeasurementLevel
from analysis.arrays import EncodedColumn, IntArray, combine_codes, encode_column
from analysis.comparison import OUTCOMES
from annotation.questions.base import NA_SPELLINGS, Question
from core.exceptions import UserError
from core.names import format_names
from dialogues.records import parse_turns
from reports.judgements import Judgements, LabelColumn
from reports.scales import fold_label
from reports.sources.rankings import build_pair_table


class Span(TypedDict):
    start: int
    end: int
    category: str
    text: str


SPAN_LIST_ADAPTER = TypeAdapter(list[Span])


class QuestionSpec(NamedTuple):
    """What the answer table says about a question."""

    name: str
    type: type[Question]
    level: MeasurementLevel
    scale: list[str]  # its labels or categories. Of an interval scale, the two ends are enough

    def is_not_applicable(self, cell: str) -> bool:
        return cell.casefold() in NA_SPELLINGS and (
            self.level == "ordinal" or cell.casefold() not in map(str.casefold, self.scale)
        )


class Parts(NamedTuple):
    """Columns with an entry for each part of each answer. One that does not apply is None."""

    rows: IntArray  # into the source table
    labels: EncodedColumn  # the cells, as in a CSV export
    turns: IntArray | None = None  # from 1
    systems: EncodedColumn | None = None  # of the response, if a task has several
    shown_positions: IntArray | None = None  # identical texts share one

    def select_rows(self, indexes: IntArray) -> Parts:
        return Parts(
            self.rows[indexes],
            self.labels.select_rows(indexes),
            None if self.turns is None else self.turns[indexes],
            self.systems and self.systems.select_rows(indexes),
            None if self.shown_positions is None else self.shown_positions[indexes],
        )


def build_column(source: Judgements, spec: QuestionSpec, parts: Parts) -> LabelColumn:
    """Raise `UserError` if a cell is not a label of `spec`."""
    measurement, names = spec.type.measurement, parts.labels.names
    is_missing = np.array(list(map(spec.is_not_applicable, names)), bool)[parts.labels.codes]
    missing_count = count_distinct_parts(source, parts.select_rows(np.flatnonzero(is_missing)))
    parts = parts.select_rows(np.flatnonzero(~is_missing))
    column = LabelColumn(spec.name, parts.labels, spec.level, list(spec.scale))
    column.not_applicable_count = missing_count
    column.notes += filter(None, [spec.type.report_note])
    if measurement == "rank":
        column.table, column.labels = build_pair_table(source, spec.type, *parts)
        column.level, column.order = "nominal", OUTCOMES
        return column
    column.table = table = build_table(source, parts, has_pairing=measurement == "preference")
    if measurement == "preference":
        is_graded = spec.scale in spec.type.graded_scales
        column.level, column.order = ("ordinal", spec.scale) if is_graded else ("nominal", OUTCOMES)
    elif measurement != "scale":
        column.measurement = measurement
        column.labels = encode_values(spec, parts.labels, table)
    elif spec.level == "interval" and spec.type.is_continuous:
        # The ends bound the intervals, even if nobody chose them.
        codes, names = encode_column([*parts.labels.names, *spec.scale])
        column.labels = EncodedColumn(codes[parts.labels.codes], names)
        column.order, column.is_continuous = [], True
    else:
        column.order = [label for label in spec.scale if not spec.is_not_applicable(label)]
    return column


def count_distinct_parts(source: Judgements, parts: Parts) -> int:
    """Overlapping exports repeat parts."""
    table = build_table(source, parts, has_pairing=False)
    return len(np.unique(combine_codes(table.unit, table.annotator.codes)))


def build_table(source: Judgements, parts: Parts, has_pairing: bool) -> Judgements:
    """Return a row for each part. A turn or a side is a unit of agreement by itself."""
    table = source.select_rows(parts.rows, parts.turns)
    if parts.systems:
        table = replace(
            table,
            unit=combine_codes(table.unit, parts.systems.codes),
            system=parts.systems,
            response=combine_codes(table.item.codes, parts.systems.codes),
        )
    return table if has_pairing else replace(table, pairing=None, stopping=None)


def encode_values(spec: QuestionSpec, cells: EncodedColumn, table: Judgements) -> EncodedColumn:
    """Return `cells` as JSON texts, so that equal values have equal codes."""
    texts = []
    for code, cell in enumerate(cells.names):
        try:
            texts.append(json.dumps(parse_value(spec, cell)))
        except ValueError as error:
            location = table.describe_row(int(np.argmax(cells.codes == code)))
            raise UserError(f"{location}: {cell[:60]!r} in {spec.name!r} {error}") from None
    codes, names = encode_column(texts)
    return EncodedColumn(codes[cells.codes], names)


def parse_value(spec: QuestionSpec, cell: str) -> str | list[str] | list[Span]:
    if spec.type.measurement == "text":
        return cell
    if spec.type.measurement == "set":
        return sorted(set(match_categories(spec, " ".join(parse_turns(cell)).split())))
    try:
        spans = SPAN_LIST_ADAPTER.validate_json(cell)
    except ValueError:
        spans = None
    if spans is None or not all(0 <= span["start"] < span["end"] for span in spans):
        raise ValueError("is not a JSON list of spans with start, end, category and text.")
    categories = match_categories(spec, [span["category"] for span in spans])
    return [span | {"category": name} for span, name in zip(spans, categories, strict=True)]


def match_categories(spec: QuestionSpec, names: Sequence[str]) -> list[str]:
    """Return `names` as `spec.scale` spells them."""
    if set(names) <= set(spec.scale):
        return list(names)
    spellings = {fold_label(name): name for name in spec.scale}
    if any(fold_label(name) not in spellings for name in names):
        raise ValueError(f"has a category that is not in its scale: {format_names(spec.scale)}.")
    return [spellings[fold_label(name)] for name in names]
