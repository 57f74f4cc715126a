"""Rates and agreement where an answer can have several labels: checklists and span categories."""

from collections.abc import Iterator
from dataclasses import astuple

import numpy as np

from analysis import agreement, arrays
from analysis.alpha import compute_alpha
from analysis.set_agreement import MAX_DISTINCT_SET_COUNT, estimate_set_alpha
from reports import methods
from reports.answers import ValueAnswers
from reports.document import Block, Column, Table
from reports.schema import QuestionReport, Report
from reports.schema.agreement import LabelAgreement, LabelShare
from reports.schema.systems import SystemSummary
from reports.sections import base
from reports.sections.systems import build_design
from reports.snapshot import Snapshot

SET_LEVEL = "MASI"
SYSTEMS_PER_TABLE = 3
AGREEMENT_COLUMNS = [
    Column("Label", "text"),
    Column("Chosen %", digits=1),
    Column("Agree %", digits=1),
    Column("α", digits=3),
    Column("AC1", digits=3),
]


class LabelSetSection(base.Section):
    def compute_statistics(self, snapshot: Snapshot, report: Report) -> None:
        for name, answers in snapshot.values.items():
            if answers.categories:
                question = report.questions[name]
                question.level, question.labels = SET_LEVEL, count_categories(answers)
                question.systems = list(summarize_systems(answers))
                question.by_label = list(compute_label_agreement(answers))
                add_set_agreement(question, answers)

    def build_blocks(self, report: Report, name: str, question: QuestionReport) -> Iterator[Block]:
        if not question.by_label:
            return
        for start in range(0, len(question.systems), SYSTEMS_PER_TABLE):
            yield build_rates_table(
                report, name, question.systems[start : start + SYSTEMS_PER_TABLE]
            )
        note = "Each label is taken as a question with the answers yes and no."
        rows = list(map(astuple, question.by_label))
        yield Table(f"Agreement by label: {name}", AGREEMENT_COLUMNS, rows, note)


def count_categories(answers: ValueAnswers) -> list[LabelShare]:
    counts = zip(answers.categories, answers.indicators.sum(axis=0).tolist(), strict=True)
    return [LabelShare(name, count, 100 * count / len(answers.rows)) for name, count in counts]


def summarize_systems(answers: ValueAnswers) -> Iterator[SystemSummary]:
    table, indicators = answers.judgements, answers.indicators
    if not table.system:
        return
    design = build_design(table, answers.rows)
    estimates = [design.estimate_means(100.0 * column) for column in indicators.T]
    bounds = [estimate.compute_intervals(table.inference, 0, 100) for estimate in estimates]
    for index, rows in enumerate(arrays.split_rows_by_group(design.sample)):
        shares = [
            LabelShare(
                label=name,
                count=int(indicators[rows, code].sum()),
                percent=float(estimates[code].sums.mean[index]),
                ci=None if table.stage == "running" else base.make_interval(bounds[code][index]),
            )
            for code, name in enumerate(answers.categories)
        ]
        system = table.system.get_name(answers.rows[rows[0]])
        yield SystemSummary(system, int(estimates[0].sums.item_count[index]), len(rows), shares)


def compute_label_agreement(answers: ValueAnswers) -> Iterator[LabelAgreement]:
    for name, column in zip(answers.categories, answers.indicators.T, strict=True):
        ratings = answers.build_ratings(column.astype(np.int64), 2)
        share = agreement.compute_raw_agreement(ratings)
        yield LabelAgreement(
            label=name,
            percent=100 * float(column.mean()),
            percent_agreement=share and 100 * share,
            alpha=compute_alpha(ratings, "nominal"),
            gwet_ac1=agreement.compute_gwet_ac1(ratings),
        )


def add_set_agreement(question: QuestionReport, answers: ValueAnswers) -> None:
    sets, codes = answers.find_distinct_sets()
    ratings = answers.build_ratings(codes, len(sets))
    question.shared_items = len(ratings.pairable_units)
    if (share := agreement.compute_raw_agreement(ratings)) is None:
        question.notes.append("Agreement is undefined: no item has answers from two annotators.")
        return
    question.percent_agreement = 100 * share
    if len(sets) > MAX_DISTINCT_SET_COUNT:
        question.notes.append(
            f"Alpha is by label only: there are over {MAX_DISTINCT_SET_COUNT:,} distinct sets."
        )
    else:
        question.alpha, question.alpha_ci = estimate_set_alpha(ratings, sets)


def build_rates_table(report: Report, name: str, systems: list[SystemSummary]) -> Table:
    """Lay out a row for each label and a column group for each system."""
    has_intervals = any(share.ci for system in systems for share in system.labels)
    columns, rows = [Column("Label", "text")], [[share.label] for share in systems[0].labels]
    note = "The percentage of annotators who gave the label, averaged over responses."
    for system in systems:
        columns.append(Column("%", digits=1, group=system.system))
        columns += [Column("95% CI", "interval", 1, system.system)] * has_intervals
    cells = [
        [
            *row,
            *(cell for share in shares for cell in (share.percent, share.ci)[: 1 + has_intervals]),
        ]
        for row, *shares in zip(rows, *(system.labels for system in systems), strict=True)
    ]
    if has_intervals:
        sampling = methods.describe_sampling(report)
        note += f" Intervals are t intervals {sampling}, and add {methods.PSEUDO_OBSERVATIONS}."
    return Table(
        f"Rates by system: {name}{base.CAPTION_SUFFIXES[report.stage]}", columns, cells, note
    )
