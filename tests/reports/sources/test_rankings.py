import numpy as np

from reports.sources.rankings import list_pairs


def test_pairs_stay_within_a_screen_and_a_repeated_screen_is_separate():
    screens, systems = np.array([0, 1, 0, 0, 1, 1, 1]), np.array([2, 0, 0, 1, 1, 0, 1])
    pairs = sorted(map(tuple, list_pairs(screens, systems).T.tolist()))
    assert pairs == [(1, 4), (2, 0), (2, 3), (3, 0), (5, 6)]
