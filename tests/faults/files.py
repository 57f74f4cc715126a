"""Encoding a sample in each file format, and mutating it in that format."""

import gzip
import io
import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple
from zipfile import ZipFile

import openpyxl
import pyarrow
from pyarrow import parquet

from dialogues.files import InputFile
from tests.faults.mutations import mutate_bytes, mutate_value, overwrite_bytes
from tests.support.samples import to_csv


def encode_json(value):
    return json.dumps(value).encode()


def encode_lines(value):
    return b"\n".join(map(encode_json, value if isinstance(value, list) else [value]))


def list_rows(records):
    """Return the header and the rows. A nested value becomes JSON."""
    header = list(dict.fromkeys(key for record in records for key in record))
    values = [[record.get(key) for key in header] for record in records]
    return [header] + [
        [json.dumps(value) if isinstance(value, list | dict) else value for value in row]
        for row in values
    ]


def encode_csv(records):
    return to_csv(list_rows(records))


def encode_workbook(records):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in list_rows(records):
        book.active.append(row)
    book.save(file)
    return file.getvalue()


def encode_parquet(records):
    parquet.write_table(pyarrow.Table.from_pylist(records), file := io.BytesIO(), compression=None)
    return file.getvalue()


def mutate_workbook(content, rng):
    """Mutate one part, mostly the sheet, and keep the archive's checksums valid."""
    with ZipFile(io.BytesIO(content)) as source, ZipFile(file := io.BytesIO(), "w") as target:
        mutated_name = rng.choice(source.namelist() + ["xl/worksheets/sheet1.xml"] * 9)
        for name in source.namelist():
            part = source.read(name)
            target.writestr(name, mutate_bytes(part, rng) if name == mutated_name else part)
    return file.getvalue()


def mutate_gzip(content, rng):
    if rng.random() < 0.3:
        return overwrite_bytes(content, rng)
    return gzip.compress(mutate_bytes(gzip.decompress(content), rng))


# By extension: the encoder of a list of records, and the mutator of its bytes.
FORMATS = {
    "json": (encode_json, mutate_bytes),
    "jsonl": (encode_lines, mutate_bytes),
    "csv": (encode_csv, mutate_bytes),
    "xlsx": (encode_workbook, mutate_workbook),
    "parquet": (encode_parquet, overwrite_bytes),
    "gz": (None, mutate_gzip),
    "txt": (None, mutate_bytes),
}


class Sample(NamedTuple):
    content: Any  # bytes, or records
    read: Callable[[InputFile], Any]

    def encode_file(self, name):
        encode, _ = FORMATS[name.rpartition(".")[2]]
        is_encoded = isinstance(self.content, bytes)
        return InputFile(name, self.content if is_encoded else encode(self.content))

    def mutate_file(self, file, rng):
        """Mutate the records if the format can hold the result, and else the bytes of `file`."""
        encode, mutate = FORMATS[file.extension]
        if not isinstance(self.content, bytes) and rng.random() < 0.7:
            records = mutate_value(self.content, rng)
            with suppress(Exception):
                return InputFile(file.name, encode(records))
        return InputFile(file.name, mutate(file.data, rng))
