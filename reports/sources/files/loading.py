"""Reads files as `Rows`, detecting MTurk batch files and annotation tools' exports."""

from collections.abc import Sequence

from core.exceptions import UserError
from dialogues.files import InputFile
from dialogues.tables.base import Table
from dialogues.tables.json_records import JSON_EXTENSIONS, build_json_table, read_json_records
from dialogues.tables.reader import read_table
from reports.options import AgreementOptions
from reports.sources.columns import LEADING_COLUMNS
from reports.sources.files import mturk, tools
from reports.sources.files.patterns import expand_pattern
from reports.sources.files.rows import MTURK_COLUMNS, Rows
from reports.sources.files.span_records import convert_span_records


def read_file(file: InputFile, options: AgreementOptions) -> Table | tools.Export:
    if file.extension in JSON_EXTENSIONS:  # a tool's record can exceed the size limit of a cell
        records = read_json_records(file.with_encoding(options.encoding))
        return (
            convert_span_records(file.name, records, options)
            or tools.detect_export(file.name, records)
            or build_json_table(file.name, records)
        )
    names = [expand_pattern(name, "1") for name in options.list_columns()]
    table = read_table(file, [*names, *LEADING_COLUMNS, *MTURK_COLUMNS], options)
    return tools.detect_table_export(table) or table


def read_rows(files: Sequence[InputFile], options: AgreementOptions) -> Rows:
    names = [*options.item, options.annotator or "", *options.label]
    is_positional = len(names) > 2 and all(map(str.isdecimal, names))
    if is_positional and not (options.no_header or options.header_row):
        raise UserError(
            "The columns are given as numbers. Use --no-header if the first row is data, or "
            "--header-row if the numbers are headings."
        )
    contents = [read_file(file, options) for file in files]
    tables = [content for content in contents if isinstance(content, Table)]
    exports = [content for content in contents if isinstance(content, tools.Export)]
    if exports:
        first = exports[0]
        others = [table.name for table in tables]
        if others := others + [row.file_name for row in exports if row.tool is not first.tool]:
            raise UserError(
                f"{first.file_name} is an export of {first.tool.title}, and {others[0]} is not. "
                "Report on them separately."
            )
        return Rows(*tools.convert_exports(exports))
    rows = Rows(tables)
    if rows.is_mturk:
        rows.detection = mturk.detect_columns(rows)
    return rows
