"""Metrics of the overlap of lower-cased words: ROUGE, METEOR, CIDEr and unigram F1."""

import sys
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from rapidfuzz.distance import LCSseq
from scipy.sparse import coo_array

from analysis.arrays import FloatArray, IntArray
from analysis.metrics.meteor import compute_meteor
from analysis.metrics.ngrams import count_ngrams, match_ngrams
from analysis.metrics.pairs import TextPairs
from analysis.metrics.wordnet import is_wordnet_installed
from analysis.words import split_words

ARTICLES = {"a", "an", "the"}
CIDER_MAX_ORDER = 4
CIDER_SIGMA = 6


def score_overlap(pairs: TextPairs, corpus: Sequence[Sequence[str]]) -> dict[str, FloatArray]:
    """Return each metric's score of each input. METEOR is omitted without WordNet.

    `corpus` has each item's references, which must be among `pairs.texts`.
    """
    words = [tuple(map(sys.intern, split_words(text))) for text in pairs.texts]
    counts = list(count_ngrams(words, CIDER_MAX_ORDER))
    scores = {
        "rouge_1": compute_ngram_f1(pairs, counts[0]),
        "rouge_2": compute_ngram_f1(pairs, counts[1]),
        "rouge_l": compute_f1(pairs, pairs.map_pairs(LCSseq.similarity, words), counts[0].sum(1)),
    }
    if is_wordnet_installed():
        scores["meteor"] = 100 * pairs.reduce_pairs(
            np.maximum, pairs.map_pairs(compute_meteor, words)
        )
    # Unigram F1 is as in ParlAI, without articles.
    [unigrams] = count_ngrams(([word for word in row if word not in ARTICLES] for row in words), 1)
    cider = compute_cider(pairs, counts, corpus)
    return scores | {"cider": cider, "f1": compute_ngram_f1(pairs, unigrams)}


def compute_f1(pairs: TextPairs, match_counts: FloatArray, lengths: IntArray) -> FloatArray:
    """Return F1 against the closest reference, from each pair's matches and each text's length."""
    total_lengths = np.maximum(lengths[pairs.responses] + lengths[pairs.references], 1)
    return pairs.reduce_pairs(np.maximum, 200 * match_counts / total_lengths)


def compute_ngram_f1(pairs: TextPairs, counts: Any) -> FloatArray:
    return compute_f1(pairs, match_ngrams(pairs, counts).sum(1), counts.sum(1))


def compute_cider(
    pairs: TextPairs, counts_by_order: Sequence[Any], corpus: Sequence[Sequence[str]]
) -> FloatArray:
    """Return CIDEr-D, on the scale that papers report, with document frequencies from `corpus`.

    The only library that implements it is unmaintained and bundles 100 MB of Java.
    """
    items = np.repeat(np.arange(len(corpus)), list(map(len, corpus)))
    cells = np.ones(len(items), np.int32), (items, pairs.get_indices(chain.from_iterable(corpus)))
    item_texts = coo_array(cells, (len(corpus), len(pairs.texts))).tocsr()
    similarities = []
    for counts in counts_by_order:
        document_frequencies = np.bincount((item_texts @ counts).indices, minlength=counts.shape[1])
        squared_idf = np.log(len(corpus) / np.maximum(document_frequencies, 1)) ** 2
        norms = np.sqrt(counts.power(2, float) @ squared_idf)
        norms[norms == 0] = 1
        clipped_products = pairs.combine_rows(lambda a, b: a.minimum(b) * b.astype(float), counts)
        dot_products = clipped_products @ squared_idf
        similarities.append(dot_products / norms[pairs.responses] / norms[pairs.references])
    lengths = counts_by_order[0].sum(1)
    length_differences = lengths[pairs.responses] - lengths[pairs.references]
    scores = np.mean(similarities, axis=0) * np.exp(-((length_differences / CIDER_SIGMA) ** 2) / 2)
    return 1000 * pairs.reduce_pairs(np.add, scores) / pairs.reference_counts
