"""Converts a column's cells to labels: nested values, sets of choices and missing-value markers."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from analysis.arrays import EncodedColumn, encode_column
from core.exceptions import UserError
from core.names import format_names
from dialogues.tables.nested import format_value, iterate_paths, parse_nested
from reports.judgements import LabelColumn
from reports.scales import fold_label, merge_spellings, normalize_label, parse_number

MISSING_MARKERS = {"na", "n/a", "nan", "null", ".", "#n/a", "<na>"}
# The keys under which Label Studio stores an answer, in every export format.
WRAPPER_KEYS = {"choices", "rating", "number", "selected", "taxonomy"}
EMPTY_SET_LABEL = "(none)"

type RowDescriber = Callable[[int], str]


def unwrap_value(value: Any) -> Any:
    """Return the answer inside `{"choices": ...}` or `[{"rating": ...}]`, or else `value`."""
    wrapper = value[0] if isinstance(value, list) and len(value) == 1 else value
    if not (isinstance(wrapper, dict) and len(wrapper) == 1 and wrapper.keys() <= WRAPPER_KEYS):
        return value
    if isinstance(paths := wrapper.get("taxonomy"), list):
        return [" / ".join(map(str, path)) if isinstance(path, list) else path for path in paths]
    return next(iter(wrapper.values()))


def parse_label(cell: str) -> str | list[str] | None:
    """Return the label or list of labels in `cell`. Return None for any other nested value."""
    if (value := parse_nested(cell)) is None:
        return cell
    value = unwrap_value(value)
    if isinstance(value, list):
        is_flat = not any(isinstance(element, list | dict) for element in value)
        return [format_value(element).strip() for element in value] if is_flat else None
    return None if isinstance(value, dict) else format_value(value).strip()


def is_numeric(labels: Iterable[str]) -> bool:
    """Return whether there are numbers, and otherwise only missing-value markers."""
    values = [label for label in labels if label and normalize_label(label) not in MISSING_MARKERS]
    return bool(values) and all(parse_number(value) is not None for value in values)


def has_ordered_lists(values: Sequence[str | list[str]]) -> bool:
    """Return whether the lists are rankings or vectors, which sorting would make equal."""
    lists = [value if isinstance(value, list) else [value] for value in values if value != ""]
    if any(len(set(elements)) < len(elements) for elements in lists):
        return True
    if len({len(elements) for elements in lists}) > 1:
        return False
    element_sets = set(map(frozenset, lists))
    return len(element_sets) == 1 or all(map(is_numeric, element_sets))


def replace_labels(question: LabelColumn, replacements: list[str]) -> None:
    """Replace each distinct label. The first replacement must be "", which keeps code 0."""
    codes, names = encode_column(replacements)
    question.labels = EncodedColumn(codes[question.labels.codes], names)


def locate_label(question: LabelColumn, code: int, describe_row: RowDescriber) -> str:
    return describe_row(int(np.argmax(question.labels.codes == code)))


def flatten_labels(question: LabelColumn, describe_row: RowDescriber) -> None:
    """Replace nested values by plain labels. Raise `UserError` for an object with other fields."""
    values = []
    for code, cell in enumerate(question.labels.names):
        if (value := parse_label(cell)) is None:
            paths = format_names(iterate_paths(parse_nested(cell), question.name))
            raise UserError(
                f"{locate_label(question, code, describe_row)}: {question.name!r} holds nested "
                f"data. Name a path with --label. Its paths are: {paths or 'none'}."
            )
        values.append(value)
    is_ordered = False
    if any(isinstance(value, list) and len(value) > 1 for value in values):
        is_wrapped = any(cell.startswith(("{", "[{")) for cell in question.labels.names)
        is_ordered = not is_wrapped and has_ordered_lists(values)
        condition = "in the same order" if is_ordered else "in any order"
        question.notes.append(f"Two lists agree only if they have the same values, {condition}.")
    replace_labels(question, [join_elements(value, is_ordered) for value in values])


def join_elements(value: str | list[str], is_ordered: bool) -> str:
    if isinstance(value, str):
        return value
    joined = ", ".join(value) if is_ordered else " + ".join(sorted(value, key=normalize_label))
    return joined if value else EMPTY_SET_LABEL


def merge_typed_variants(question: LabelColumn) -> None:
    """Merge labels that differ only in a final full stop or in character width."""
    question.labels, notes = merge_spellings(question.labels, fold_label)
    question.notes += notes


def remove_labels(question: LabelColumn, markers: Iterable[str]) -> None:
    """Treat the labels that match `markers` as missing, and count them in a note."""
    keys, (codes, names) = set(map(normalize_label, markers)) - {""}, question.labels
    if not keys:
        return
    replacements = ["" if normalize_label(name) in keys else name for name in names]
    counts = np.bincount(codes, minlength=len(names)).tolist()
    removed = [
        f"{name!r} ({count:,})"
        for name, replacement, count in zip(names, replacements, counts, strict=True)
        if name != replacement and count
    ]
    if removed:
        question.notes.append(f"Values read as missing: {format_names(removed)}.")
        replace_labels(question, replacements)


def resolve_markers(
    question: LabelColumn, missing: list[str], is_exact: bool, describe_row: RowDescriber
) -> None:
    """Treat `MISSING_MARKERS` as missing among numbers. Among words they are ambiguous.

    `missing` is the option's value, already applied. With `is_exact`, the file's format has its
    own notation for a missing value.
    """
    names = question.labels.names
    keys = MISSING_MARKERS - set(map(normalize_label, question.order))
    if not (markers := [name for name in names if normalize_label(name) in keys]):
        return
    has_numeric_level = question.level != "nominal" and not question.order
    if missing != [""] and (has_numeric_level or is_numeric(names)):
        remove_labels(question, markers)
    elif missing or is_exact:
        question.notes.append(f"Values read as labels: {format_names(map(repr, markers))}.")
    else:
        raise UserError(
            f"{locate_label(question, names.index(markers[0]), describe_row)}: {markers[0]!r} in "
            f"{question.name!r} could be a label or a missing value. If it is missing, use "
            f"--missing {','.join(markers)}. If it is a label, use --missing ''."
        )
