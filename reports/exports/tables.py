"""An exported table: typed columns, streamed in batches."""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from itertools import batched
from typing import Any, NamedTuple

BATCH_ROW_COUNT = 500

type Batch = dict[str, Sequence[Any]]  # cells by column name. Other entries are not written
# `str`, `int`, `float`, a `TypedDict`, or a list of one of them. Any cell can also be None.
type ColumnType = Any


class Table(NamedTuple):
    types: dict[str, ColumnType]  # by column name, in column order
    batches: Generator[Batch]  # closing it closes its database cursor

    def set_columns(
        self, types: Mapping[str, ColumnType], compute: Callable[[Batch], Batch]
    ) -> Table:
        """Return a table in which `compute` adds or replaces the columns that `types` names."""

        def iterate_batches() -> Generator[Batch]:
            with closing(self.batches):
                yield from (batch | compute(batch) for batch in self.batches)

        return Table({**self.types, **types}, iterate_batches())


def get_column_types(
    names: Sequence[str], types: Mapping[str, ColumnType]
) -> dict[str, ColumnType]:
    """A column that `types` does not name holds text."""
    return {name: types.get(name, str) for name in names}


def collect_rows(rows: Generator[Sequence[Any]], types: Mapping[str, ColumnType]) -> Table:
    """`rows` begin with the header."""
    header = next(rows)

    def iterate_batches() -> Generator[Batch]:
        with closing(rows):
            for batch in batched(rows, BATCH_ROW_COUNT, strict=False):
                yield dict(zip(header, zip(*batch, strict=True), strict=True))

    return Table(get_column_types(header, types), iterate_batches())
