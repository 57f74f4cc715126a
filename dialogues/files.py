"""An input file in memory, from a path or an upload, and the errors that point into one."""

import hashlib
import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePath

from core.exceptions import UserError
from core.forms import normalize_newlines

MAX_UPLOAD_BYTES = 500 * 2**20
MAX_LOCAL_FILE_BYTES = 2**31  # the training files of the grounded corpora are near 1 GiB
MAX_CAUSE_LENGTH = 1_500
# Binary formats that no text encoding can read, by their leading bytes.
CAUSE_BY_SIGNATURES = {
    (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a"): "this is an image, not a data file.",
    (b"%PDF-",): "this is a PDF document, not a data file.",
    (b"PK\x03\x04", b"\x1f\x8b"): "this is compressed, not text. Unpack it, or save it as text.",
}


class FileError(UserError):
    def __init__(self, file_name: str, cause: str, row_number: int | None = None) -> None:
        location = f"{file_name}, row {row_number}" if row_number else file_name
        if len(cause) > MAX_CAUSE_LENGTH:  # it quotes a long value, and may end with a hint
            cause = f"{cause[: MAX_CAUSE_LENGTH // 2]}…{cause[-MAX_CAUSE_LENGTH // 2 :]}"
        super().__init__(f"{location}: {cause}")


def check_file_size(file_name: str, size: int, max_size: int = MAX_UPLOAD_BYTES) -> None:
    if size > max_size:
        raise FileError(file_name, f"it is over the limit of {max_size >> 20:,} MiB. Split it.")


@dataclass(frozen=True)
class InputFile:
    name: str
    data: bytes
    encoding: str = "UTF-8"

    @classmethod
    def from_path(cls, path: Path) -> InputFile:
        check_file_size(str(path), path.stat().st_size, MAX_LOCAL_FILE_BYTES)
        return cls(os.fsencode(path).decode(errors="replace"), path.read_bytes())

    def with_encoding(self, encoding: str) -> InputFile:
        """An empty `encoding` keeps the current one."""
        return replace(self, encoding=encoding) if encoding else self

    @property
    def extension(self) -> str:
        return PurePath(self.name).suffix.lower().lstrip(".")

    @cached_property
    def text(self) -> str:
        """The decoded data, without a byte-order mark and with LF line endings."""
        hint = "Save it as UTF-8, or name its encoding (--encoding)."
        try:
            text = self.data.decode(self.encoding).removeprefix("\ufeff")
        except UnicodeDecodeError as error:
            for signatures, cause in CAUSE_BY_SIGNATURES.items():
                if self.data.startswith(signatures):
                    raise FileError(self.name, cause) from None
            row_number = self.data.count(b"\n", 0, error.start) + 1
            raise FileError(self.name, f"this is not {self.encoding}. {hint}", row_number) from None
        if "\0" in text:
            raise FileError(self.name, f"it contains null characters. {hint}")
        return normalize_newlines(text)

    def split_lines(self) -> list[str]:
        return self.text.removesuffix("\n").split("\n") if self.text else []

    def get_provenance(self) -> dict[str, str]:
        """Return the base name and digest. The directory is omitted, since this is published."""
        return {"name": PurePath(self.name).name, "sha256": hashlib.sha256(self.data).hexdigest()}
