"""The Bradley-Terry ranking of the compared systems."""

from collections.abc import Iterator

import numpy as np

from analysis.allocation import Inference
from analysis.ranking import BradleyTerryModel
from core.names import format_names
from reports import methods
from reports.answers import Criterion
from reports.document import Block, Column, IntervalChart, Table
from reports.schema import QuestionReport, Report
from reports.schema.systems import SystemStrength
from reports.sections.base import MAX_PAPER_ROW_COUNT, SYSTEM_COLUMN, Section
from reports.snapshot import Snapshot

MAX_CHART_SYSTEM_COUNT = 60


class RankingSection(Section):
    def compute_statistics(self, snapshot: Snapshot, report: Report) -> None:
        for name, criterion in snapshot.criteria.items():
            add_ranking(report.questions[name], criterion, report.inference)

    def build_blocks(self, report: Report, name: str, question: QuestionReport) -> Iterator[Block]:
        ranking = question.ranking
        rows = [(row.system, row.strength, row.ci) for row in ranking if row.strength is not None]
        if not rows or not question.pairs:  # `BotSection` ranks by mean
            return
        caption = f"Bradley-Terry ranking: {name}"
        if 2 < len(rows) <= MAX_CHART_SYSTEM_COUNT:
            yield IntervalChart(caption, "Log-strength", tuple(rows))
        columns = [SYSTEM_COLUMN, Column("Strength", digits=3)]
        note = "Log-strengths, centred on 0. A tie is half a win each."
        if any(interval for *_, interval in rows):
            columns.append(Column("95% CI", "interval", 3))
            note += " Intervals resample items"
            if methods.is_crossed(report):
                note += ", and are widened for the sampling of annotators (delta method)"
            note += ", for these annotators only." if report.inference == "panel" else "."
        cells = [row[: len(columns)] for row in rows]
        yield Table(caption, columns, cells, note, is_detail=len(rows) > MAX_PAPER_ROW_COUNT)


def add_ranking(question: QuestionReport, criterion: Criterion, inference: Inference) -> None:
    model, systems = BradleyTerryModel(criterion.votes, criterion.pairs), criterion.systems
    if (strengths := model.fit_strengths()) is None:
        question.ranking = [SystemStrength(system, None, None) for system in systems]
        question.notes.append(f"There is no ranking: {describe_divergence(model, systems)}.")
        return
    is_population = inference == "population" and criterion.votes.rater is not None
    get_intervals = (
        model.compute_population_intervals if is_population else model.bootstrap_intervals
    )
    intervals = get_intervals(strengths) if criterion.has_fixed_sample else None
    question.ranking = [
        SystemStrength(
            systems[code], float(strengths[code]), intervals[code] if intervals else None
        )
        for code in np.argsort(-strengths.round(9), kind="stable")
    ]
    if intervals and None in intervals and is_population:
        question.notes.append(
            "A strength has no interval if one annotator gave nearly all of its votes, or if too "
            "many resamples of the items leave a system that never wins or never loses."
        )
    elif intervals and None in intervals:
        question.notes.append(
            "The ranking has no intervals: with so few items, too many resamples "
            "leave a system that never wins or never loses."
        )


def describe_divergence(model: BradleyTerryModel, systems: list[str]) -> str:
    """Explain why `model` has no finite maximum-likelihood estimate."""
    if not model.is_connected():
        return "the comparisons are disconnected, so some systems cannot be set against others"
    codes_by_verb = {"loses": model.find_unbeaten_systems(), "wins": model.find_winless_systems()}
    for verb, codes in codes_by_verb.items():
        if codes:
            names = format_names(systems[code] for code in codes)
            return f"a system that never {verb} or ties has no finite strength ({names})"
    return "one group of systems never loses to the rest, so the gap has no finite estimate"
