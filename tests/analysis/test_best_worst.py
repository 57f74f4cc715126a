"""Verdicts from best-worst choices, on simulated annotators."""

import numpy as np
import pytest

from benchmarks.ranking import Scenario, compute_p_values, simulate_study
from benchmarks.simulation import Team


def compute_first_p(scenario, seed=0):
    return compute_p_values(simulate_study(np.random.default_rng(seed), scenario))[0]


@pytest.mark.parametrize("size", [5, 8])
def test_system_that_wins_half_of_its_pairs_gets_no_verdict(size):
    """It wins 62.5% of its pairs, except on the fifth of the items where it is the worst."""
    qualities = (0.637, *[0] * (size - 1))
    scenario = Scenario(qualities, Team(None), "best_worst", size, 3_000, failure_rate=0.2)
    assert compute_first_p(scenario) > 0.05


def test_better_system_gets_a_verdict():
    assert compute_first_p(Scenario((0.8, 0, 0, 0, 0), Team(None), "best_worst")) < 0.001


def test_system_that_is_always_best_beats_one_that_is_never_worst():
    assert compute_first_p(Scenario((50, 0, 0, -50), Team(None), "best_worst", 4)) < 0.001


def test_no_verdict_from_failures_alone_if_another_system_is_always_best():
    scenario = Scenario((0.637, 0, 0, 0, 50), Team(None), "best_worst", 5, 500, failure_rate=0.2)
    assert compute_first_p(scenario) > 0.05
