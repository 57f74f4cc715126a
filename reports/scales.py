"""Normalizes labels as people type them into one ordered scale."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from analysis.alpha import MAX_DISCRETE_LABEL_COUNT
from analysis.arrays import EncodedColumn, FloatArray, IntArray, encode_column
from core.exceptions import UserError
from core.names import format_names
from reports.judgements import LabelColumn

NUMBER = re.compile(r"[+-]?([0-9]{1,15}([.,][0-9]*)?|[.,][0-9]+)(e[+-]?[0-9]{1,2})?")
THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")
WHOLE_NUMBER = re.compile(r"(-?[0-9]+)[.,]00?")
FULLWIDTH = re.compile(r"[\uff01-\uff5e]+")
FINAL_FULL_STOP = re.compile(r"(?<=[^\W\d])\.$")
QUOTING_ADVICE = "In --order, put double quotes around a label that has a comma."


class Scale(NamedTuple):
    names: list[str]
    values: FloatArray
    is_numeric: bool
    codes: IntArray  # for each row: an index into `names`, or -1 if it has no label
    notes: list[str]
    is_continuous: bool = False


def normalize_label(text: str) -> str:
    """Fold case, spacing and Unicode forms, and "3.0" to "3", since programs add the decimal."""
    text = " ".join(unicodedata.normalize("NFC", text).casefold().replace("−", "-").split())
    return match[1] if (match := WHOLE_NUMBER.fullmatch(text)) else text


def fold_label(label: str) -> str:
    """Like `normalize_label`, and also ignore a final full stop and character width."""
    text = FULLWIDTH.sub(lambda match: unicodedata.normalize("NFKC", match[0]), label)
    return normalize_label(FINAL_FULL_STOP.sub("", text))


def parse_number(text: str) -> float | None:
    text = normalize_label(text)
    if NUMBER.fullmatch(text) and not THOUSANDS_OR_DECIMAL.fullmatch(text):
        return float(text.replace(",", ".")) + 0.0  # the addition turns -0.0 into 0.0
    return None


def merge_spellings(
    column: EncodedColumn, get_key: Callable[[str], object] = normalize_label
) -> tuple[EncodedColumn, list[str]]:
    """Replace names with equal keys by the most frequent. Return the column and notes on merges."""
    counts = np.bincount(column.codes, minlength=len(column.names))
    spellings_by_key: dict[object, list[str]] = defaultdict(list)
    for code in np.argsort(-counts, kind="stable").tolist():
        spellings_by_key[get_key(column.names[code])].append(column.names[code])
    merged = encode_column([spellings_by_key[get_key(name)][0] for name in column.names])
    notes = [
        f"The spellings {format_names(map(repr, spellings))} were merged as {spellings[0]!r}."
        for spellings in spellings_by_key.values()
        if len(spellings) > 1
    ]
    return EncodedColumn(merged.codes[column.codes], merged.names), notes


def get_sort_key(label: str) -> tuple[bool, float | None, str]:
    number = parse_number(label)
    return number is None, number, normalize_label(label)


def build_scale(question: LabelColumn, describe_row: Callable[[int], str]) -> Scale:
    """Raise `UserError` if a label does not fit `question.level` or `question.order`."""

    def make_error(label: str, cause: str) -> UserError:
        row = int(np.argmax(question.labels.codes == question.labels.names.index(label)))
        return UserError(f"{describe_row(row)}: {label[:60]!r} in {question.name!r} {cause}")

    if question.measurement:
        return Scale(question.labels.names, np.zeros(0), False, question.labels.codes, [])
    is_metric = question.level in ("interval", "ratio")
    is_ordered_by_number = question.level != "nominal" and not question.order
    if is_metric or is_ordered_by_number:
        for label in filter(None, question.labels.names):
            if cause := find_number_error(label, question.level):
                raise make_error(label, cause)
    get_key = parse_number if is_ordered_by_number else normalize_label
    column, notes = merge_spellings(question.labels, get_key)
    used_labels = [name for name in column.names if name]
    if len(used_labels) > MAX_DISCRETE_LABEL_COUNT and not (is_metric or is_ordered_by_number):
        raise UserError(
            f"{question.name!r} has {len(used_labels):,} different labels, and the limit is "
            f"{MAX_DISCRETE_LABEL_COUNT}. Is it the right column? Continuous ratings have no "
            "limit with --level interval."
        )

    names = question.order or sorted(used_labels, key=get_sort_key)
    code_by_key = {get_key(name): code for code, name in enumerate(names)}
    if len(code_by_key) < len(names):
        raise UserError(f"The order {format_names(names)} has a label twice. {QUOTING_ADVICE}")
    for label in used_labels:
        if get_key(label) not in code_by_key:
            advice = f" {QUOTING_ADVICE}" if "," in label else ""
            raise make_error(label, f"is not in the order given: {format_names(names)}.{advice}")
    codes = np.array([code_by_key[get_key(name)] if name else -1 for name in column.names], int)

    values = np.array([parse_number(name) for name in names], float)
    is_increasing = bool((np.diff(values) > 0).all()) and not np.isnan(values).any()
    is_numeric = question.level != "nominal" and is_increasing
    if is_metric and not is_numeric:
        raise UserError(f"The {question.level} level needs an order of rising numbers, or none.")
    values = values if is_numeric else np.arange(len(names), dtype=float)
    is_continuous = is_numeric and (question.is_continuous or len(names) > MAX_DISCRETE_LABEL_COUNT)
    return Scale(names, values, is_numeric, codes[column.codes], notes, is_continuous)


def find_number_error(label: str, level: str) -> str | None:
    if THOUSANDS_OR_DECIMAL.fullmatch(label):
        return "could be a decimal or a number in the thousands. Write it without the comma."
    if (value := parse_number(label)) is None:
        advice = " Give the labels' order with --order, lowest first." if level == "ordinal" else ""
        return f"is not a number. If it marks a missing value, name it with --missing.{advice}"
    return "is negative, which the ratio level forbids." if level == "ratio" and value < 0 else None
