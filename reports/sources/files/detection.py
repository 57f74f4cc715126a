"""The roles of the columns in a file that a known program wrote."""

from collections import Counter
from dataclasses import dataclass, field

from analysis.alpha import MeasurementLevel

MAX_LABEL_COUNT = 20
MAX_LABEL_WORDS = 4
FREE_TEXT = "free text"


@dataclass
class Detection:
    item: str
    annotator: str
    levels: dict[str, MeasurementLevel] = field(default_factory=dict)  # by question
    omitted: dict[str, str] = field(default_factory=dict)  # by column: why it is no question
    notes: list[str] = field(default_factory=list)
    unknown_status_count: int = 0  # of answers that may be drafts


def is_free_text(counts: Counter[str]) -> bool:
    """Labels repeat. In free text most distinct values occur once, and some have several words."""
    word_counts = [len(value.split()) for value, count in counts.items() if value and count == 1]
    # In a small file labels can occur once too, but they are short and no cell is empty.
    word_limit = 1 if "" in counts else MAX_LABEL_WORDS
    is_mostly_unique = 2 * len(word_counts) >= len(counts.keys() - {""})
    return is_mostly_unique and max(word_counts, default=0) > word_limit
