"""The registry of annotation tools, and the detection of their exports."""

from collections.abc import Iterable, Sequence
from typing import Any

from dialogues.tables.base import Table
from dialogues.tables.json_records import JSONRecord
from dialogues.tables.nested import parse_nested
from reports.sources.files.tools import argilla, label_studio, potato
from reports.sources.files.tools.base import Tool
from reports.sources.files.tools.conversion import Export, check_statuses, convert_exports

__all__ = [
    "TOOLS",
    "Export",
    "check_statuses",
    "convert_exports",
    "detect_export",
    "detect_table_export",
]

TOOLS = [label_studio.TOOL, argilla.TOOL, potato.TOOL]


def find_tool(records: Iterable[Any]) -> Tool | None:
    objects = (record for record in records if isinstance(record, dict))
    return next((tool for record in objects for tool in TOOLS if tool.matches_record(record)), None)


def detect_export(file_name: str, records: Sequence[JSONRecord]) -> Export | None:
    """Any record can identify the tool, since the first items may have no annotations."""
    tool = find_tool(record for _, record in records)
    return Export(tool, file_name, records) if tool else None


def detect_table_export(table: Table) -> Export | None:
    """Detect an export that was saved as Parquet or CSV, with JSON in its cells."""
    first_row = dict(zip(table.header, map(parse_cell, table.rows[0]), strict=False))
    if not (tool := find_tool([dict.fromkeys(table.header) | first_row])):
        return None
    columns = (map(parse_cell, table.get_column(index)) for index in range(len(table.header)))
    records = (dict(zip(table.header, row, strict=True)) for row in zip(*columns, strict=True))
    return Export(tool, table.name, list(zip(table.row_numbers, records, strict=True)))


def parse_cell(cell: str) -> Any:
    value = parse_nested(cell)
    return (cell or None) if value is None else value
