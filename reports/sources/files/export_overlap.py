"""Finds the automatic ties that overlapping exports repeat.

An export has several equal rows for one tie, one for each answer that it replaces, so equal rows
alone do not show a repetition. The annotators' rows, which are unique in an export, do.
"""

from functools import reduce

import numpy as np

from analysis.arrays import BoolArray, combine_codes, encode_column
from reports.judgements import Judgements
from reports.sources.files.rows import Rows
from reports.sources.rankings import count_occurrences

KEY_COLUMNS = ["question", "turn", "system"]  # with the task and the annotator


def find_repeated_ties(rows: Rows, judgements: Judgements, is_counted: BoolArray) -> BoolArray:
    """Return whether each row is a tie that an earlier file, or copy within one file, also has."""
    is_tie, is_human = judgements.is_automatic, is_counted & ~judgements.is_automatic
    if not is_tie.any():
        return is_tie
    cells = (encode_column(rows.get_column(name, is_required=False)).codes for name in KEY_COLUMNS)
    keys = reduce(combine_codes, [judgements.unit, judgements.annotator.codes, *cells])
    if len(np.unique(keys[is_human])) == is_human.sum():
        return np.zeros_like(is_tie)
    file_indexes = np.repeat(np.arange(len(rows.tables)), np.diff(rows.offsets))
    keys_by_file = combine_codes(keys, file_indexes)
    copy_count = np.gcd.reduce(np.bincount(keys_by_file[is_human]))
    tie_keys = combine_codes(keys, count_occurrences(keys_by_file) // copy_count)
    return is_tie & (count_occurrences(tie_keys) > 0)
