"""hits@k: the recall of the `k` concepts that occur in the most references."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import chain

import numpy as np

from analysis.arrays import FloatArray
from analysis.metrics.pairs import MetricInput
from analysis.words import extract_concepts

RANKS = (1, 3)


def score_hits(inputs: Sequence[MetricInput]) -> dict[str, FloatArray]:
    """Return each input's scores, which are NaN if its references have no concept."""
    indices_by_references = defaultdict(list)
    for index, row in enumerate(inputs):
        indices_by_references[row.references].append(index)
    scores = {k: np.full(len(inputs), np.nan) for k in RANKS}
    get_concepts = cache(extract_concepts)
    for references, indices in indices_by_references.items():
        if counts := Counter(chain.from_iterable(map(get_concepts, references))):
            hits = [counts.keys() & get_concepts(inputs[index].text) for index in indices]
            for k in RANKS:
                credits = compute_credits(counts, k)
                for index, concepts in zip(indices, hits, strict=True):
                    scores[k][index] = sum(map(credits.__getitem__, sorted(concepts)))
    return {f"hits_at_{k}": values for k, values in scores.items()}


def compute_credits(counts: Counter[str], k: int) -> dict[str, float]:
    """Divide 100 among the `k` most frequent concepts. Those tied at rank `k` share the remaining
    ranks equally."""
    k, ranked_counts = min(k, len(counts)), sorted(counts.values(), reverse=True)
    cutoff = ranked_counts[k - 1]
    tied_share = (k - ranked_counts.index(cutoff)) / ranked_counts.count(cutoff)
    return {
        concept: 100 / k * (tied_share if count == cutoff else count > cutoff)
        for concept, count in counts.items()
    }
