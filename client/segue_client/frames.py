"""Conversions between DataFrames and JSON Lines."""

import json
import math
import re
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd

INTEGER_SCALE = re.compile(r"(0|-?[1-9][0-9]*)(\|(0|-?[1-9][0-9]*))+")


def convert_value(value: Any) -> Any:
    """Return `value` in JSON's types. `DataFrame.to_json` would round floats."""
    if isinstance(value, Mapping):
        return {str(key): convert_value(element) for key, element in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return list(map(convert_value, value))
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return None
    if isinstance(value, float | np.floating):
        return float(str(value)) if math.isfinite(value) else str(value)  # a float32's own digits
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal | UUID | pd.Timedelta | pd.Period | pd.Interval | np.datetime64):
        return str(value)
    if isinstance(value, np.integer | np.bool_):
        return value.item()
    if isinstance(value, str | int):
        return value
    raise TypeError(f"a value has the type {type(value).__name__}, which JSON cannot hold")


def encode_frame(frame: pd.DataFrame) -> bytes:
    """Return JSON Lines. A named index becomes a column, unless a column has its name."""
    if not isinstance(frame, pd.DataFrame):
        raise TypeError(f"frame must be a pandas DataFrame, not a {type(frame).__name__}.")
    if frame.empty:
        raise ValueError(f"frame has {len(frame)} rows and {len(frame.columns)} columns.")
    if levels := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(levels)
    columns = {}
    for name, series in frame.items():
        if str(name) in columns:
            raise ValueError(f"Two columns are named {str(name)!r}. Rename or drop one.")
        try:
            columns[str(name)] = list(map(convert_value, series.array))
        except TypeError as error:
            raise TypeError(f"Column {name!r}: {error}. Convert or drop the column.") from None
    rows = zip(*columns.values(), strict=True)
    return "\n".join(json.dumps(dict(zip(columns, row, strict=True))) for row in rows).encode()


def decode_labels(data: bytes) -> pd.DataFrame:
    """Read an export in JSON Lines, in which the points of a rating scale are strings."""
    records = list(map(json.loads, data.splitlines()))
    for record in records:
        scale = record.get("scale", "")
        if INTEGER_SCALE.fullmatch(scale) and record["label"] in scale.split("|"):
            record["label"] = int(record["label"])
    return pd.DataFrame(records)
