"""The inputs of a metric, as pairs of a response and one of its references."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from analysis.arrays import FloatArray, IntArray

PAIRS_PER_BATCH = 20_000


class MetricInput(NamedTuple):
    text: str
    references: tuple[str, ...]  # at least one


class TextPairs:
    """Pair `i` belongs to `inputs[input_indices[i]]`, and compares `texts[responses[i]]` with
    `texts[references[i]]`. `texts` are distinct, and include `extra_texts`."""

    def __init__(self, inputs: Sequence[MetricInput], extra_texts: Iterable[str] = ()) -> None:
        responses = [row.text for row in inputs]
        references = [text for row in inputs for text in row.references]
        self.texts = list(dict.fromkeys(chain(responses, references, extra_texts)))
        self.index_by_text = {text: index for index, text in enumerate(self.texts)}
        self.reference_counts = np.array([len(row.references) for row in inputs], np.int64)
        self.first_pairs = np.cumsum(self.reference_counts) - self.reference_counts
        self.input_indices = np.repeat(np.arange(len(inputs)), self.reference_counts)
        self.responses = self.get_indices(responses)[self.input_indices]
        self.references = self.get_indices(references)

    def get_indices(self, texts: Iterable[str]) -> IntArray:
        return np.fromiter(map(self.index_by_text.__getitem__, texts), np.int64)

    def map_pairs[T](self, function: Callable[[T, T], float], values: Sequence[T]) -> FloatArray:
        """Return `function(response's value, reference's value)` for each pair."""
        responses = map(values.__getitem__, self.responses)
        references = map(values.__getitem__, self.references)
        return np.fromiter(map(function, responses, references, strict=True), float)

    def combine_rows(self, function: Callable[[Any, Any], Any], matrix: Any) -> Any:
        """Return `function(responses' rows, references' rows)` of a sparse `matrix` of texts, with
        a row for each pair. Batches bound the memory, since a text can be in many pairs."""
        starts = range(0, max(len(self.responses), 1), PAIRS_PER_BATCH)
        batches = (slice(start, start + PAIRS_PER_BATCH) for start in starts)
        return sparse.vstack(
            [function(matrix[self.responses[b]], matrix[self.references[b]]) for b in batches]
        )

    def reduce_pairs(self, function: np.ufunc, values: NDArray[Any]) -> NDArray[Any]:
        """Reduce `values`, which has a row for each pair, to a row for each input."""
        return function.reduceat(values, self.first_pairs)
