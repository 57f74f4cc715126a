"""METEOR as NLTK defines it. NLTK's own function reads WordNet again for each word of each pair."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from nltk.stem import PorterStemmer

from analysis.metrics.wordnet import find_synonyms

ALPHA, BETA, GAMMA = 0.9, 3.0, 0.5  # the weight of recall, and the fragmentation penalty's shape

stem_word = lru_cache(maxsize=2**17)(PorterStemmer().stem)


def compute_meteor(response: Sequence[str], reference: Sequence[str]) -> float:
    """Return the score, from 0 to 1, of two sequences of lower-case words."""
    if not (matches := align_words(response, reference)):
        return 0.0
    harmonic_mean = len(matches) / (ALPHA * len(reference) + (1 - ALPHA) * len(response))
    chunk_count = sum(matches.get(index - 1) != match - 1 for index, match in matches.items())
    return (1 - GAMMA * (chunk_count / len(matches)) ** BETA) * harmonic_mean


def align_words(response: Sequence[str], reference: Sequence[str]) -> dict[int, int]:
    """Map indices of `response` to indices of `reference`: equal words, then equal stems, then
    synonyms of stems. Each stage goes right to left, and takes the last free word that matches."""
    matches, free_indices = {}, defaultdict(list)
    for index, word in enumerate(reference):
        free_indices[word].append(index)
    unmatched_stems = {}
    for index in reversed(range(len(response))):
        if indices := free_indices.get(response[index]):
            matches[index] = indices.pop()
        else:
            unmatched_stems[index] = stem_word(response[index])

    free_indices, matched_indices = defaultdict(list), set(matches.values())
    for index, word in enumerate(reference):
        if index not in matched_indices:
            free_indices[stem_word(word)].append(index)
    for index, stem in unmatched_stems.items():
        if indices := free_indices.get(stem):
            matches[index] = indices.pop()

    reference_stems = set(free_indices)
    for index, stem in unmatched_stems.items():
        if index not in matches and (synonyms := find_synonyms(stem) & reference_stems):
            indices = max((free_indices[synonym] for synonym in synonyms), key=lambda row: row[-1:])
            if indices:
                matches[index] = indices.pop()
    return matches
