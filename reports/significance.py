"""Fixed-sample tests of a family of hypotheses, for the population claim and the panel claim."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from analysis.allocation import Inference
from analysis.arrays import BoolArray, FloatArray, finite_or_none
from analysis.crossed import MeanEstimates
from analysis.means import SIGNIFICANCE_LEVEL, apply_holm_correction
from reports.schema.systems import TestedPair


class Hypotheses(NamedTuple):
    """`pairs[i]` receives the test of sample `i` of `estimates`."""

    pairs: Sequence[TestedPair]
    estimates: MeanEstimates
    is_testable: BoolArray | bool = True  # an untestable pair still counts in the family


def compute_family_p_values(family: Sequence[Hypotheses], inference: Inference) -> FloatArray:
    p_values = [
        np.where(member.is_testable, member.estimates.compute_p_values(inference), np.nan)
        for member in family
    ]
    return apply_holm_correction(np.concatenate(p_values))


def apply_tests(family: Sequence[Hypotheses], inference: Inference) -> None:
    """Set each pair's p-values and verdicts, with Holm's correction over all of `family`."""
    if not family:
        return
    pairs = [pair for member in family for pair in member.pairs]
    p_values, panel_p_values = (
        compute_family_p_values(family, claim).tolist() for claim in (inference, "panel")
    )
    for pair, p, panel_p in zip(pairs, p_values, panel_p_values, strict=True):
        if np.isfinite(panel_p):
            pair.p, pair.significant = finite_or_none(p), p < SIGNIFICANCE_LEVEL
            pair.panel_p, pair.panel_significant = panel_p, panel_p < SIGNIFICANCE_LEVEL


def get_effective_annotator_count(estimates: MeanEstimates, sample: int) -> float | None:
    effects = estimates.rater_effects
    return finite_or_none(effects.effective_rater_count[sample]) if effects else None
