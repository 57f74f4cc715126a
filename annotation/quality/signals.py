"""Patterns in one annotator's labels and texts that suggest inattentive work."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np

from analysis import arrays
from analysis.arrays import BoolArray, IntArray, divide_or_nan
from analysis.words import extract_terms
from annotation.quality import rankings
from annotation.quality.columns import AnswerTable, PartColumn

MIN_ANSWER_COUNT = 10  # for a signal that depends on proportions
MIN_Z_SCORE = 3  # for a difference from the other annotators
POSITION_BIAS_SHARE = 0.9
# Leaving parts blank is unusual by this difference in shares, or by this ratio of the other parts.
BLANK_SHARE_GAP, NONBLANK_SHARE_RATIO = 0.3, 0.25
REPEATED_TEXT_SHARE = 0.5
MIN_COPIED_TEXT_BYTES = 40  # in UTF-8, which allows for scripts that need fewer characters
DUPLICATE_JACCARD_INDEX = 0.8
RECENT_TEXT_COUNT = 50
NON_WORD_PATTERN = re.compile(r"\W+")

type Signal = tuple[int, str]  # an annotator code, and the text for researchers


def group_parts(column: PartColumn) -> Iterator[tuple[int, IntArray]]:
    """Yield the code and the part indexes of each annotator who has enough answers."""
    answer_counts = column.count_answers()
    for code, parts in enumerate(arrays.split_rows_by_group(column.annotator_codes)):
        if answer_counts[code] >= MIN_ANSWER_COUNT:
            yield code, parts


def find_empty(column: PartColumn) -> BoolArray:
    return column.map_labels((label == [] for label in column.labels), bool)


def find_habits(columns: Sequence[PartColumn]) -> Iterator[Signal]:
    """Detect annotators who favour a position, or else keep giving one answer."""
    preference_codes: dict[int, list[IntArray]] = defaultdict(list)
    is_constant: dict[int, bool] = {}
    biases: dict[int, str] = {}
    for column in columns:
        question, codes, is_empty = column.question, column.codes, find_empty(column)
        if question.measurement == "preference":
            codes = question.get_displayed_codes(
                column.get_scale_codes(), column.permutation_indexes
            )
            describe_position_bias = question.describe_position_bias
        elif question.measurement == "rank":
            matrix = rankings.build_displayed_matrix(column)
            codes = reduce(arrays.combine_codes, matrix.elements.T - rankings.PADDING)
            # A tie of all responses is one answer, however many there are.
            codes[column.map_labels((len(set(label)) == 1 for label in column.labels), bool)] = -1
            biases |= find_rank_biases(column, matrix)
        for code, parts in group_parts(column):
            if question.measurement == "preference":
                preference_codes[code].append(codes[parts])
            if not is_empty[parts].all():  # that is often right; see `find_frequent_blanks`
                is_constant[code] = is_constant.get(code, True) and not np.ptp(codes[parts])
    for code, code_arrays in preference_codes.items():
        if signal := describe_position_bias(np.concatenate(code_arrays)):
            biases[code] = signal
    yield from biases.items()
    for code in is_constant.keys() - biases.keys():
        if is_constant[code]:
            yield code, "Gave the same answer every time"


def find_rank_biases(column: PartColumn, displayed: rankings.RankMatrix) -> Iterator[Signal]:
    for outcome, title in ((rankings.SECOND_WINS, "worst"), (rankings.FIRST_WINS, "best")):
        extremes = displayed.find_extremes(outcome)
        for code, parts in group_parts(column):
            counts = np.bincount(extremes[parts] + 1)[1:]
            if (
                total := counts.sum()
            ) >= MIN_ANSWER_COUNT and counts.max() >= POSITION_BIAS_SHARE * total:
                position = counts.argmax() + 1
                yield (
                    code,
                    f"Chose position {position} as {title} in {counts.max()} of {total} rankings",
                )


def find_frequent_blanks(column: PartColumn) -> Iterator[Signal]:
    """Detect annotators who mark nothing, or choose "not applicable", far more than others."""
    totals, answer_counts = column.sum_by_annotator(None), column.count_answers()
    if len(codes := np.flatnonzero(answer_counts >= MIN_ANSWER_COUNT)) < 2:
        return
    for title, is_blank in (
        ("Not applicable", column.find_missing()),
        ("Nothing marked", find_empty(column)),
    ):
        blank_counts = column.sum_by_annotator(is_blank)
        shares, sizes = blank_counts[codes] / totals[codes], answer_counts[codes]
        # The median, since one annotator who marks everything must not make the rest look idle.
        usual = np.sort(shares)[(len(codes) - 1) // 2]
        # A test of two proportions. An answer counts once, as its parts are not independent.
        other_sizes = sizes.sum() - sizes
        pooled = (shares * sizes + usual * other_sizes) / sizes.sum()
        variances = np.maximum(pooled * (1 - pooled), 0) * (1 / sizes + 1 / other_sizes)
        is_significant = divide_or_nan(shares - usual, np.sqrt(variances)) > MIN_Z_SCORE
        is_large = shares >= min(usual + BLANK_SHARE_GAP, 1 - NONBLANK_SHARE_RATIO * (1 - usual))
        for code in codes[is_significant & is_large].tolist():
            share = f"{blank_counts[code]} of {totals[code]} times"
            yield code, f"{title} in {column.question.key}: {share}, where {usual:.0%} is usual"


def find_repeated_texts(column: PartColumn) -> Iterator[Signal]:
    """Compare a question's texts, ignoring case, spaces and punctuation. Short texts recur by
    chance, so this reports an annotator who mostly repeats, and a long text that two have."""
    folded_texts = [NON_WORD_PATTERN.sub("", text.casefold()) or text for text in column.labels]
    text_codes = column.map_labels(arrays.encode_column(folded_texts).codes)
    is_long = column.map_labels(
        (len(text.encode()) >= MIN_COPIED_TEXT_BYTES for text in folded_texts), bool
    )

    def count_repeats(groups: IntArray, is_included: BoolArray | bool = True) -> IntArray:
        """Count the answers with a text that an earlier answer of the same group has."""
        keys = arrays.combine_codes(groups, text_codes)
        first_rows = column.rows[np.unique(keys, return_index=True)[1]]
        return column.count_answers((column.rows > first_rows[keys]) & is_included)

    key, totals = column.question.key, column.count_answers()
    counts = count_repeats(column.annotator_codes)
    is_frequent = (totals >= MIN_ANSWER_COUNT) & (counts >= REPEATED_TEXT_SHARE * totals)
    for code in np.flatnonzero(is_frequent).tolist():
        yield code, f"Repeated an earlier text in {key}: {counts[code]} of {totals[code]} answers"
    counts = count_repeats(column.units, is_long)
    for code in np.flatnonzero(counts).tolist():
        yield (
            code,
            f"Same text as another annotator in {key}: {counts[code]} of {totals[code]} answers",
        )


def find_near_duplicates(table: AnswerTable, texts: Sequence[str | None]) -> Iterator[Signal]:
    """Compare each written response with its writer's recent ones and those for its task. `texts`
    has one for each of `table.values`."""
    history: dict[tuple[str, int], deque[set[str]]] = defaultdict(
        lambda: deque(maxlen=RECENT_TEXT_COUNT)
    )
    duplicate_counts: Counter[int] = Counter()
    rows = np.column_stack([table.annotator_codes, table.task_ids, table.value_codes])
    for annotator_code, task_id, value_code in rows.tolist() if any(texts) else []:
        words = set(extract_terms(texts[value_code] or ""))
        groups = history["annotator", annotator_code], history["task", task_id]
        duplicate_counts[annotator_code] += any(
            len(words & other) >= DUPLICATE_JACCARD_INDEX * len(words | other)
            for group in groups
            for other in group
        )
        for group in groups:
            group.append(words)
    totals = np.bincount(table.annotator_codes)
    for code, count in (+duplicate_counts).items():
        yield code, f"Near-duplicate text in {count} of {totals[code]} answers"
