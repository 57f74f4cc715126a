"""The interim and final analyses of one criterion of a sequential design."""

from itertools import chain

import numpy as np

from analysis import group_sequential
from analysis.allocation import Inference, StoppingRule
from analysis.arrays import get_group_values, split_rows_by_group
from analysis.group_sequential import Evidence, get_final_error_share
from reports.answers import Criterion

MIN_P_VALUE = 1e-300  # keeps the logarithm finite


class SequentialTests:
    """Criteria are analysed separately, since their rows can differ in an edited export."""

    def __init__(self, criterion: Criterion) -> None:
        stopping = criterion.judgements.stopping
        assert stopping
        self.criterion, self.stopping, self.rule = criterion, stopping, stopping.rule
        votes, rows = criterion.votes, criterion.rows
        self.order, self.pair_rows = stopping.early_order[rows], split_rows_by_group(votes.pair)
        self.is_final = get_group_values(votes.pair, stopping.is_capped[rows])
        self.caps = get_group_values(votes.pair, stopping.cap[rows])
        self.looks = group_sequential.compute_looks(votes, self.order, len(self.caps), self.rule)

    def compute_evidence(self, inference: Inference) -> Evidence:
        return group_sequential.compute_evidence(
            self.looks, self.criterion.votes.margins, self.is_final, self.rule, inference
        )

    def compute_curves(self, inference: Inference) -> list[list[tuple[int, float]]]:
        """Return each pair's (item count, -log10 p) at every analysis that made a test.

        The p-values are adjusted for the analyses, so a curve's peak is the pair's `Evidence`.
        """
        looks, final, rule = self.looks, self.criterion.votes.margins, self.rule
        look_p = looks.estimates.compute_p_values(inference).reshape(looks.is_reached.shape)
        look_p = np.where(looks.is_reached, look_p, np.nan)
        final_p = np.where(self.is_final, final.compute_p_values(inference), np.nan)
        shares = group_sequential.get_look_error_share(rule), get_final_error_share(rule)
        p_values = np.column_stack([look_p / shares[0], final_p / shares[1]])
        heights = np.abs(np.log10(np.clip(p_values, MIN_P_VALUE, 1)))
        return [
            [
                (int(size), height)
                for size, height in zip([*looks.sizes, item_count], row, strict=True)
                if np.isfinite(height)
            ]
            for item_count, row in zip(final.sums.item_count, heights.tolist(), strict=True)
        ]


def compute_holm_threshold(adjusted_p_values: list[list[float]], rule: StoppingRule) -> float:
    """Return the level of the step at which Holm's procedure stopped.

    Every rejected hypothesis has a p-value below it before the correction, and no other has.
    """
    p_values = list(chain.from_iterable(adjusted_p_values))
    rejected_count = sum(p < rule.error_rate for p in p_values)
    return rule.error_rate / max(max(rule.hypothesis_count, len(p_values)) - rejected_count, 1)
