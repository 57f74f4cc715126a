"""Labels of the measurement "rank" as matrices, with a row for each part."""

from typing import NamedTuple

import numpy as np

from analysis.arrays import IntArray, combine_codes
from annotation.permutations import get_permutation
from annotation.quality.columns import PartColumn

OUTCOMES = ["a", "b", "tie", None]
FIRST_WINS, SECOND_WINS, TIE, UNDECIDED = range(len(OUTCOMES))
PADDING = -1  # after the last response of a shorter list. As an index, it selects the last entry


class RankMatrix(NamedTuple):
    elements: IntArray  # shape (parts, responses): a code for each response's label
    outcomes: IntArray  # an index into `OUTCOMES` for each two such codes

    def compare_positions(self, first: int, second: int) -> IntArray:
        return self.outcomes[self.elements[:, first], self.elements[:, second]]

    def find_extremes(self, outcome: int) -> IntArray:
        """Return the position that has `outcome` against every other one, or -1, for each part."""
        rival_counts = (self.elements != PADDING).sum(axis=1) - 1
        extremes = np.full(len(self.elements), -1)
        for position, elements in enumerate(self.elements.T):
            counts = (self.outcomes[elements[:, None], self.elements] == outcome).sum(axis=1)
            extremes[counts == rival_counts] = position
        return extremes


def pad_rows(rows: list[list[int]]) -> IntArray:
    width = max(map(len, rows))
    return np.array([row + [PADDING] * (width - len(row)) for row in rows])


def build_matrix(column: PartColumn) -> RankMatrix:
    """Return the labels in stored order. `column` must have a part, and none that is missing."""
    codes: dict[str, int] = {}
    rows = [[codes.setdefault(str(rank), len(codes)) for rank in label] for label in column.labels]
    outcomes = np.full((len(codes) + 1, len(codes) + 1), UNDECIDED)
    outcomes[:PADDING, :PADDING] = [
        [OUTCOMES.index(column.question.compare_labels(first, second)) for second in codes]
        for first in codes
    ]
    return RankMatrix(pad_rows(rows)[column.codes], outcomes)


def build_displayed_matrix(column: PartColumn) -> RankMatrix:
    """Like `build_matrix`, with the responses in the order in which each annotator saw them."""
    matrix, indexes = build_matrix(column), column.permutation_indexes
    sizes = column.map_labels(map(len, column.labels))
    _, first_parts, layouts = np.unique(
        combine_codes(indexes, sizes), return_index=True, return_inverse=True
    )
    keys = zip(sizes[first_parts].tolist(), indexes[first_parts].tolist(), strict=True)
    permutations = pad_rows([list(get_permutation(*key)) for key in keys])[layouts]
    return matrix._replace(elements=np.take_along_axis(matrix.elements, permutations, axis=1))
