"""Validating input against a pydantic model, with errors that a researcher can act on."""

import re
import tomllib
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from core.exceptions import UserError

MAX_REPORTED_ERRORS = 10
MAX_QUOTED_LENGTH = 40
UNSTORABLE_CHARACTERS = re.compile("[\0\ud800-\udfff]")  # null, and lone surrogates
# By pydantic error type. The placeholders are keys of the error's context.
MESSAGES = {
    "missing": "is required",
    "extra_forbidden": "there is no such setting",
    "value_error": "{error}",
    "literal_error": "must be {expected}",
    "greater_than": "must be more than {gt}",
    "greater_than_equal": "must be at least {ge}",
    "less_than": "must be less than {lt}",
    "less_than_equal": "must be at most {le}",
    "too_short": "needs at least {min_length} value(s)",
    "too_long": "can have at most {max_length} value(s)",
    "string_too_short": "needs at least {min_length} character(s)",
    "string_too_long": "can have at most {max_length} characters",
    "string_pattern_mismatch": "has a character that is not allowed",
    "string_type": "must be text",
    "decimal_max_places": "can have at most {decimal_places} decimal places",
    **dict.fromkeys(["int_type", "int_parsing", "int_from_float"], "must be a whole number"),
    **dict.fromkeys(
        ["float_type", "float_parsing", "decimal_type", "decimal_parsing", "finite_number"],
        "must be a number",
    ),
    **dict.fromkeys(["bool_type", "bool_parsing"], "must be true or false"),
    **dict.fromkeys(["list_type", "tuple_type"], "must be a list"),
    **dict.fromkeys(["dict_type", "model_type"], "must be a table of named settings"),
}
ELEMENT_NAMES = {
    "questions": "question",
    "choices": "choice",
    "checks": "check",
    "practice": "practice task",
    "responses": "response",
    "shares": "share",
    "systems": "system",
}


def sanitize_text(text: str, max_length: int) -> str:
    """Return `text` without the characters that a database cannot store, cut to `max_length`."""
    return UNSTORABLE_CHARACTERS.sub("", text).strip()[:max_length]


def validate_model[M: BaseModel](model: type[M], values: dict[str, Any]) -> M:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        errors = error.errors()[:MAX_REPORTED_ERRORS]
        descriptions = dict.fromkeys(describe_error(details, values) for details in errors)
        raise UserError("; ".join(descriptions) + ".") from None


def describe_error(details: ErrorDetails, values: dict[str, Any]) -> str:
    message = MESSAGES.get(details["type"], "is not valid").format_map(details.get("ctx", {}))
    value = details["input"]
    is_quotable = isinstance(value, str | int | float) and len(repr(value)) <= MAX_QUOTED_LENGTH
    # The value of an unknown setting may be a misplaced secret.
    if is_quotable and value != "" and details["type"] != "extra_forbidden":
        message += f" (got {value!r})"
    location = describe_location(details, values)
    return f"{location}: {message}" if location else message


def describe_location(details: ErrorDetails, values: Any) -> str:
    """Return a path such as "question 1, choice 2, value", without pydantic's union tags."""
    segments: list[str] = []
    for key in details["loc"]:
        if isinstance(values, dict) and (key in values or details["type"] == "missing"):
            segments.append(str(key))
            values = values.get(key)
        elif isinstance(values, list | tuple) and isinstance(key, int) and segments:
            segments[-1] = f"{ELEMENT_NAMES.get(segments[-1], f'{segments[-1]} entry')} {key + 1}"
            values = values[key]
    return ", ".join(segments)


def reject_null_character(text: str) -> str:
    if "\0" in text:
        raise ValueError("must not hold a null character")
    return text


Line = Annotated[str, Field(max_length=1_000), AfterValidator(reject_null_character)]
Text = Annotated[str, Field(max_length=20_000), AfterValidator(reject_null_character)]


class StrictModel(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, str_strip_whitespace=True, coerce_numbers_to_str=True
    )


Count = Annotated[int, Field(ge=1, lt=2**31)]


def parse_toml(name: str, text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError(f"{name} is not valid TOML: {error}") from None
