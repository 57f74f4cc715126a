"""Validating the records of a JSON corpus against a pydantic model."""

import math
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from core.exceptions import UserError
from core.validation import UNSTORABLE_CHARACTERS, validate_model
from dialogues.files import FileError, InputFile
from dialogues.tables.base import MAX_CELL_LENGTH
from dialogues.tables.json_records import JSONRecord, read_json_records


def clean_text(text: str) -> str:
    if UNSTORABLE_CHARACTERS.search(text):
        raise ValueError("has a null character or a lone surrogate")
    return text.strip()


def is_nan(value: Any) -> bool:
    """pandas writes a missing value as NaN, which Python's JSON parser accepts."""
    return isinstance(value, float) and math.isnan(value)


CorpusText = Annotated[
    str,
    Field(max_length=MAX_CELL_LENGTH),
    AfterValidator(clean_text),
    BeforeValidator(lambda value: "" if is_nan(value) else value),
]
RequiredText = Annotated[CorpusText, Field(min_length=1)]


class CorpusModel(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


def validate_records[Model: CorpusModel](
    file: InputFile, model: type[Model], records: list[JSONRecord] | None = None
) -> Iterator[tuple[int, Model]]:
    """Yield each record with its row number. Pass `records` if `file` is already parsed."""
    if not (records := records or read_json_records(file)):
        raise FileError(file.name, "it is empty.")
    for row_number, record in records:
        try:
            yield row_number, validate_model(model, record)
        except UserError as error:
            cause = f"{str(error)[:300]} Is the format right?"
            raise FileError(file.name, cause, row_number) from None
