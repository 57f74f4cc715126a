"""Label shares and mean ratings for each system, where single responses were judged."""

from collections.abc import Iterator

import numpy as np

from analysis import arrays
from analysis.arrays import EncodedColumn, FloatArray, IntArray
from analysis.crossed import CrossedDesign
from reports import methods
from reports.answers import HumanAnswers
from reports.document import Block, Column, IntervalChart, Table
from reports.judgements import Judgements
from reports.schema import QuestionReport, Report
from reports.schema.systems import SystemSummary
from reports.sections import base
from reports.snapshot import Snapshot


class SystemSection(base.Section):
    def compute_statistics(self, snapshot: Snapshot, report: Report) -> None:
        for name, answers in snapshot.answers.items():
            if not (system := answers.judgements.system):
                continue
            design = build_design(answers.judgements, answers.rows)
            summaries = summarize_systems(answers, system, design, snapshot.z_scores.get(name))
            report.questions[name].systems = sorted(
                summaries, key=lambda row: -((row.z_mean if report.standardized else row.mean) or 0)
            )

    def build_blocks(self, report: Report, name: str, question: QuestionReport) -> Iterator[Block]:
        if question.has_means:
            estimates = tuple((row.system, row.mean or 0.0, row.ci) for row in question.systems)
            suffix = ", with 95% intervals" if any(row.ci for row in question.systems) else ""
            yield IntervalChart(f"Mean {name}{suffix}", f"Mean {name}", estimates)
            yield build_means_table(report, name, question)
        if question.by_label:
            return
        if len(question.systems) > 1 and 0 < len(question.labels) <= base.MAX_SHARE_COLUMN_COUNT:
            yield Table(
                f"Labels by system, in %: {name}",
                [base.SYSTEM_COLUMN, *(Column(share.label, digits=1) for share in question.labels)],
                [
                    (row.system, *(share.percent for share in row.labels))
                    for row in question.systems
                ],
            )


def build_design(table: Judgements, rows: IntArray) -> CrossedDesign:
    """Return the design of each system's mean, in which responses have equal weight."""
    assert table.system
    system = arrays.renumber_codes(table.system.codes[rows])
    unit = arrays.renumber_codes((table.unit if table.response is None else table.response)[rows])
    rater = table.annotator.codes[rows] if table.has_named_annotators else None
    return CrossedDesign(system, unit, table.cluster[rows], rater, arrays.count_groups(system))


def summarize_systems(
    answers: HumanAnswers, column: EncodedColumn, design: CrossedDesign, z_scores: FloatArray | None
) -> Iterator[SystemSummary]:
    judgements, labels, scale = answers.judgements, answers.ratings.label, answers.scale
    estimates = design.estimate_means(scale.values[labels])
    bounds = estimates.compute_intervals(judgements.inference, scale.values[0], scale.values[-1])
    has_intervals = scale.is_numeric and judgements.stage != "running"
    for index, rows in enumerate(arrays.split_rows_by_group(design.sample)):
        yield SystemSummary(
            system=column.get_name(answers.rows[rows[0]]),
            items=int(estimates.sums.item_count[index]),
            answers=len(rows),
            labels=[] if scale.is_continuous else base.count_labels(scale.names, labels[rows]),
            mean=float(estimates.sums.mean[index]) if scale.is_numeric else None,
            ci=base.make_interval(bounds[index]) if has_intervals else None,
            z_mean=None if z_scores is None else average_finite(z_scores[answers.rows[rows]]),
        )


def average_finite(values: FloatArray) -> float | None:
    finite_values = values[np.isfinite(values)]
    return float(finite_values.mean()) if len(finite_values) else None


def build_means_table(report: Report, name: str, question: QuestionReport) -> Table:
    columns = [base.SYSTEM_COLUMN, Column("Responses"), Column("Answers"), Column("Mean", digits=2)]
    columns.append(Column("95% CI", "interval", 2))
    note = "Responses are weighted equally."
    if any(row.ci for row in question.systems):
        sampling = methods.describe_sampling(report)
        note += f" Intervals are t intervals {sampling}, and add {methods.PSEUDO_OBSERVATIONS}."
    if any(row.z_mean is not None for row in question.systems):
        columns.append(Column("Mean z", digits=3))
        note += " A z-score is standardized over its annotator's ratings on the same scale."
    rows = [
        (row.system, row.items, row.answers, row.mean, row.ci, row.z_mean)[: len(columns)]
        for row in question.systems
    ]
    return Table(f"Mean {name}", columns, rows, note)
