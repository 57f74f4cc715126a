"""The verdicts and intervals of a group sequential design, and the judgements that it saved."""

from collections.abc import Iterator
from itertools import batched

import numpy as np

from analysis import best_system, group_sequential
from analysis.allocation import Inference, StoppingRule, get_look_sizes
from analysis.crossed import NO_RATER
from analysis.group_sequential import get_final_error_share
from analysis.phrases import format_count, join_names
from reports.document import Block, Column, LineChart, Paragraph, Table
from reports.schema import QuestionReport, Report
from reports.schema.systems import BestSystems, ComparisonUsage, SequentialSummary
from reports.sections.base import COMPARISON_COLUMN, MAX_PAPER_ROW_COUNT, Section, make_interval
from reports.sequential_tests import SequentialTests, compute_holm_threshold
from reports.snapshot import Snapshot

CURVES_PER_CHART, MAX_CURVE_COUNT = 10, 30
REVERSAL_NOTE = (
    "{} has no verdict: an interim analysis favoured one system, and all votes together do not."
)


class SequentialSection(Section):
    applies_to_groups = False

    def compute_statistics(self, snapshot: Snapshot, report: Report) -> None:
        if not (snapshot.criteria and (stopping := snapshot.judgements.stopping)):
            return
        rule, inference = stopping.rule, report.inference
        questions = [report.questions[name] for name in snapshot.criteria]
        tests = [SequentialTests(criterion) for criterion in snapshot.criteria.values()]
        p_values = adjust_p_values(tests, inference, rule)
        panel_p_values = adjust_p_values(tests, "panel", rule)
        usages: dict[tuple[str, str], ComparisonUsage] = {}
        needed_pairs = set()
        for question, test, p, panel_p in zip(
            questions, tests, p_values, panel_p_values, strict=True
        ):
            add_verdicts(report, question, test, p, panel_p)
            for index, pair in enumerate(question.pairs):
                usages.setdefault((pair.a, pair.b), build_usage(test, index, pair.a, pair.b))
                if p[index] >= rule.error_rate:
                    needed_pairs.add((pair.a, pair.b))
        summary = report.sequential = SequentialSummary(
            rule=rule.model_dump(),
            comparisons=list(usages.values()),
            judgements_saved=0,
            needed_evidence=-float(np.log10(compute_holm_threshold(p_values, rule))),
            look_sizes=get_look_sizes(rule),
        )
        if rule.goal == "best":
            needed_pairs = add_best_systems(report, questions[0], tests[0], usages)
        for key, usage in usages.items():
            if key in needed_pairs and usage.outcome != "reached its cap":
                usage.outcome = "running" if report.stage == "running" else "closed undecided"
            elif usage.outcome != "reached its cap":
                summary.judgements_saved += usage.cap - usage.judgements
            if usage.outcome != "running":
                usage.next_look_items = None
        for pair in (pair for question in questions for pair in question.pairs):
            is_closed = usages[pair.a, pair.b].outcome == "closed undecided"
            pair.cut_short = is_closed and not pair.significant

    def build_overview_blocks(self, report: Report) -> Iterator[Block]:
        if not (summary := report.sequential):
            return
        savings = format_count(summary.judgements_saved, "judgement")
        savings += f", worth about {summary.money_saved}" if summary.money_saved else ""
        columns = [COMPARISON_COLUMN, Column("Outcome", "text")]
        columns += map(Column, ["Judgements", "Cap", "First-vote annotators", "Next look (items)"])
        if not any(usage.next_look_items for usage in summary.comparisons):
            columns.pop()
        rows = [
            (row.title, row.outcome, row.judgements, row.cap, row.annotators, row.next_look_items)
            for row in summary.comparisons
        ]
        yield Table(
            "Judgements used and saved",
            columns,
            [row[: len(columns)] for row in rows],
            f"Stopping early saved {savings}.",
            is_detail=len(rows) > MAX_PAPER_ROW_COUNT,
        )
        yield Paragraph(describe_design(summary), "note")

    def build_blocks(self, report: Report, name: str, question: QuestionReport) -> Iterator[Block]:
        if not (summary := report.sequential):
            return
        curves = [(pair.title, tuple(pair.evidence)) for pair in question.pairs if pair.evidence]
        caption, y_label = f"Evidence at each analysis: {name}", "−log10 p, adjusted for looks"
        threshold, label = summary.needed_evidence, "Enough for a verdict"
        if question.best and summary.elimination_evidence is not None:
            threshold, label = summary.elimination_evidence, "Enough to rule out the loser"
        for batch in batched(curves[:MAX_CURVE_COUNT], CURVES_PER_CHART, strict=False):
            yield LineChart(caption, "Items", y_label, batch, threshold, label, has_markers=True)


def adjust_p_values(
    tests: list[SequentialTests], inference: Inference, rule: StoppingRule
) -> list[list[float]]:
    """Return each criterion's p-values, Holm-adjusted over all of the design's hypotheses."""
    p_values = [test.compute_evidence(inference).p for test in tests]
    adjusted = group_sequential.adjust_p_values(np.concatenate(p_values), rule)
    return [part.tolist() for part in np.split(adjusted, np.cumsum([*map(len, p_values)])[:-1])]


def add_verdicts(
    report: Report,
    question: QuestionReport,
    test: SequentialTests,
    p_values: list[float],
    panel_p_values: list[float],
) -> None:
    """Set each pair's inferential fields. A p-value stays None if no analysis has tested it."""
    rule, margins, inference = test.rule, test.criterion.votes.margins, report.inference
    bounds = group_sequential.compute_intervals(margins, test.is_final, rule, inference)
    curves, panel_curves = test.compute_curves(inference), test.compute_curves("panel")
    directions, panel_directions = (
        test.compute_evidence(claim).direction for claim in (inference, "panel")
    )
    for index, pair in enumerate(question.pairs):
        default_verdict = False if test.is_final[index] or report.stage != "running" else None
        is_rejected = p_values[index] < rule.error_rate
        is_panel_rejected = panel_p_values[index] < rule.error_rate
        pair.margin_ci = make_interval(bounds[index], 100)
        pair.significant = pair.panel_significant = default_verdict
        # Later votes can outweigh early ones, and a verdict must not name the wrong side.
        if (is_rejected and directions[index] * pair.margin <= 0) or (
            is_panel_rejected and panel_directions[index] * pair.margin <= 0
        ):
            question.notes.append(REVERSAL_NOTE.format(pair.title))
            continue
        pair.evidence = curves[index]
        if curves[index]:
            pair.p, pair.significant = p_values[index], is_rejected or default_verdict
        if panel_curves[index]:
            pair.panel_p = panel_p_values[index]
            pair.panel_significant = is_panel_rejected or default_verdict


def build_usage(test: SequentialTests, index: int, a: str, b: str) -> ComparisonUsage:
    """The caller changes the outcome of a comparison that has not stopped."""
    rows, raters = test.pair_rows[index], test.criterion.raters
    return ComparisonUsage(
        a=a,
        b=b,
        outcome="reached its cap" if test.is_final[index] else "stopped early",
        judgements=int((raters[rows] != NO_RATER).sum()),
        cap=int(test.caps[index]),
        annotators=len(set(raters[rows[test.order[rows] >= 0]].tolist()) - {NO_RATER}),
        next_look_items=test.looks.get_next_size(index),
    )


def add_best_systems(
    report: Report,
    question: QuestionReport,
    test: SequentialTests,
    usages: dict[tuple[str, str], ComparisonUsage],
) -> set[tuple[str, str]]:
    """Set `question.best`, and return the pairs that the search still needs."""
    assert report.sequential
    criterion, error_rate = test.criterion, test.rule.error_rate
    systems = sorted({*criterion.systems, *test.stopping.systems})  # some may have no votes yet
    pairs = np.array([systems.index(name) for name in criterion.systems])[criterion.pairs]
    evidence = test.compute_evidence(report.inference)
    selection = best_system.select_best(criterion.votes, pairs, len(systems), evidence, error_rate)
    question.best = BestSystems(
        [systems[code] for code in selection.survivors], selection.is_decided
    )
    threshold = 2 * error_rate / (len(systems) - 1)  # the test is one-sided, and `evidence` is not
    report.sequential.elimination_evidence = -float(np.log10(threshold))
    needed_pairs = set()
    for index, pair in enumerate(question.pairs):
        usage = usages[pair.a, pair.b]
        if selection.is_needed[index]:
            needed_pairs.add((pair.a, pair.b))
        elif not test.is_final[index]:
            loser = pair.b if evidence.direction[index] > 0 else pair.a
            usage.outcome = f"ruled out {loser}" if evidence.p[index] < threshold else "not needed"
    panel_selection = best_system.select_best(
        criterion.votes, pairs, len(systems), test.compute_evidence("panel"), error_rate
    )
    if panel_selection.is_decided and not selection.is_decided:
        report.findings.append(
            f"For these annotators alone, {systems[panel_selection.survivors[0]]} is the best "
            "system; the data cannot say that others would agree."
        )
    if len(question.pairs) > 1:
        question.notes.append(
            "The pairs were chosen adaptively to find the best system, so the ranking of the "
            "others rests on few votes."
        )
    return needed_pairs


def describe_design(summary: SequentialSummary) -> str:
    rule = StoppingRule.model_validate(summary.rule)
    sizes = [f"{size:,}" for size in summary.look_sizes]
    text = "The cap is too small for an interim analysis. "
    if sizes:
        text = (
            f"{rule.early_error_share:.0%} of the {rule.error_rate:.0%} error rate is split evenly "
            f"between looks at the first votes on {join_names(sizes)} items. "
        )
    text += f"The test of all votes at the cap has {get_final_error_share(rule):.0%} of it. "
    if rule.goal == "best":
        text += (
            "A system is ruled out when it loses a one-sided test at the error rate divided by the "
            "number of other systems. That can take less evidence than a pair's own verdict, "
            "whose p is corrected for every pair. "
        )
    return text + (
        "A margin that stopped early tends to be a little too large, so its interval is wider. "
        "The ranking has no intervals, and annotators are not left out one by one, since neither "
        "is valid after stopping."
    )
