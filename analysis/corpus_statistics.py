"""Descriptive statistics of a corpus (OTTers, section 3)."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import lru_cache
from itertools import chain
from statistics import fmean
from typing import Any

import numpy as np
from nltk.tokenize import NLTKWordTokenizer
from scipy import stats

from analysis.arrays import FloatArray, IntArray, count_groups, renumber_codes, sum_by_group
from analysis.words import CJK_RANGES, split_sentences

TOKENIZER = NLTKWordTokenizer()
CONTRACTION = re.compile("(?i)cannot|gimme|gonna|gotta|lemme|wanna")  # the words that it splits
CHUNK_BOUNDARY = re.compile(r" (?=\w)")  # none of the tokenizer's rules looks past this


def tokenize_text(text: str) -> list[str]:
    """Return Penn Treebank tokens: punctuation counts, case is kept and contractions are split."""
    sentences = split_sentences(re.sub(f"[{CJK_RANGES}]", r" \g<0> ", text))
    tokens: list[str] = []
    for sentence in sentences:
        *chunks, last_chunk = CHUNK_BOUNDARY.split(sentence)
        tokens += chain.from_iterable(map(tokenize_chunk, chunks))
        tokens += tokenize_chunk(last_chunk, is_last=True)
    return tokens


@lru_cache(maxsize=2**16)
def tokenize_chunk(chunk: str, is_last: bool = False) -> tuple[str, ...]:
    """Tokenize part of a sentence. A placeholder word follows it unless `is_last`, because only a
    sentence's final period is a token."""
    if chunk.isalpha() and not CONTRACTION.search(chunk):
        return (chunk,)
    if chunk[:-1].isalpha() and chunk[-1] in (".!?" if is_last else ","):
        return (*tokenize_chunk(chunk[:-1]), chunk[-1])
    return tuple(TOKENIZER.tokenize(chunk) if is_last else TOKENIZER.tokenize(f"{chunk} x")[:-1])


def summarize_distribution(values: Sequence[float]) -> dict[str, Any] | None:
    """Summarize `values` for report JSON, or return None if empty. The mode is the smallest one."""
    if not values:
        return None
    counts = sorted(Counter(values).items())
    mode, mode_count = max(counts, key=lambda entry: entry[1])
    return {
        "count": len(values),
        "least": counts[0][0],
        "most": counts[-1][0],
        "mean": fmean(values),
        "mode": mode,
        "mode_count": mode_count,
        "counts": counts,
    }


def compute_jaccard_distances(pairs: Iterable[tuple[set[str], set[str]]]) -> list[float]:
    """Return each pair's Jaccard distance, omitting pairs of two empty sets."""
    return [len(a ^ b) / len(a | b) for a, b in pairs if a or b]


def build_marker_counter(markers: Collection[str]) -> Callable[[str], int]:
    """Return a function that counts `markers` in a text: whole words, any case, longest match."""

    def normalize_text(text: str) -> str:
        return " ".join(text.casefold().replace("’", "'").split())

    alternatives = sorted(map(normalize_text, markers), key=len, reverse=True)
    pattern = re.compile(rf"(?<![\w'])(?:{'|'.join(map(re.escape, alternatives))})(?![\w'])")
    return lambda text: len(pattern.findall(normalize_text(text)))


def compute_correlation(
    x: FloatArray, y: FloatArray, cluster: IntArray
) -> tuple[float | None, float | None]:
    """Return Pearson's r and its two-sided, cluster-robust p-value. Each is None if undefined."""
    if len(x) < 3 or not np.ptp(x) or not np.ptp(y):
        return None, None
    x, y, cluster = stats.zscore(x), stats.zscore(y), renumber_codes(cluster)
    r, row_count, cluster_count = float(np.mean(x * y)), len(x), count_groups(cluster)
    if cluster_count < 3:
        return r, None
    small_sample_factor = cluster_count / (cluster_count - 1) * (row_count - 1) / (row_count - 2)
    cluster_scores = sum_by_group(cluster, x * (y - r * x))
    standard_error = np.sqrt(small_sample_factor * np.sum(cluster_scores**2)) / row_count
    return r, float(2 * stats.t.sf(abs(r) / max(standard_error, 1e-12), cluster_count - 1))


def compute_correlations(
    x: FloatArray, measures: dict[str, FloatArray], cluster: IntArray
) -> list[dict[str, Any]]:
    """Correlate `x` with each of `measures` by Spearman and Pearson, with Bonferroni p-values."""
    rows = []
    for name, y in measures.items():
        row: dict[str, Any] = {"measure": name}
        for method, transform in (("spearman", stats.rankdata), ("pearson", np.asarray)):
            r, p_value = compute_correlation(transform(x), transform(y), cluster)
            row |= {method: r, f"{method}_p": p_value and min(1.0, p_value * 2 * len(measures))}
        rows.append(row)
    return rows
