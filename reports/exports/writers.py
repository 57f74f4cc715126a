"""Writes a `Table` as CSV, XLSX, JSON Lines or Parquet."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import chain
from typing import IO, Any

from pydantic_core import to_json

from reports.exports.tables import Table
from reports.spreadsheets import write_csv, write_csv_columns, write_xlsx
lazy from reports.exports.parquet import write_parquet


def write_table(table: Table, format: str, file: IO[bytes]) -> None:
    header = list(table.types)
    batches = ([batch[name] for name in header] for batch in table.batches)
    with closing(table.batches):
        if format == "parquet":
            write_parquet(table.types, batches, file)
        elif format == "jsonl":
            for columns in batches:
                records = (dict(zip(header, row, strict=True)) for row in iterate_rows(columns))
                file.write(b"\n".join([*map(to_json, records), b""]))
        elif format == "xlsx":
            rows = chain.from_iterable(map(iterate_rows, batches))
            write_xlsx({"answers": chain([header], rows)}, file)
        else:
            write_csv([header], file)
            for columns in batches:
                write_csv_columns(columns, file)


def iterate_rows(columns: Sequence[Sequence[Any]]) -> Iterator[Sequence[Any]]:
    return zip(*columns, strict=True)
