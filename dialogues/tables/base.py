"""A table of text cells, with its size limits and column lookup."""

from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from core.names import format_names
from core.spreadsheet import escape_formula, unescape_formula
from core.validation import UNSTORABLE_CHARACTERS
from dialogues.files import FileError
from dialogues.tables.nested import (
    NestedText,
    format_value,
    get_nested_value,
    iterate_paths,
    parse_nested,
)

MAX_COLUMNS = 5_000
PATH_SAMPLE_ROWS = 20
MAX_CELLS = 100_000_000
MAX_CELL_LENGTH = 1_000_000


def normalize_column_name(name: str) -> str:
    """Fold case, and treat spaces, hyphens and underscores as equal."""
    return "_".join(name.casefold().replace("-", " ").split())


@dataclass
class Table:
    name: str  # of the file
    header: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    row_numbers: list[int] = field(default_factory=list)  # in the file, from 1
    has_formula_guards: bool = False

    def find_column(self, *names: str) -> int | None:
        """Return the index of the first of `names` that exists. A dotted path adds its column."""
        for name in names:
            index = self.find_heading(name)
            if index is not None or (index := self.add_path_column(name)) is not None:
                return index
        return None

    def find_heading(self, name: str) -> int | None:
        header, normalized = (
            list(map(normalize_column_name, self.header)),
            normalize_column_name(name),
        )
        if header.count(normalized) > 1:
            raise FileError(self.name, f"two columns are named {name!r}.")
        return header.index(normalized) if normalized in header else None

    def split_path(self, path: str) -> tuple[int | None, list[str]]:
        """Return the column whose heading is the longest prefix of `path`, and the remainder."""
        segments = path.split(".")
        for length in range(len(segments) - 1, 0, -1):
            if (index := self.find_heading(".".join(segments[:length]))) is not None:
                return index, segments[length:]
        return None, []

    def add_path_column(self, path: str) -> int | None:
        """Append the values at `path`, if any row has one. The other rows get an empty cell."""
        parent_index, segments = self.split_path(path)
        cells: dict[int, str] = {}
        for row_index, cell in enumerate(self.get_column(parent_index) if segments else []):
            with suppress(LookupError):
                text = format_value(get_nested_value(cell, segments))
                text = text if self.is_nested(row_index, parent_index or 0) else str(text)
                cells[row_index] = validate_cell(self.name, self.row_numbers[row_index], text)
        if not cells:
            return None
        width = len(self.header)
        for row_index, row in enumerate(self.rows):
            text = cells.get(row_index, "")
            row[width:] = [""] * (width - len(row))
            row.append(escape_formula(text) if self.has_formula_guards else text)
        self.header.append(path)
        return width

    def list_paths(self, index: int) -> list[str]:
        """Return the dotted paths of the scalars in the first nested cells of a column."""
        values = filter(None, map(parse_nested, self.get_column(index)))
        sample = islice(values, PATH_SAMPLE_ROWS)
        paths = (path for value in sample for path in iterate_paths(value, self.header[index]))
        return list(dict.fromkeys(paths))

    def require_column(self, *names: str) -> int:
        if (index := self.find_column(*names)) is not None:
            return index
        parent_index, _ = self.split_path(names[0])
        if parent_index is not None and (paths := self.list_paths(parent_index)):
            cause = f"no row has a value at {names[0]!r}. Paths are: {format_names(paths)}."
            raise FileError(self.name, cause)
        raise FileError(self.name, self.describe_missing_column(names[0]))

    def describe_missing_column(self, name: str) -> str:
        headings = format_names(heading[:60] for heading in self.header if heading)
        return f"there is no column {name!r}. Its columns are: {headings}."

    def get_column(self, index: int | None) -> list[str]:
        """Return the stripped cells. With `index` None, every cell is empty."""
        if index is None:
            return [""] * len(self.rows)
        cells = [row[index].strip() if index < len(row) else "" for row in self.rows]
        return list(map(unescape_formula, cells)) if self.has_formula_guards else cells

    def is_nested(self, row_index: int, index: int) -> bool:
        row = self.rows[row_index]
        return index < len(row) and isinstance(row[index], NestedText)

    def make_error(self, row_index: int, cause: str) -> FileError:
        return FileError(self.name, cause, self.row_numbers[row_index])


def has_text(cells: list[str]) -> bool:
    return bool("".join(cells).strip())


def count_nonblank(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def check_shape(file_name: str, row_count: int, column_count: int) -> None:
    if not row_count:
        raise FileError(file_name, "it has no rows of data below a header.")
    if column_count > MAX_COLUMNS or row_count * column_count > MAX_CELLS:
        cause = f"it is over the limit of {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells."
        raise FileError(file_name, cause)


def validate_cell(file_name: str, row_number: int, text: str) -> str:
    """Return `text` if the database can store it."""
    if len(text) > MAX_CELL_LENGTH:
        raise FileError(file_name, f"a cell is over {MAX_CELL_LENGTH:,} characters.", row_number)
    if UNSTORABLE_CHARACTERS.search(text):
        raise FileError(file_name, "a cell has a null character or a lone surrogate.", row_number)
    return text
