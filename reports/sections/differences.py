"""Tests of the differences between systems, in mean rating or in the share of each label."""

from collections.abc import Iterator
from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np

from analysis.arrays import FloatArray, IntArray
from analysis.differences import SystemContrast, compute_difference_intervals
from reports import methods
from reports.answers import HumanAnswers, ValueAnswers
from reports.document import UNDEFINED, Block, Column, Table
from reports.judgements import Judgements
from reports.schema import QuestionReport, Report
from reports.schema.systems import SystemDifference
from reports.sections import base
from reports.significance import Hypotheses, get_effective_annotator_count
from reports.snapshot import Snapshot
from reports.verdict_findings import is_panel_only, needs_panel_p

MAX_SYSTEM_COUNT, MAX_LABEL_COUNT = 30, 12
MAX_TEST_COUNT = 6_000  # for one question, over all groups of a breakdown
MAX_MATRIX_COUNT = 4  # for one question; a label's matrix beyond them is a detail table
LIMIT_NOTE = "Differences between systems are not tested: the limit is"
MATRIX_NOTE = (
    "Row less column, {unit}. * marks a verdict (Holm-corrected p < 0.05){panel_mark}. "
    "The tests are {tests}. {pairing}"
)
PANEL_MARK_NOTE = ", and (*) a difference that holds for these annotators only"


class Measure(NamedTuple):
    label: str | None  # None for the mean rating
    scores: FloatArray  # for each judgement; NaN if it has no z-score
    score_range: float


class ContrastCache:
    """Measures that have the same rows share their contrasts, which are costly to build."""

    def __init__(self) -> None:
        self.contrasts: dict[tuple[str, str], SystemContrast] = {}
        self.rows_by_system: dict[str, IntArray] = {}
        self.key: list[IntArray] = []

    def select_rows(self, judgements: Judgements, rows: IntArray) -> None:
        system = judgements.system
        assert system
        self.judgements, codes = judgements, system.codes[rows]
        key = [rows, judgements.get_source_rows()[rows], codes]
        if not (self.key and all(map(np.array_equal, key, self.key, strict=True))):
            self.key, self.contrasts = key, {}
            self.rows_by_system = {
                system.names[code]: rows[codes == code] for code in np.unique(codes).tolist()
            }

    def get_contrast(self, a: str, b: str) -> SystemContrast:
        if b < a:
            return self.get_contrast(b, a).swap_systems()
        if (a, b) not in self.contrasts:
            judgements, rows = self.judgements, self.rows_by_system
            rater = judgements.annotator.codes if judgements.has_named_annotators else None
            self.contrasts[a, b] = SystemContrast.from_rows(
                rows[a], rows[b], judgements.item.codes, judgements.cluster, rater
            )
        return self.contrasts[a, b]


class DifferenceSection(base.Section):
    def compute_statistics(self, snapshot: Snapshot, report: Report) -> None:
        cache = ContrastCache()
        for name, question in report.questions.items():
            if len(question.systems) < 2:
                continue
            answers = snapshot.answers.get(name) or snapshot.values[name]
            if limit := find_exceeded_limit(snapshot, question, answers):
                question.notes.append(f"{LIMIT_NOTE} {limit}.")
                continue
            for measure in iterate_measures(snapshot, name, answers):
                rows = answers.rows[np.isfinite(measure.scores[answers.rows])]
                cache.select_rows(answers.judgements, rows)
                add_differences(snapshot, question, cache, measure)

    def build_blocks(self, report: Report, name: str, question: QuestionReport) -> Iterator[Block]:
        if report.stage == "running" or not question.differences:
            return
        labels = dict.fromkeys(row.label for row in question.differences)
        for index, label in enumerate(labels):
            yield build_matrix(report, name, question, label, index >= MAX_MATRIX_COUNT)
        yield build_differences_table(report, name, question)


def list_tested_labels(answers: HumanAnswers | ValueAnswers) -> list[int]:
    """Return the codes of the labels that occur. Of two that exclude each other, the second would
    repeat the test."""
    if isinstance(answers, ValueAnswers):
        return [code for code, column in enumerate(answers.indicators.T) if column.any()]
    codes: list[int] = np.flatnonzero(np.bincount(answers.ratings.label)).tolist()
    return codes if len(codes) > 2 else codes[:-1]


def find_exceeded_limit(
    snapshot: Snapshot, question: QuestionReport, answers: HumanAnswers | ValueAnswers
) -> str | None:
    label_count = 1 if question.has_means else len(list_tested_labels(answers))
    if len(question.systems) > MAX_SYSTEM_COUNT:
        return f"{MAX_SYSTEM_COUNT} systems"
    if label_count > MAX_LABEL_COUNT and not question.by_label:
        return f"{MAX_LABEL_COUNT} labels"
    if comb(len(question.systems), 2) * label_count * snapshot.group_count > MAX_TEST_COUNT:
        return f"{MAX_TEST_COUNT:,} tests over all pairs, labels and groups"
    return None


def iterate_measures(
    snapshot: Snapshot, name: str, answers: HumanAnswers | ValueAnswers
) -> Iterator[Measure]:
    if isinstance(answers, ValueAnswers):
        for code in list_tested_labels(answers):
            scores = np.zeros(len(answers.judgements.unit))
            scores[answers.rows] = 100 * answers.indicators[:, code]
            yield Measure(answers.categories[code], scores, 100)
        return
    scale = answers.scale
    if not scale.is_numeric:
        for code in list_tested_labels(answers):
            yield Measure(scale.names[code], 100.0 * (scale.codes == code), 100)
    elif not snapshot.judgements.is_standardized:
        yield Measure(None, scale.values[scale.codes], float(np.ptp(scale.values)))
    elif np.isfinite(scores := snapshot.z_scores[name]).any():
        yield Measure(None, scores, float(np.nanmax(scores) - np.nanmin(scores)))


def add_differences(
    snapshot: Snapshot,
    question: QuestionReport,
    cache: ContrastCache,
    measure: Measure,
) -> None:
    judgements, (label, scores, score_range) = snapshot.judgements, measure
    has_tests = judgements.stage != "running"
    names = [row.system for row in question.systems if row.system in cache.rows_by_system]
    for a, b in combinations(names, 2):
        contrast = cache.get_contrast(a, b)
        estimates, design = contrast.estimate_difference(scores), contrast.design
        [bounds] = compute_difference_intervals(estimates, judgements.inference, score_range)
        difference = SystemDifference(
            a=a,
            b=b,
            label=label,
            difference=float(estimates.sums.mean[0]),
            ci=base.make_interval(bounds) if has_tests else None,
            items=int(estimates.sums.item_count[0]),
            paired=contrast.is_paired,
            annotators=None if design.rater is None else len(design.raters.samples),
            effective_annotators=get_effective_annotator_count(estimates, 0),
        )
        question.differences.append(difference)
        if has_tests:
            snapshot.hypotheses.append(Hypotheses([difference], estimates))


def describe_unit(report: Report, label: str | None) -> str:
    if label is not None:
        return "in percentage points"
    return "in z-scores by annotator" if report.standardized else "in mean rating"


def build_matrix(
    report: Report, name: str, question: QuestionReport, label: str | None, is_detail: bool
) -> Table:
    rows = [row for row in question.differences if row.label == label]
    cells, digits = {}, 2 if label is None else 1
    for row in rows:
        mark = " *" if row.significant else " (*)" if is_panel_only(row) else ""
        cells[row.a, row.b] = f"{row.difference:+z.{digits}f}{mark}"
        cells[row.b, row.a] = f"{-row.difference:+z.{digits}f}{mark}"
    names = [row.system for row in question.systems]
    note = MATRIX_NOTE.format(
        unit=describe_unit(report, label),
        panel_mark=PANEL_MARK_NOTE if any(map(is_panel_only, rows)) else "",
        tests=methods.describe_tests(report),
        pairing=methods.PAIRING,
    )
    return Table(
        f"Significance matrix: {name}" + ("" if label is None else f", share of {label}"),
        [base.SYSTEM_COLUMN, *(Column(system, "cell") for system in names)],
        [[a, *(cells.get((a, b), UNDEFINED) for b in names)] for a in names],
        note,
        is_detail,
    )


def describe_method(report: Report) -> str:
    return (
        f"p is from {methods.describe_tests(report)}. {methods.PAIRING} "
        f"Intervals are {methods.DIFFERENCE_INTERVALS}."
    )


def build_differences_table(report: Report, name: str, question: QuestionReport) -> Table:
    rows, label = question.differences, question.differences[0].label
    digits = 2 if label is None else 1
    columns = {"title": base.COMPARISON_COLUMN}
    if label is not None:
        columns["label"] = Column("Label", "text")
    columns |= {
        "items": Column("Items"),
        "difference": Column("Difference", digits=digits),
        "ci": Column("95% CI", "interval", digits),
        "p": Column("p", "p"),
    }
    note = (
        f"The first system less the second, {describe_unit(report, label)}. "
        f"{describe_method(report)} p is Holm-corrected over all pairs, questions and labels."
    )
    if any(map(needs_panel_p, rows)):
        columns["panel_p"] = Column("Panel p", "p")
        note += methods.PANEL_P_NOTE
    return Table(
        f"Differences: {name}{base.CAPTION_SUFFIXES[report.stage]}",
        [*columns.values()],
        [[getattr(row, field) for field in columns] for row in rows],
        note,
        is_detail=len(rows) > base.MAX_PAPER_ROW_COUNT,
    )
