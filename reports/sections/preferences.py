"""Win, tie and lose counts, and the margin, for each pair of systems."""

from collections.abc import Iterator
from itertools import batched, chain
from typing import Any

import numpy as np

from analysis import agreement, alpha
from analysis.arrays import renumber_codes, split_rows_by_group
from analysis.crossed import NO_RATER
from analysis.ratings import Ratings
from core.names import format_names
from reports import methods
from reports.answers import Criterion
from reports.document import Block, Column, OutcomeChart, Table
from reports.schema import QuestionReport, Report
from reports.schema.systems import MajorityCounts, SystemPair
from reports.sections.base import (
    CAPTION_SUFFIXES,
    COMPARISON_COLUMN,
    MAX_PAPER_ROW_COUNT,
    Section,
    make_interval,
)
from reports.significance import get_effective_annotator_count
from reports.snapshot import Snapshot
from reports.verdict_findings import needs_panel_p

CRITERIA_PER_TABLE = 2
OUTCOME_NOTE = (
    "Win, tie and lose are percentages of judgements, for the first system. Margin is wins less "
    "losses, in points, with items weighted equally."
)
KAPPA_NOTE = "κ is Fleiss' kappa."
STRENGTH_NOTE = (
    "Strength is the mean grade, counted from a tie and positive for the first system. "
    "α is Krippendorff's ordinal alpha."
)
FIXED_SAMPLE_METHOD = "p is from {tests}. It is Holm-corrected over all pairs and criteria."
SEQUENTIAL_METHOD = (
    "The design was group sequential: p is from {tests}. It is adjusted for the planned looks "
    "(Bonferroni) and Holm-corrected over all pairs and criteria. It is absent until a test "
    "is made."
)
INTERVAL_METHOD = f" Intervals are uncorrected t intervals with {methods.PSEUDO_OBSERVATIONS}"


class PreferenceSection(Section):
    def compute_statistics(self, snapshot: Snapshot, report: Report) -> None:
        for name, criterion in snapshot.criteria.items():
            question = report.questions[name]
            question.pairs = list(compute_pairs(criterion))
            question.notes += list_notes(question.pairs, criterion.has_fixed_sample)

    def build_overview_blocks(self, report: Report) -> Iterator[Block]:
        names = [name for name, question in report.questions.items() if question.pairs]
        for batch in batched(names, CRITERIA_PER_TABLE, strict=False):
            yield build_results_table(report, batch)

    def build_blocks(self, report: Report, name: str, question: QuestionReport) -> Iterator[Block]:
        if not (pairs := question.pairs):
            return
        if len(pairs) <= MAX_PAPER_ROW_COUNT:
            yield OutcomeChart(f"Win, tie and lose: {name}", tuple(map(get_chart_row, pairs)))
        yield build_counts_table(name, pairs)
        if rows := [(pair.title, format_names(pair.identical)) for pair in pairs if pair.identical]:
            columns = [COMPARISON_COLUMN, Column("Items", "text")]
            yield Table(f"Identical texts: {name}", columns, rows, is_detail=True)


def compute_pairs(criterion: Criterion) -> Iterator[SystemPair]:
    """Yield each pair without its p-values and verdicts, which are set later."""
    judgements, max_strength = criterion.judgements, criterion.max_strength
    votes, sums, item = criterion.votes, criterion.votes.margins.sums, judgements.item
    counts, majorities = votes.count_outcomes().tolist(), votes.count_majorities().tolist()
    bounds = votes.margins.compute_intervals(judgements.inference, -1, 1)
    values = np.arange(criterion.label_count, dtype=float)
    if max_strength:
        strengths = votes.design.estimate_means(criterion.strengths)
        strength_bounds = strengths.compute_intervals(
            judgements.inference, -max_strength, max_strength
        )
    for index, rows in enumerate(split_rows_by_group(votes.pair)):
        is_automatic = criterion.raters[rows] == NO_RATER
        human_rows, automatic_rows = rows[~is_automatic], criterion.rows[rows[is_automatic]]
        unit, rater = renumber_codes(votes.unit[human_rows]), criterion.raters[human_rows]
        ratings = Ratings(
            unit, rater, criterion.labels[human_rows], votes.cluster[human_rows], values
        )
        win, tie, lose, neither = counts[index]
        pair = SystemPair(
            a=criterion.systems[criterion.pairs[index, 0]],
            b=criterion.systems[criterion.pairs[index, 1]],
            items=int(sums.item_count[index]),
            win=win,
            tie=tie,
            lose=lose,
            neither=neither,
            majority=MajorityCounts(*majorities[index]),
            identical=[item.names[code] for code in np.unique(item.codes[automatic_rows])],
            margin=100 * float(sums.total[index] / sums.item_count[index]),
            margin_ci=make_interval(bounds[index], 100) if criterion.has_fixed_sample else None,
            p=None,
            significant=None,
            alpha=alpha.compute_alpha(ratings, "ordinal" if max_strength else "nominal"),
            fleiss_kappa=agreement.compute_fleiss_kappa(ratings).kappa,
            annotators=len(np.unique(rater)) if judgements.has_named_annotators else None,
            effective_annotators=get_effective_annotator_count(votes.margins, index),
        )
        if max_strength:
            pair.mean_strength = float(strengths.sums.mean[index])
            if criterion.has_fixed_sample:
                pair.mean_strength_ci = make_interval(strength_bounds[index])
        yield pair


def list_notes(pairs: list[SystemPair], has_fixed_sample: bool) -> Iterator[str]:
    if identical_count := sum(len(pair.identical) for pair in pairs):
        yield (
            f"Identical texts tied without being shown in {identical_count:,} of the tasks. "
            "They count in win, tie and lose, and not in agreement."
        )
    if any(pair.alpha is None or pair.fleiss_kappa is None for pair in pairs):
        yield (
            "A pair's alpha and kappa are undefined when all its votes are the same, "
            "or when none of its items has two."
        )
    if has_fixed_sample and any(pair.margin_ci is None and pair.annotators != 1 for pair in pairs):
        yield "A pair with a single item or conversation has no interval."


def get_chart_row(pair: SystemPair) -> tuple[Any, ...]:
    return pair.a, pair.b, *map(pair.get_percent, (pair.win, pair.tie, pair.neither, pair.lose))


def get_outcome_fields(pairs: list[SystemPair]) -> list[str]:
    return ["win", "tie", "lose", *(["neither"] if any(pair.neither for pair in pairs) else [])]


def describe_method(report: Report) -> str:
    template = SEQUENTIAL_METHOD if report.sequential else FIXED_SAMPLE_METHOD
    level = ", widened to the level of the analysis" if report.sequential else ""
    return f"{template.format(tests=methods.describe_tests(report))}{INTERVAL_METHOD}{level}."


def build_results_table(report: Report, names: tuple[str, ...]) -> Table:
    """Lay out a row for each pair and a column group for each criterion, as papers do."""
    pairs_by_name = {name: report.questions[name].pairs for name in names}
    rows: dict[tuple[str, str], list[Any]] = {
        (pair.a, pair.b): [pair.title] for pairs in pairs_by_name.values() for pair in pairs
    }
    columns = [COMPARISON_COLUMN]
    has_tests = report.stage != "running" or bool(report.sequential)
    has_panel_p = any(map(needs_panel_p, chain.from_iterable(pairs_by_name.values())))
    for name, pairs in pairs_by_name.items():
        outcomes = get_outcome_fields(pairs)
        columns_by_field = {
            field: Column(field.title(), digits=1, group=name) for field in [*outcomes, "margin"]
        }
        if has_tests:
            columns_by_field["margin_ci"] = Column("95% CI", "interval", 1, name)
            columns_by_field["p"] = Column("p", "p", group=name)
        if has_panel_p:
            columns_by_field["panel_p"] = Column("Panel p", "p", group=name)
        if pairs[0].mean_strength is None:
            columns_by_field["fleiss_kappa"] = Column("κ", digits=2, group=name)
        else:
            columns_by_field["mean_strength"] = Column("Strength", digits=2, group=name)
            columns_by_field["alpha"] = Column("α", digits=2, group=name)
        columns += columns_by_field.values()
        for pair in pairs:
            for field in columns_by_field:
                value = getattr(pair, field)
                rows[pair.a, pair.b].append(pair.get_percent(value) if field in outcomes else value)
        for row in rows.values():  # a pair may have no votes on this criterion
            row += [None] * (len(columns) - len(row))
    method = describe_method(report) + (methods.PANEL_P_NOTE if has_panel_p else "")
    legends = dict.fromkeys(
        KAPPA_NOTE if pairs[0].mean_strength is None else STRENGTH_NOTE
        for pairs in pairs_by_name.values()
    )
    note = " ".join([OUTCOME_NOTE, *([method] if has_tests else []), *legends])
    caption = "Human evaluation" + CAPTION_SUFFIXES[report.stage]
    return Table(caption, columns, [*rows.values()], note, len(rows) > MAX_PAPER_ROW_COUNT)


def build_counts_table(name: str, pairs: list[SystemPair]) -> Table:
    outcomes = get_outcome_fields(pairs)
    columns = [COMPARISON_COLUMN, Column("Items"), Column("α", digits=3)]
    columns += [Column(outcome.title(), group="Judgements") for outcome in outcomes]
    columns += [Column(outcome.title(), group="Item majority") for outcome in [*outcomes, "none"]]
    rows = [
        [pair.title, pair.items, pair.alpha]
        + [getattr(pair, outcome) for outcome in outcomes]
        + [getattr(pair.majority, outcome) for outcome in [*outcomes, "none"]]
        for pair in pairs
    ]
    return Table(f"Counts: {name}", columns, rows, is_detail=len(rows) > MAX_PAPER_ROW_COUNT)
