"""What a reader of an annotation tool's export provides."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

SPANS = "spans"
UNKNOWN_STATUS = "Answers that have no status, and may include drafts or discarded ones"

type Record = dict[str, Any]


class Answer(NamedTuple):
    value: Any
    # A level of measurement, or why the question is left out. Empty means: infer from the values.
    kind: str = ""


@dataclass
class Annotation:
    """One annotator's answers on one item."""

    item: Any
    annotator: Any  # `FILE_ANNOTATOR` if the file holds one annotator's work and omits the name
    answers: dict[str, Answer]
    data: Record = field(default_factory=dict)  # the item's fields
    created_at: str = ""
    file_index: int = 0
    row_number: int = 0


class Exclusion(NamedTuple):
    """Entries that are not answers, or a caveat. The report gives the total of each description."""

    description: str
    entry_count: int = 1


FILE_ANNOTATOR = object()


class Tool(NamedTuple):
    title: str
    item_column: str
    annotator_column: str
    matches_record: Callable[[Record], bool]
    # A malformed record may raise `AttributeError`, `LookupError`, `TypeError` or `ValueError`.
    read_record: Callable[[Record], Iterable[Annotation | Exclusion]]
    # Rewrites the answers whose meaning depends on the other annotations.
    resolve_answers: Callable[[list[Annotation]], None] | None = None
