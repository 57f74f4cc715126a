"""CSV and XLSX writers. A cell is a string, a number, None or a tuple of lines."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import IO, Any

lazy import xlsxwriter

from core.exceptions import UserError
from core.spreadsheet import FORMULA_START, escape_formula

Sheets = dict[str, Iterable[Sequence[Any]]]
COLUMN_WIDTH = 18
MAX_CELL_LENGTH = 32_767


def join_lines(cell: Any) -> Any:
    return "\n".join(cell) if type(cell) is tuple else cell


def escape_cell(cell: Any) -> Any:
    return escape_formula(text) if isinstance(text := join_lines(cell), str) else cell


def escape_column(cells: Sequence[Any]) -> Iterable[Any]:
    """Most cells repeat, and few change."""
    candidates = set(cells)
    if set(map(type, candidates)) == {str}:
        candidates = set(filter(FORMULA_START.match, candidates))
    changes = {cell: text for cell in candidates if (text := escape_cell(cell)) is not cell}
    return map(changes.get, cells, cells, strict=True) if changes else cells


def write_csv(rows: Iterable[Sequence[Any]], file: IO[bytes]) -> None:
    """Write UTF-8, escaping text that a spreadsheet would evaluate as a formula."""
    write_escaped_rows((map(escape_cell, row) for row in rows), file)


def write_csv_columns(columns: Sequence[Sequence[Any]], file: IO[bytes]) -> None:
    """Write the rows of `columns` as `write_csv` does, but faster."""
    write_escaped_rows(zip(*map(escape_column, columns), strict=True), file)


def write_escaped_rows(rows: Iterable[Iterable[Any]], file: IO[bytes]) -> None:
    with io.TextIOWrapper(buffer := io.BytesIO(), "utf-8", newline="") as text_file:
        csv.writer(text_file).writerows(rows)
        text_file.flush()
        file.write(buffer.getvalue())


def write_xlsx(sheets: Sheets, file: IO[bytes]) -> None:
    """Write strings as text, never as formulas. Each sheet's first row is its header."""
    with xlsxwriter.Workbook(file, {"constant_memory": True}) as workbook:
        bold = workbook.add_format({"bold": True})
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name)
            sheet.freeze_panes(1, 0)
            sheet.set_column(0, 50, COLUMN_WIDTH)
            header: Sequence[Any] = []
            for row_index, row in enumerate(rows):
                header, style = header or row, None if row_index else bold
                for index, cell in enumerate(map(join_lines, row)):
                    write_cell = sheet.write_string if isinstance(cell, str) else sheet.write_number
                    # xlsxwriter returns a non-zero code when it truncates or drops a cell.
                    if cell not in (None, "") and write_cell(row_index, index, cell, style):
                        column = header[index] if row_index and index < len(header) else index + 1
                        cause = describe_overflow(name, row_index + 1, column, cell)
                        raise UserError(f"{cause} Choose the CSV or JSON format.")


def describe_overflow(sheet_name: str, row_number: int, column: Any, cell: Any) -> str:
    if isinstance(cell, str) and len(cell) > MAX_CELL_LENGTH:
        return (
            f"Sheet {sheet_name!r}, row {row_number:,}, column {column!r} has {len(cell):,} "
            f"characters, and an Excel cell holds {MAX_CELL_LENGTH:,}."
        )
    return f"Sheet {sheet_name!r} exceeds Excel's limit of 1,048,576 rows or 16,384 columns."
