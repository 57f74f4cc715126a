"""Bradley-Terry log-strengths with cluster bootstrap intervals. A tie is half a win for each."""

import numpy as np
lazy from scipy import sparse, special

from analysis.arrays import BoolArray, FloatArray, IntArray, Interval, count_groups
from analysis.bootstrap import compute_percentile_interval, iterate_weight_batches, pool_clusters
from analysis.comparison import OUTCOME_SCORES, Votes
from analysis.crossed import CrossedDesign

MAX_ITERATIONS = 200
MAX_STEP_LENGTH = 0.75  # small enough that every step increases the likelihood
TOLERANCE = 1e-9
MAX_CRITICAL_T = 100  # above it, one rater gave nearly every vote


class BradleyTerryModel:
    """The wins in one criterion's votes. `wins[i, j]` counts those of system `i` over `j`."""

    def __init__(self, votes: Votes, pairs: IntArray) -> None:
        """`pairs` has shape (pairs, 2): the codes of system a and system b for each pair code."""
        group = pool_clusters(votes.cluster)
        self.votes, self.pairs = votes, pairs
        self.system_count, self.group_count = count_groups(pairs), count_groups(group)
        a_credit = (1 + OUTCOME_SCORES[votes.outcome]) / 2
        self.group_wins = [
            sparse.csr_array((credit, (votes.pair, group)), shape=(len(pairs), self.group_count))
            for credit in (a_credit, 1 - a_credit)
        ]
        self.wins = self.compute_win_matrices(np.ones((1, self.group_count)))[0]

    def compute_win_matrices(self, weights: FloatArray) -> FloatArray:
        """Map `weights` of shape (resamples, groups) to wins of (resamples, systems, systems)."""
        wins = np.zeros((len(weights), self.system_count, self.system_count))
        a, b = self.pairs.T
        wins[:, a, b], wins[:, b, a] = ((side @ weights.T).T for side in self.group_wins)
        return wins

    def fit_strengths(self) -> FloatArray | None:
        """Return log-strengths with mean 0, or None if no finite estimate exists."""
        strengths = maximize_likelihood(self.wins[None], np.zeros(self.system_count))[0]
        return None if np.isnan(strengths).any() else strengths

    def bootstrap_intervals(self, strengths: FloatArray) -> list[Interval | None]:
        """Return each system's 95% percentile interval. Every refit starts from `strengths`."""
        if self.group_count < 2:
            return [None] * self.system_count
        batches = iterate_weight_batches(self.group_count, 4 * self.system_count**2)
        resampled_wins = map(self.compute_win_matrices, batches)
        estimates = np.vstack([maximize_likelihood(wins, strengths) for wins in resampled_wins])
        return [compute_percentile_interval(column) for column in estimates.T]

    def compute_population_intervals(self, strengths: FloatArray) -> list[Interval | None]:
        """Widen `bootstrap_intervals` for the sampling of raters, using each vote's influence on
        the strength (the delta method). An interval is None if there is only one rater."""
        votes, intervals = self.votes, self.bootstrap_intervals(strengths)
        a, b = self.pairs[votes.pair].T
        residuals = (1 + votes.scores) / 2 - special.expit(strengths[a] - strengths[b])
        probabilities = special.expit(strengths[:, None] - strengths)
        weights = (self.wins + self.wins.T) * probabilities * (1 - probabilities)
        covariance = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, hermitian=True)
        design = CrossedDesign(np.zeros_like(a), votes.unit, votes.cluster, votes.rater, 1)
        for system, interval in enumerate(intervals):
            leverage = covariance[system, a] - covariance[system, b]
            effects = design.estimate_rater_effects(leverage * residuals, np.abs(leverage))
            if interval and effects:
                distances = np.subtract(interval, strengths[system])
                critical_t = special.stdtrit(effects.effective_rater_count[0] - 1, 0.975)
                widths = critical_t * np.sqrt(
                    (distances / special.ndtri(0.975)) ** 2 + effects.variance
                )
                low, high = (strengths[system] + widths * [-1, 1]).tolist()
                intervals[system] = (low, high) if critical_t < MAX_CRITICAL_T else None
        return intervals

    def is_connected(self) -> bool:
        """Return whether the graph of compared systems is connected."""
        return bool(can_reach_all_nodes((self.wins + self.wins.T)[None])[0])

    def find_unbeaten_systems(self) -> list[int]:
        """Return the codes of systems that never lose or tie."""
        return np.flatnonzero(self.wins.sum(axis=0) == 0).tolist()

    def find_winless_systems(self) -> list[int]:
        """Return the codes of systems that never win or tie."""
        return np.flatnonzero(self.wins.sum(axis=1) == 0).tolist()


def can_reach_all_nodes(adjacency: FloatArray) -> BoolArray:
    """Return whether node 0 reaches every node, for `adjacency` of shape (graphs, nodes, nodes)."""
    reachable = np.zeros((len(adjacency), 1, adjacency.shape[1]), bool)
    reachable[:, :, 0] = True
    while ((expanded := reachable | (reachable @ adjacency > 0)) != reachable).any():
        reachable = expanded
    return np.asarray(reachable.all(axis=(1, 2)))


def maximize_likelihood(wins: FloatArray, initial_strengths: FloatArray) -> FloatArray:
    """Fit each matrix in `wins`, of shape (matrices, systems, systems), by damped Newton steps.

    Return centred log-strengths with shape (matrices, systems). A row is NaN if its win graph is
    not strongly connected, because the estimate would diverge. The likelihood does not identify
    the mean, so 1 is added to the information matrix to make it invertible.
    """
    system_count = wins.shape[1]
    estimates, diagonal = np.full((len(wins), system_count), np.nan), np.arange(system_count)
    pending = np.flatnonzero(can_reach_all_nodes(wins) & can_reach_all_nodes(wins.swapaxes(1, 2)))
    strengths = np.tile(initial_strengths, (len(pending), 1))
    win_totals, game_counts = wins.sum(axis=2), wins + wins.swapaxes(1, 2)
    for _ in range(MAX_ITERATIONS):
        if not len(pending):
            break
        win_probabilities = special.expit(strengths[:, :, None] - strengths[:, None, :])
        expected_wins = game_counts[pending] * win_probabilities
        gradient = win_totals[pending] - expected_wins.sum(axis=2)
        information = expected_wins * (win_probabilities - 1)
        information[:, diagonal, diagonal] = -information.sum(axis=2)
        step = np.linalg.solve(information + 1, gradient[..., None])[..., 0]
        step_length = np.abs(step).max(axis=1)
        strengths += step / np.maximum(step_length / MAX_STEP_LENGTH, 1)[:, None]
        is_pending = step_length > TOLERANCE
        estimates[pending[~is_pending]] = strengths[~is_pending]
        pending, strengths = pending[is_pending], strengths[is_pending]
    return estimates - estimates.mean(axis=1, keepdims=True)
