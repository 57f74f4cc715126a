"""BLEU, with sacreBLEU's tokenizers and formula applied to vectorized n-gram counts."""

import re
import sys
from collections.abc import Callable, Sequence
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
from sacrebleu.metrics import BLEU

from analysis.arrays import FloatArray, IntArray, combine_codes, get_group_values, sum_by_group
from analysis.metrics.ngrams import count_ngrams, match_ngrams
from analysis.metrics.pairs import MetricInput, TextPairs
from analysis.words import CJK_RANGES

MAX_ORDER = 4


def select_tokenizer(reference_sets: Sequence[Sequence[str]]) -> str:
    """Return sacreBLEU's "zh" if the first 100 items' references are mostly CJK, or else "13a"."""
    sample = "".join(references[0] for references in reference_sets[:100])
    return "zh" if 2 * len(re.findall(f"[{CJK_RANGES}]", sample)) > len(sample) else "13a"


def build_tokenizer(name: str) -> Callable[[str], tuple[str, ...]]:
    """No rule of "13a" looks past a space, so its results are cached by word."""
    library_tokenizer = BLEU(tokenize=name).tokenizer

    @cache
    def tokenize_chunk(chunk: str) -> tuple[str, ...]:
        return tuple(map(sys.intern, library_tokenizer(chunk).split()))

    def tokenize_words(text: str) -> tuple[str, ...]:
        return tuple(chain.from_iterable(map(tokenize_chunk, text.rstrip().split(" "))))

    return tokenize_words if name == "13a" else tokenize_chunk


class BleuStatistics:
    """The sufficient statistics of each input: the response's length, the reference length, the
    matches of each order, and the n-grams of each order.

    `grouped` compares a response with all its references at once. `ungrouped` is the sum over
    comparisons with each one.
    """

    def __init__(self, pairs: TextPairs, tokens: list[tuple[str, ...]], max_order: int) -> None:
        lengths = np.fromiter(map(len, tokens), np.int64)
        response_lengths, reference_lengths = lengths[pairs.responses], lengths[pairs.references]
        matches = [match_ngrams(pairs, counts) for counts in count_ngrams(tokens, max_order)]
        totals = np.maximum(response_lengths[:, None] - np.arange(max_order), 0)
        match_counts = [matrix.sum(axis=1) for matrix in matches]
        rows = np.column_stack([response_lengths, reference_lengths, *match_counts, totals])
        self.ungrouped = pairs.reduce_pairs(np.add, rows)
        # The reference that is closest in length gives the brevity penalty. The shorter wins a tie.
        distances = np.abs(reference_lengths - response_lengths)
        ranking = np.lexsort([reference_lengths, distances, pairs.input_indices])
        self.grouped = rows[ranking[pairs.first_pairs]]
        for column, matrix in enumerate(matches, 2):
            self.grouped[:, column] = count_grouped_matches(pairs, matrix)


def count_grouped_matches(pairs: TextPairs, matches: Any) -> FloatArray:
    """Return each input's matches, where an n-gram counts as in the reference that has it most."""
    cells = matches.tocoo()
    input_indices = pairs.input_indices[cells.row]
    input_ngrams = combine_codes(input_indices, cells.col)
    group_inputs = get_group_values(input_ngrams, input_indices)
    maxima = np.zeros(len(group_inputs), cells.dtype)
    np.maximum.at(maxima, input_ngrams, cells.data)
    return sum_by_group(group_inputs, maxima, len(pairs.first_pairs))


def compute_score(statistics: IntArray, order: int, effective_order: bool = False) -> Any:
    """Return sacreBLEU's result for one row of `BleuStatistics`, up to `order`."""
    length, reference_length, *counts = statistics.tolist()
    matches, totals = counts[:order], counts[len(counts) // 2 :][:order]
    return BLEU.compute_bleu(
        matches,
        totals,
        length,
        reference_length,
        "exp",
        effective_order=effective_order,
        max_ngram_order=order,
    )


class BleuMetric:
    """BLEU variants.

    "bleu" scores a text once per reference, and "bleu_grouped" once against all its references.
    "bleu_1" and "bleu_2" are grouped and case-insensitive.
    """

    def __init__(self, pairs: TextPairs, tokenizer: str) -> None:
        tokenize = build_tokenizer(tokenizer)
        self.cased = BleuStatistics(pairs, [tokenize(text) for text in pairs.texts], MAX_ORDER)
        self.uncased = BleuStatistics(pairs, [tokenize(text.lower()) for text in pairs.texts], 2)

    def score_corpus(self, input_indices: IntArray) -> dict[str, float]:
        cased, uncased = self.cased, self.uncased
        bigram_bleu = compute_score(uncased.grouped[input_indices].sum(0), 2)
        return {
            "bleu": compute_score(cased.ungrouped[input_indices].sum(0), MAX_ORDER).score,
            "bleu_grouped": compute_score(cased.grouped[input_indices].sum(0), MAX_ORDER).score,
            "bleu_1": bigram_bleu.bp * bigram_bleu.precisions[0],
            "bleu_2": bigram_bleu.score,
        }

    def score_sentences(self, input_indices: IntArray) -> dict[str, FloatArray]:
        """Return sentence-level versions of the grouped variants."""

        def score_rows(statistics: BleuStatistics, order: int) -> FloatArray:
            rows = statistics.grouped[input_indices]
            return np.array([compute_score(row, order, effective_order=True).score for row in rows])

        uncased_scores = {f"bleu_{order}": score_rows(self.uncased, order) for order in (1, 2)}
        return {"bleu_grouped": score_rows(self.cased, MAX_ORDER)} | uncased_scores


def compute_grouped_bleu(inputs: Sequence[MetricInput]) -> float:
    metric = BleuMetric(TextPairs(inputs), select_tokenizer([row.references for row in inputs]))
    return metric.score_corpus(np.arange(len(inputs)))["bleu_grouped"]
