"""Item metadata as extra columns of an exported table."""

from collections.abc import Iterable

from dialogues.tables.base import normalize_column_name
from reports.exports.tables import Batch, Table
from reports.sources.columns import METADATA_PREFIX, OPTIONAL_COLUMNS


def name_columns(names: Iterable[str], header: list[str]) -> list[str]:
    """Prefix each name that `header` has, or that `segue agreement` would read as the design."""
    used_names, columns = {*map(normalize_column_name, header), *OPTIONAL_COLUMNS}, []
    for name in names:
        while normalize_column_name(name) in used_names:
            name = METADATA_PREFIX + name
        used_names.add(normalize_column_name(name))
        columns.append(name)
    return columns


def append_columns(table: Table, metadata: dict[str, dict[str, str]]) -> Table:
    """`metadata` has each column's values by item key."""
    columns = dict(zip(name_columns(metadata, list(table.types)), metadata.values(), strict=True))

    def compute_columns(batch: Batch) -> Batch:
        return {
            name: [values.get(key, "") for key in batch["item"]] for name, values in columns.items()
        }

    return table.set_columns(dict.fromkeys(columns, str), compute_columns)
