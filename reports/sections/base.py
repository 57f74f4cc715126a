"""The interface of a report section, and helpers that sections share."""

from collections.abc import Iterable, Sequence

import numpy as np

from analysis.arrays import FloatArray, IntArray, Interval
from reports.document import Block, Column
from reports.schema import QuestionReport, Report
from reports.schema.agreement import LabelShare
from reports.snapshot import Snapshot

COMPARISON_COLUMN = Column("Comparison", "text")
SYSTEM_COLUMN = Column("System", "text")
MAX_PAPER_ROW_COUNT = 30  # a longer table is a detail table
MAX_SHARE_COLUMN_COUNT = 12
CAPTION_SUFFIXES = {"running": ", so far", "exploratory": " (exploratory)", "final": ""}


class Section:
    """Computes some fields of a `Report`, and lays them out as tables and charts.

    A section does nothing if the snapshot lacks the data that it reads. Its layout methods read
    only the report, so that the JSON format holds every figure.
    """

    applies_to_groups = True  # whether it is also computed for each group of a breakdown

    def compute_statistics(self, snapshot: Snapshot, report: Report) -> None:
        """Set this section's fields of `report`. Those of earlier sections are already set."""
        raise NotImplementedError

    def complete_statistics(self, report: Report) -> None:
        """Set the fields that depend on verdicts, which exist once every section has run."""

    def build_overview_blocks(self, report: Report) -> Iterable[Block]:
        """Return the blocks that precede the questions, in the summary too."""
        return ()

    def build_blocks(self, report: Report, name: str, question: QuestionReport) -> Iterable[Block]:
        """Return the blocks under the heading of the question `name`."""
        return ()


def count_labels(names: Sequence[str], labels: IntArray) -> list[LabelShare]:
    counts = zip(names, np.bincount(labels, minlength=len(names)).tolist(), strict=True)
    return [LabelShare(name, count, 100 * count / len(labels)) for name, count in counts]


def make_interval(bounds: FloatArray, factor: float = 1) -> Interval | None:
    """Return `bounds` times `factor`, or None if a bound is not finite."""
    low, high = (factor * bounds).tolist()
    return (low, high) if np.isfinite(bounds).all() else None
