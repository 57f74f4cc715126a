"""Converts JSON records of texts and their annotators' spans to Segue's own answer table."""

import json
from collections.abc import Sequence
from hashlib import sha256
from typing import Any, Self

from pydantic import BaseModel, model_validator

from core.exceptions import UserError
from core.validation import validate_model
from dialogues.files import FileError
from dialogues.tables.base import Table, normalize_column_name, validate_cell
from dialogues.tables.json_records import JSONRecord
from dialogues.tables.nested import format_value
from reports.options import AgreementOptions
from reports.scales import fold_label
from reports.sources import columns

HEADER = [*columns.LEADING_COLUMNS, "type", "scale", "system", "response"]
QUESTION_NAME = "spans"


class RecordSpan(BaseModel):
    start: int
    end: int
    category: str | int


class RecordAnnotation(BaseModel):
    annotator: str | int
    spans: list[RecordSpan]


class SpanRecord(BaseModel, extra="allow"):
    item: str | int
    system: str | int = ""
    text: str
    annotations: list[RecordAnnotation]

    def list_spans(self) -> list[RecordSpan]:
        return [span for annotation in self.annotations for span in annotation.spans]

    @model_validator(mode="after")
    def check_spans(self) -> Self:
        for span in self.list_spans():
            if not 0 <= span.start < span.end <= len(self.text):
                raise ValueError(
                    f"the span from {span.start} to {span.end} is empty or outside the text, "
                    f"which has {len(self.text)} code points"
                )
            if not str(span.category).strip() or columns.SCALE_SEPARATOR in str(span.category):
                raise ValueError(f"a category is blank or contains {columns.SCALE_SEPARATOR}")
        return self


def has_span_annotations(record: Any) -> bool:
    annotations = record.get("annotations") if isinstance(record, dict) else None
    return isinstance(annotations, list) and any(
        isinstance(annotation, dict) and annotation.keys() >= {"annotator", "spans"}
        for annotation in annotations
    )


def parse_record(file_name: str, row_number: int, record: Any) -> SpanRecord:
    try:
        return validate_model(SpanRecord, record)
    except UserError as error:
        raise FileError(file_name, str(error), row_number) from None


def format_spans(spans: Sequence[RecordSpan], text: str) -> str:
    return json.dumps(
        [
            dict(span, category=str(span.category).strip(), text=text[span.start : span.end])
            for span in spans
        ]
    )


def convert_span_records(
    file_name: str, records: Sequence[JSONRecord], options: AgreementOptions
) -> Table | None:
    """Return None if `records` have another layout, or `options` name columns of their own."""
    has_other_columns = not set(filter(None, options.list_columns())) <= set(HEADER)
    if has_other_columns or not any(has_span_annotations(record) for _, record in records):
        return None
    parsed = [(number, parse_record(file_name, number, record)) for number, record in records]
    names = (str(span.category).strip() for _, record in parsed for span in record.list_spans())
    scale = columns.SCALE_SEPARATOR.join(
        sorted({fold_label(name): name for name in names}.values())
    )
    # Other fields are kept for `--by`, unless the reader would take them for a study's design.
    reserved = {*HEADER, *columns.OPTIONAL_COLUMNS}
    fields = {
        name: columns.METADATA_PREFIX * (normalize_column_name(name) in reserved) + name
        for _, record in parsed
        for name in record.model_extra or ()
    }
    table = Table(file_name, [*HEADER, *fields.values()])
    for number, record in parsed:
        item, system, text = str(record.item), str(record.system), record.text
        task = sha256(json.dumps([item, system, text]).encode()).hexdigest()  # the same in any file
        values = [format_value((record.model_extra or {}).get(name)) for name in fields]
        for annotation in record.annotations:
            label = format_spans(annotation.spans, text)
            cells = [item, task, str(annotation.annotator), QUESTION_NAME, label, "counted"]
            cells += ["spans", scale, system, text, *values]
            table.rows.append([validate_cell(file_name, number, cell) for cell in cells])
            table.row_numbers.append(number)
    return table
