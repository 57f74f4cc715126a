"""Live agreement for each measurement: of a question, and of each annotator with the others."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from analysis import agreement, alpha, arrays
from analysis.arrays import FloatArray, IntArray, divide_or_nan
from analysis.ratings import Ratings
from annotation.quality import rankings
from annotation.quality.columns import PartColumn
from annotation.quality.labels import list_categories
from annotation.quality.signals import MIN_ANSWER_COUNT, MIN_Z_SCORE, Signal

LOW_AGREEMENT_GAP = 0.2
LOW_CORRELATION_GAP = 0.4
MAX_CORRELATION = 0.9  # keeps Fisher's transformation finite, and near-perfect raters alike


@dataclass
class QuestionAgreement:
    question: str
    percent: float | None
    alpha: float | None


class RaterAgreement(NamedTuple):
    """Each array has an entry for each annotator."""

    shares: FloatArray  # NaN for one who shares no task
    answer_counts: IntArray  # of the answers that were compared with another annotator's


def make_ratings(units: IntArray, raters: IntArray, labels: IntArray, count: int) -> Ratings:
    return Ratings(units, raters, labels, units, np.arange(count, dtype=float))


def build_ratings(column: PartColumn) -> Ratings:
    """Return what is compared: a label, a set of categories, or each pair of ranked responses."""
    question, units, raters = column.question, column.units, column.annotator_codes
    if question.measurement == "rank":
        return build_pair_ratings(column)
    if question.measurement in ("set", "spans"):
        sets = [tuple(list_categories(question, label)) for label in column.labels]
        codes, distinct_sets = arrays.encode_column(sets)
        return make_ratings(units, raters, column.map_labels(codes), len(distinct_sets))
    if question.is_continuous:
        values, codes = np.unique(np.array(column.labels, float), return_inverse=True)
        return Ratings(units, raters, column.map_labels(codes), units, values)
    return make_ratings(units, raters, column.get_scale_codes(), len(question.scale))


def build_pair_ratings(column: PartColumn) -> Ratings:
    matrix = rankings.build_matrix(column)
    pairs = list(combinations(range(matrix.elements.shape[1]), 2))
    outcomes = np.column_stack([matrix.compare_positions(*pair) for pair in pairs])
    parts, pair_codes = np.nonzero(outcomes != rankings.UNDECIDED)
    units, raters = column.units[parts] * len(pairs) + pair_codes, column.annotator_codes[parts]
    return make_ratings(units, raters, outcomes[parts, pair_codes], rankings.UNDECIDED)


def compute_question_agreement(column: PartColumn, system_count: int) -> QuestionAgreement:
    """Only single labels get an alpha, which equals the report's."""
    question, counted = column.question, column.select_parts(column.table.is_counted[column.rows])
    result = QuestionAgreement(question.key, None, None)
    if not len(counted.rows):
        return result
    ratings = build_ratings(counted)
    if question.measurement in ("scale", "preference"):
        ratings = question.pool_ratings(ratings, system_count)
        result.alpha = alpha.compute_alpha(ratings, question.level)
    if not question.is_continuous:
        share = agreement.compute_raw_agreement(ratings)
        result.percent = share and 100 * share
    return result


def count_shared_answers(column: PartColumn) -> IntArray:
    return column.count_answers(np.bincount(column.units)[column.units] > 1)


def compute_rater_agreement(column: PartColumn) -> RaterAgreement:
    """Each category of a set is compared by itself, so that one more mark is a small difference."""
    question, annotator_count = column.question, len(column.table.annotator_ids)
    if question.measurement in ("set", "spans"):
        sets = [list_categories(question, label) for label in column.labels]
        indicators = (
            column.map_labels(name in names for names in sets) for name in question.labels
        )
        tables = [make_ratings(column.units, column.annotator_codes, row, 2) for row in indicators]
    else:
        tables = [build_ratings(column)]
    shares = [agreement.compute_rater_agreement(table, annotator_count) for table in tables]
    return RaterAgreement(np.mean(shares, axis=0), count_shared_answers(column))


def pool_agreements(agreements: Sequence[RaterAgreement]) -> RaterAgreement:
    shares, counts = map(np.array, zip(*agreements, strict=True))
    weights = np.where(np.isnan(shares), 0, counts)
    pooled_shares = divide_or_nan(np.nansum(shares * weights, axis=0), weights.sum(axis=0))
    return RaterAgreement(pooled_shares, weights.max(axis=0))


def find_low_agreement(pooled: RaterAgreement) -> Iterator[Signal]:
    shares, counts = pooled
    usual_share = divide_or_nan(np.nansum(shares * counts), counts.sum())
    is_low = (counts >= MIN_ANSWER_COUNT) & (shares < usual_share - LOW_AGREEMENT_GAP)
    for code in np.flatnonzero(is_low).tolist():
        yield code, f"Low agreement: {shares[code]:.0%}, where {usual_share:.0%} is usual"


def compute_correlations(column: PartColumn) -> FloatArray:
    """Return the correlation of each annotator's scores with the mean of the others' scores, which
    does not depend on how strict an annotator is. It is NaN if either never varies."""
    scores, units = column.get_scale_codes().astype(float), column.units
    other_counts = np.bincount(units)[units] - 1
    is_shared = other_counts > 0
    other_means = (arrays.sum_by_group(units, scores)[units] - scores) / np.maximum(other_counts, 1)
    raters = column.annotator_codes[is_shared]

    def compute_means(values: FloatArray) -> FloatArray:
        count = len(column.table.annotator_ids)
        totals = arrays.sum_by_group(raters, values, count)
        return divide_or_nan(totals, np.bincount(raters, minlength=count))

    own, others = (
        row - compute_means(row)[raters] for row in (scores[is_shared], other_means[is_shared])
    )
    variances = compute_means(own**2) * compute_means(others**2)
    return divide_or_nan(compute_means(own * others), np.sqrt(variances))


def find_low_correlation(column: PartColumn) -> Iterator[Signal]:
    correlations, counts = compute_correlations(column), count_shared_answers(column)
    codes = np.flatnonzero((counts >= MIN_ANSWER_COUNT) & np.isfinite(correlations))
    usual = float(np.median(correlations[codes])) if len(codes) else 0.0
    for code in codes[correlations[codes] < usual - LOW_CORRELATION_GAP].tolist():
        pair = np.clip([correlations[code], usual], -MAX_CORRELATION, MAX_CORRELATION)
        if np.ptp(np.arctanh(pair)) * np.sqrt(counts[code] - 3) > MIN_Z_SCORE:
            yield (
                code,
                (
                    f"Low agreement on {column.question.key}: a correlation of "
                    f"{correlations[code]:.2f} with others, where {usual:.2f} is usual"
                ),
            )


def compare_annotators(columns: Sequence[PartColumn]) -> tuple[FloatArray | None, dict[int, str]]:
    """Return each annotator's share of agreement, and at most one signal by annotator code.

    Each measurement is judged by itself, because agreement on a sparse checklist is always high.
    """
    agreements = defaultdict(list)
    signals: list[Signal] = []
    for column in columns:
        if column.question.level != "nominal":
            signals += find_low_correlation(column)
        if not column.question.is_continuous:
            agreements[column.question.measurement].append(compute_rater_agreement(column))
    for group in agreements.values():
        signals += find_low_agreement(pool_agreements(group))
    everything = [entry for group in agreements.values() for entry in group]
    return pool_agreements(everything).shares if everything else None, dict(signals)
