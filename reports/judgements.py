"""The input of every report: one snapshot of the answers, from a study or from files."""

from collections.abc import Callable, Sequence, Sized
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from analysis.allocation import Inference, StoppingRule
from analysis.alpha import MeasurementLevel
from analysis.arrays import (
    BoolArray,
    EncodedColumn,
    FloatArray,
    IntArray,
    combine_codes,
    encode_column,
    renumber_codes,
)
from annotation.chat.statistics import BotSummary
from annotation.lifecycle import Stage
from core.exceptions import UserError

MAX_SYSTEM_COUNT = 300


def is_pairing(system_columns: Sized) -> bool:
    """Return whether rows with `system_columns` are analysed as preferences between two systems."""
    return len(system_columns) == 2


class Pairing:
    """The two systems that each row compares.

    A pair's systems keep their order if all its rows agree on it, and are otherwise sorted.
    """

    def __init__(self, systems: EncodedColumn, is_first_left: BoolArray) -> None:
        """`systems` has the first system of every row, and then the second of every row."""
        codes, self.systems = systems
        if (system_count := len(self.systems)) > MAX_SYSTEM_COUNT:
            raise UserError(f"There are {system_count:,} systems; the limit is {MAX_SYSTEM_COUNT}.")
        a, b = np.split(codes, 2)
        unordered_pair = renumber_codes(np.minimum(a, b) * system_count + np.maximum(a, b))
        # For each row: whether it names its pair's systems in reverse order.
        self.is_reversed = (a > b) & np.isin(unordered_pair, unordered_pair[a < b])
        self.is_a_left = is_first_left != self.is_reversed
        ordered_codes = np.where(self.is_reversed, [b, a], [a, b])
        self.pair = renumber_codes(ordered_codes[0] * system_count + ordered_codes[1])
        # For each pair: the codes of system a and system b.
        self.pairs = ordered_codes.T[np.unique(self.pair, return_index=True)[1]]

    def select_rows(self, rows: IntArray) -> Pairing:
        selection = copy(self)
        selection.is_reversed, selection.is_a_left = self.is_reversed[rows], self.is_a_left[rows]
        selection.pair = self.pair[rows]
        return selection


@dataclass
class LabelColumn:
    """One question's labels."""

    name: str
    labels: EncodedColumn  # "" in a row that has none
    level: MeasurementLevel = "nominal"
    order: list[str] = field(default_factory=list)  # the scale, if it is known
    notes: list[str] = field(default_factory=list)
    table: Judgements | None = None  # the rows that `labels` has, if not those of its owner
    # With these, each label is a JSON text, and `order` has the categories.
    measurement: Literal["set", "spans", "text"] | None = None
    is_continuous: bool = False  # however few distinct values it has
    not_applicable_count: int = 0


class StoppingColumns(NamedTuple):
    """A sequential design's rule, and the columns that it adds."""

    rule: StoppingRule
    early_order: IntArray  # the row's index in the interim analyses, or -1
    is_capped: BoolArray  # whether the row's comparison reached its cap
    cap: IntArray  # that comparison's maximum number of judgements
    systems: Sequence[str] = ()  # including those without votes, if they are known

    def select_rows(self, rows: IntArray) -> StoppingColumns:
        return self._replace(
            early_order=self.early_order[rows], is_capped=self.is_capped[rows], cap=self.cap[rows]
        )


class Breakdown(NamedTuple):
    name: str
    values: EncodedColumn  # "" in a row that has none


class WrittenText(NamedTuple):
    text: str
    topics: Sequence[str]


class JudgeVotes(NamedTuple):
    """A model judge's votes. `judgements.unit` has the same codes as the people's table."""

    name: str
    judgements: Judgements  # each of its questions has its own `table`
    missing_counts: dict[str, int]  # by question: the tasks without a usable vote
    lengths: FloatArray | None  # for each row: its response's characters, or a's less b's
    get_rationale: Callable[[int], str]  # given a row
    has_separate_orders: bool = False  # False if one vote may have been copied to both orders


@dataclass
class Judgements:
    """Columns of equal length, with a row for each answer.

    With a `pairing`, the labels are a, tie, b and neither, or graded ones such as a2.
    """

    title: str
    unit: IntArray  # the unit of agreement: one task
    item: EncodedColumn
    cluster: IntArray  # the unit of resampling: an item, or its conversation
    annotator: EncodedColumn
    is_automatic: BoolArray  # a tie between identical texts, which no annotator saw
    questions: list[LabelColumn]
    get_texts: Callable[[IntArray], dict[str, str]]  # the judged texts, given one unit's rows
    describe_row: Callable[[int], str] = str  # a row's location, for error messages
    system: EncodedColumn | None = None
    pairing: Pairing | None = None
    stopping: StoppingColumns | None = None
    written_texts: list[WrittenText] | None = None
    bots: list[BotSummary] = field(default_factory=list)
    has_shared_texts: bool = True  # False if a unit's annotators each judged their own response
    has_named_annotators: bool = True
    stage: Stage = "final"
    inference: Inference = "population"
    is_standardized: bool = False  # whether systems' ratings are compared as z-scores
    repeats: Literal["first", "last"] | None = None  # which of an annotator's answers counts
    breakdown: Breakdown | None = None
    notes: list[str] = field(default_factory=list)
    judges: list[JudgeVotes] = field(default_factory=list)
    # Only in a question's own table: each row's index in the owner, and its unit of a mean.
    source_rows: IntArray | None = None
    response: IntArray | None = None
    turn: IntArray | None = None  # if the question is asked of each turn
    best_worst_pattern: IntArray | None = None  # see `analysis.best_worst`

    def get_source_rows(self) -> IntArray:
        return np.arange(len(self.unit)) if self.source_rows is None else self.source_rows

    def select_rows(self, rows: IntArray, turns: IntArray | None = None) -> Judgements:
        """Return a table for one question, whose rows may repeat. It keeps this table's codes."""

        def select_column(column: EncodedColumn) -> EncodedColumn:
            return column._replace(codes=column.codes[rows])

        def get_texts(unit_rows: IntArray) -> dict[str, str]:
            turn = {} if turns is None else {"Assistant turn": str(turns[unit_rows[0]])}
            return turn | self.get_texts(rows[unit_rows])

        return replace(
            self,
            unit=self.unit[rows] if turns is None else combine_codes(self.unit[rows], turns),
            item=select_column(self.item),
            cluster=self.cluster[rows],
            annotator=select_column(self.annotator),
            is_automatic=self.is_automatic[rows],
            questions=[],
            get_texts=get_texts,
            describe_row=lambda row: self.describe_row(int(rows[row])),
            system=self.system and select_column(self.system),
            pairing=self.pairing and self.pairing.select_rows(rows),
            stopping=self.stopping and self.stopping.select_rows(rows),
            source_rows=rows,
            response=self.unit[rows],
            turn=turns,
        )

    def set_systems(self, columns: Sequence[Sequence[str]], is_first_left: BoolArray) -> None:
        """Set `pairing` or `system`, which decide the sections that apply, from system names.

        `columns` has one column for each response of a task, in stored order.
        """
        if is_pairing(columns):
            systems = encode_column([name for column in columns for name in column])
            self.pairing = Pairing(systems, is_first_left)
        elif len(columns) == 1:
            self.system = encode_column(columns[0])
