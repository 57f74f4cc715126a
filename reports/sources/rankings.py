"""Expands screens of ranked responses into the pairwise votes that they imply."""

from dataclasses import replace
from functools import reduce

import numpy as np

from analysis import best_worst
from analysis.arrays import BoolArray, EncodedColumn, IntArray, combine_codes, count_groups
from annotation.questions.base import Question
from core.exceptions import UserError
from reports.judgements import MAX_SYSTEM_COUNT, Judgements, Pairing

OUTCOME_NAMES = ["a", "b", "tie", "neither"]


def count_occurrences(keys: IntArray) -> IntArray:
    """Return how many earlier entries of `keys` equal each entry."""
    order = np.argsort(keys, kind="stable")
    counts = np.empty_like(keys)
    counts[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return counts


def list_pairs(screens: IntArray, systems: IntArray) -> IntArray:
    """Return the indexes of each two entries of one screen, with shape (2, pairs).

    The first has the lower system code. A system that occurs again starts another screen.
    """
    screens = combine_codes(screens, count_occurrences(combine_codes(screens, systems)))
    order, pairs = np.lexsort([systems, screens]), [np.zeros((2, 0), np.int64)]
    for offset in range(1, np.bincount(screens).max(initial=0)):
        first, second = order[:-offset], order[offset:]
        is_same_screen = screens[first] == screens[second]
        pairs.append(np.array([first, second])[:, is_same_screen])
    return np.concatenate(pairs, axis=1)


def build_outcome_matrix(
    question_type: type[Question], labels: EncodedColumn, table: Judgements
) -> IntArray:
    """Return an index into `OUTCOME_NAMES` for each two labels."""
    for code, label in enumerate(labels.names):
        try:
            question_type.compare_labels(label, label)
        except ValueError:
            location = table.describe_row(int(np.argmax(labels.codes == code)))
            raise UserError(
                f"{location}: {label[:60]!r} is not a {question_type.name} label."
            ) from None
    rows = [
        [
            OUTCOME_NAMES.index(question_type.compare_labels(first, second))
            for second in labels.names
        ]
        for first in labels.names
    ]
    return np.array(rows, np.int64).reshape(len(rows), len(rows))


def find_patterns(is_middle: BoolArray, outcomes: IntArray, is_identical: BoolArray) -> IntArray:
    """Return each vote's pattern in `analysis.best_worst`. `is_middle` has shape (2, votes)."""
    is_a_winner = outcomes == OUTCOME_NAMES.index("a")
    is_winner_middle, is_loser_middle = np.where(is_a_winner, is_middle, is_middle[::-1])
    conditions = {
        best_worst.NO_MIDDLE: is_identical,
        best_worst.BOTH_MIDDLE: is_winner_middle & is_loser_middle,
        best_worst.BEST_AND_MIDDLE: is_loser_middle,
        best_worst.MIDDLE_AND_WORST: is_winner_middle,
    }
    return np.select(list(conditions.values()), list(conditions), best_worst.NO_MIDDLE)


def build_pair_table(
    source: Judgements,
    question_type: type[Question],
    rows: IntArray,
    labels: EncodedColumn,
    turns: IntArray | None,
    systems: EncodedColumn | None,
    shown_positions: IntArray | None,
) -> tuple[Judgements, EncodedColumn]:
    """Return a row for each vote, and its outcome. The arguments are the fields of `Parts`."""
    if systems is None or shown_positions is None:
        raise UserError(
            f"A {question_type.name} question needs the columns system and shown_position."
        )
    if max(len(systems.names), len(labels.names)) > MAX_SYSTEM_COUNT:
        raise UserError(f"A ranking can have at most {MAX_SYSTEM_COUNT} systems and ranks.")
    entries = source.select_rows(rows, turns)
    screens = combine_codes(entries.unit, entries.annotator.codes)
    first, second = list_pairs(screens, systems.codes)
    # `Snapshot` drops repeated votes, but not repeated ties between identical texts.
    keys = reduce(combine_codes, [screens[first], systems.codes[first], systems.codes[second]])
    is_identical = shown_positions[first] == shown_positions[second]
    is_kept = ~is_identical | entries.is_automatic[first] | (count_occurrences(keys) == 0)
    first, second, is_identical = first[is_kept], second[is_kept], is_identical[is_kept]
    matrix = build_outcome_matrix(question_type, labels, entries)
    outcomes = matrix[labels.codes[first], labels.codes[second]]
    outcomes[is_identical] = OUTCOME_NAMES.index("tie")
    pattern = None
    if middle_label := question_type.middle_label:
        is_middle = np.array([name.casefold() == middle_label for name in labels.names], bool)
        pattern = find_patterns(is_middle[labels.codes[[first, second]]], outcomes, is_identical)
        outcomes[pattern == best_worst.BOTH_MIDDLE] = OUTCOME_NAMES.index("neither")

    def get_texts(votes: IntArray) -> dict[str, str]:
        pair = first[votes[:1]], second[votes[:1]]
        titles = [f"Response of {systems.get_name(index[0])}" for index in pair]
        texts = entries.get_texts(pair[0]) | entries.get_texts(pair[1])
        shared = {title: text for title, text in texts.items() if not title.startswith("Response")}
        return shared | {title: texts[title] for title in titles if title in texts}

    table = source.select_rows(rows[first], None if turns is None else turns[first])
    a, b = systems.codes[first], systems.codes[second]
    is_a_first = shown_positions[first] <= shown_positions[second]
    table = replace(
        table,
        unit=combine_codes(table.unit, a * count_groups(systems.codes) + b),
        is_automatic=is_identical,
        get_texts=get_texts,
        best_worst_pattern=pattern,
        pairing=Pairing(EncodedColumn(np.concatenate([a, b]), systems.names), is_a_first),
    )
    return table, EncodedColumn(outcomes, OUTCOME_NAMES)
