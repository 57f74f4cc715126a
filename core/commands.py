"""The base class, argument types and output handling of management commands."""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from django.core.management.base import BaseCommand, CommandParser
from pydantic import BaseModel

from core.exceptions import UserError
from core.validation import validate_model

BINARY_FORMATS = {"xlsx", "parquet", "release", "otters"}


class SegueCommand(BaseCommand):
    requires_system_checks: Any = []
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath"),
        *("--traceback", "--no-color", "--force-color"),
    }

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        return super().create_parser(prog_name, subcommand, allow_abbrev=False, **kwargs)

    def write_status(self, message: str) -> None:
        """Write `message` to standard error, so that standard output can be piped."""
        self.stderr.write(message, style_func=str)


def sanitize_for_terminal(text: str) -> str:
    """Replace line breaks and control characters, which a terminal would interpret."""
    return "".join(character if character.isprintable() else " " for character in text)


def parse_positive_int(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 2**31:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 up, not {text!r}")
    return int(text)


def validate_options[M: BaseModel](schema: type[M], options: dict[str, Any]) -> M:
    """Validate a command's `options`. An omitted option takes the default in `schema`."""
    values = {name: options[name] for name in schema.model_fields if options.get(name) is not None}
    return validate_model(schema, values)


def add_output_arguments(parser: argparse.ArgumentParser, formats: list[str]) -> None:
    parser.add_argument(
        "--format", choices=formats, help=f"default: the file's extension, or else {formats[0]}"
    )
    parser.add_argument("-o", "--output", type=Path, metavar="FILE")


def resolve_format(format: str | None, output: Path | None, formats: list[str]) -> str:
    """Return `format`, or else the extension of `output`, or else the first of `formats`."""
    extension = output.suffix.lower().lstrip(".") if output else ""
    if not format and extension not in (*formats, "", "txt"):
        raise UserError(
            f"Unknown extension .{extension}. Choose a format with --format: {', '.join(formats)}."
        )
    return format or (extension if extension in formats else formats[0])


@contextmanager
def open_output(path: Path | None, format: str) -> Iterator[IO[bytes]]:
    """Open standard output, or a file at `path` that is written only if the block succeeds."""
    if path is None:
        if format in BINARY_FORMATS and os.isatty(1):
            raise UserError(f"The {format} format is not text. Name a file with -o.")
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with tempfile.TemporaryFile() as buffer:
        yield buffer
        buffer.seek(0)
        with path.open("wb") as file:
            shutil.copyfileobj(buffer, file)
