"""N-gram counts of many texts, as sparse matrices."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count
from typing import Any

import numpy as np
from scipy.sparse import coo_array, csr_array

from analysis.arrays import combine_codes, count_groups
from analysis.metrics.pairs import TextPairs


def count_ngrams(token_lists: Iterable[Sequence[str]], max_order: int) -> Iterator[Any]:
    """Yield the counts of each order from 1 to `max_order`, with shape (texts, n-grams)."""
    token_lists = list(token_lists)
    code_by_token: dict[str, int] = defaultdict(count().__next__)
    tokens = np.fromiter(map(code_by_token.__getitem__, chain.from_iterable(token_lists)), np.int64)
    lengths = np.fromiter(map(len, token_lists), np.int64)
    rows, text_ends = np.repeat(np.arange(len(lengths)), lengths), np.cumsum(lengths)
    ngrams, last_tokens = tokens, np.arange(len(tokens))
    for order in range(1, max_order + 1):
        if order > 1:  # extend each n-gram by the next token of its text
            has_next = last_tokens + 1 < text_ends[rows]
            rows, last_tokens = rows[has_next], last_tokens[has_next] + 1
            ngrams = combine_codes(ngrams[has_next], tokens[last_tokens])
        shape = len(lengths), count_groups(ngrams)
        yield coo_array((np.ones(len(rows), np.int32), (rows, ngrams)), shape).tocsr()


def match_ngrams(pairs: TextPairs, counts: Any) -> Any:
    """Return the responses' `counts`, clipped by the references', with shape (pairs, n-grams)."""
    return pairs.combine_rows(csr_array.minimum, counts)
