"""Writes Parquet with a declared schema, so that no type depends on the first rows."""

from collections.abc import Iterable, Mapping, Sequence
from typing import IO, Any, get_args, get_type_hints, is_typeddict

import pyarrow
from pyarrow import parquet

from reports.exports.tables import ColumnType

ROW_GROUP_BYTES = 16 * 2**20  # uncompressed. One row group is held in memory
SCALAR_TYPES = {str: pyarrow.string(), int: pyarrow.int64(), float: pyarrow.float64()}


def convert_type(column_type: ColumnType) -> pyarrow.DataType:
    if is_typeddict(column_type):
        fields = get_type_hints(column_type)
        return pyarrow.struct({name: convert_type(hint) for name, hint in fields.items()})
    if arguments := get_args(column_type):
        return pyarrow.list_(convert_type(*arguments))
    return SCALAR_TYPES[column_type]


def write_parquet(
    types: Mapping[str, ColumnType], batches: Iterable[Sequence[Sequence[Any]]], file: IO[bytes]
) -> None:
    """Each of `batches` has a column for each of `types`."""
    schema = pyarrow.schema({name: convert_type(hint) for name, hint in types.items()})
    with parquet.ParquetWriter(file, schema) as writer:
        row_group, byte_count = [], 0
        for columns in batches:
            row_group.append(pyarrow.record_batch(columns, schema=schema))
            if (byte_count := byte_count + row_group[-1].nbytes) >= ROW_GROUP_BYTES:
                writer.write_table(pyarrow.Table.from_batches(row_group))
                row_group, byte_count = [], 0
        if row_group:
            writer.write_table(pyarrow.Table.from_batches(row_group))
