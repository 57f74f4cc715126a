"""A judge's figures: its own results, its agreement with people, and its biases."""

from collections import Counter
from dataclasses import replace

import numpy as np
lazy from scipy import stats

from analysis.arrays import FloatArray, finite_or_none, get_group_values, sum_by_group
from analysis.comparison import LOSE, TIE, WIN, Votes
from analysis.judges import Estimate, JudgeComparison, Resampler
from analysis.position import estimate_effect
from analysis.ranking import BradleyTerryModel
from reports.answers import HumanAnswers, get_mirrored_codes
from reports.judgements import JudgeVotes
from reports.schema import QuestionReport, Report
from reports.schema.judges import JudgeDisagreement, JudgeReport
from reports.schema.systems import PositionEffect, SystemStrength
from reports.sections.differences import DifferenceSection
from reports.sections.judges.merging import (
    MatchedVotes,
    QuestionVotes,
    get_preference_scores,
    match_votes,
)
from reports.sections.preferences import PreferenceSection
from reports.sections.systems import SystemSection
from reports.sections.verdicts import VerdictSection
from reports.significance import apply_tests
from reports.snapshot import Snapshot

MAX_DISAGREEMENT_COUNT = 10
RESULT_SECTIONS = [SystemSection(), DifferenceSection(), PreferenceSection(), VerdictSection()]


def describe_judge(judge: JudgeVotes, snapshot: Snapshot) -> dict[str, JudgeReport]:
    """Return the judge's report on each question. `snapshot` has the people's answers."""
    reports, voted = {}, {}
    for column in judge.judgements.questions:
        missing_count = judge.missing_counts[column.name]
        reports[column.name] = JudgeReport(judge.name, missing=missing_count, notes=column.notes)
        if any(column.labels.names[code] for code in np.unique(column.labels.codes)):
            voted[column.name] = QuestionVotes(column)
    add_own_results(reports, judge, voted)
    for name, votes in voted.items():
        report, answers = reports[name], snapshot.answers.get(name)
        is_judged = ~votes.table.is_automatic[votes.rows]
        report.items = len(np.unique(votes.unit[is_judged]))
        matched = (
            match_votes(answers, snapshot.judgements, votes, judge.judgements) if answers else None
        )
        if votes.table.pairing:
            add_position_figures(report, votes, judge.has_separate_orders)
        if judge.lengths is not None:
            add_length_figures(report, votes, matched, judge.lengths)
        if answers and matched:
            is_ordered = votes.column.level != "nominal"
            add_agreement(report, answers, matched, is_ordered)
            report.disagreements = list_disagreements(judge, votes, answers, matched, is_ordered)
    return reports


def set_estimates(report: JudgeReport, **estimates: Estimate) -> None:
    for name, (value, interval) in estimates.items():
        setattr(report, name, value)
        if value is not None and interval:
            report.ci[name] = interval


def add_own_results(
    reports: dict[str, JudgeReport], judge: JudgeVotes, voted: dict[str, QuestionVotes]
) -> None:
    """Analyse the judge as a study's only annotator, with Holm's correction over its own tests."""
    columns = [votes.build_merged_column() for votes in voted.values()]
    snapshot = Snapshot(replace(judge.judgements, questions=columns))
    questions = {column.name: QuestionReport(column.level) for column in columns}
    results = Report(judge.name, judge.judgements.stage, [], questions, [])
    for section in RESULT_SECTIONS:
        section.compute_statistics(snapshot, results)
    apply_tests(snapshot.hypotheses, "panel")
    for name, question in questions.items():
        report = reports[name]
        report.pairs, report.systems = question.pairs, question.systems
        report.differences = question.differences
    for name, criterion in snapshot.criteria.items():
        strengths = BradleyTerryModel(criterion.votes, criterion.pairs).fit_strengths()
        if strengths is not None:
            reports[name].ranking = [
                SystemStrength(criterion.systems[code], float(strengths[code]), None)
                for code in np.argsort(-strengths.round(9), kind="stable")
            ]


def add_agreement(
    report: JudgeReport, answers: HumanAnswers, matched: MatchedVotes, is_ordered: bool
) -> None:
    human, judge = matched.human, matched.judge
    report.compared_items, report.compared_answers = len(human.unit_sizes), len(human.unit)
    report.shared_items = len(human.pairable_units)
    report.shared_clusters = len(np.unique(human.cluster[human.unit_sizes[human.unit] > 1]))
    if answers.orientation_count > 1:  # so that kappa does not depend on the systems' names
        mirrored_codes = get_mirrored_codes(answers.scale)
        human, judge = (ratings.add_mirrored_units(mirrored_codes) for ratings in (human, judge))
    comparison = JudgeComparison(human, judge)
    kappas = comparison.estimate_shared_kappas(is_ordered)
    set_estimates(
        report,
        percent_agreement=comparison.estimate_agreement(),
        human_percent_agreement=comparison.estimate_human_agreement(),
        shared_kappa=kappas.judge,
        human_kappa=kappas.human,
        kappa_difference=kappas.difference,
    )
    if not answers.scale.is_continuous:
        set_estimates(report, kappa=comparison.estimate_kappa(is_ordered=False))
    if is_ordered:
        set_estimates(report, weighted_kappa=comparison.estimate_kappa(is_ordered=True))
    if answers.judgements.pairing:
        signs = np.sign(get_preference_scores(answers.scale))
        untied, human_untied = comparison.estimate_untied_agreement(signs)
        set_estimates(
            report,
            percent_agreement_without_ties=untied,
            human_percent_agreement_without_ties=human_untied,
        )


def add_position_figures(
    report: JudgeReport, votes: QuestionVotes, has_separate_orders: bool
) -> None:
    """Both figures are from the votes before they were merged."""
    table, unit = votes.table, votes.unit
    assert table.pairing
    signs = np.sign(get_preference_scores(votes.scale))[votes.labels]
    sizes, cluster = np.bincount(unit), table.cluster[votes.rows]
    has_both_orders = sum_by_group(unit, votes.order) % sizes > 0
    is_consistent = sum_by_group(unit, signs != get_group_values(unit, signs)[unit]) == 0
    if has_separate_orders or not is_consistent[has_both_orders].all():
        resampler = Resampler(get_group_values(unit, cluster))
        consistency = resampler.estimate_percent(is_consistent & has_both_orders, has_both_orders)
        set_estimates(report, position_consistency=consistency)
        report.swapped_items = int(has_both_orders.sum())
    elif has_both_orders.any():
        report.notes.append(
            "Its vote never differs between rows that swap the order, so it may have been copied "
            "to both. Consistency under a swap is therefore not reported."
        )
    outcomes = np.select([signs > 0, signs < 0], [WIN, LOSE], TIE)
    ballots = Votes(unit, table.pairing.pair[votes.rows], cluster, None, outcomes)
    if effect := estimate_effect(ballots, votes.order > 0):
        report.position = PositionEffect(
            left=effect.left_count,
            right=effect.right_count,
            percent_left=100 * effect.left_count / (effect.left_count + effect.right_count),
            ci=(100 * effect.interval[0], 100 * effect.interval[1]),
            percent_expected=100 * effect.expected_left_share,
        )


def add_length_figures(
    report: JudgeReport, votes: QuestionVotes, matched: MatchedVotes | None, all_lengths: FloatArray
) -> None:
    """With `matched`, both the judge's figure and the people's are from those units."""
    table, rows = votes.table, get_group_values(votes.unit, votes.rows)
    lengths, clusters = all_lengths[table.get_source_rows()[rows]], table.cluster[rows]
    if table.pairing:
        lengths = np.where(table.pairing.is_reversed[rows], -lengths, lengths)
    samples = {"": (votes.unit[votes.kept], votes.merged_labels)}
    values = get_preference_scores(votes.scale) if table.pairing else votes.scale.values
    if matched:
        lengths = lengths[matched.judge_units] * np.where(matched.is_flipped, -1, 1)
        clusters = clusters[matched.judge_units]
        values = values if table.pairing else matched.human.values
        samples = {
            prefix: (ratings.unit, ratings.label)
            for prefix, ratings in (("", matched.judge), ("human_", matched.human))
        }
    for prefix, (unit, labels) in samples.items():
        if table.pairing:
            products = np.sign(values[labels] * lengths[unit])
            counts, totals = (sum_by_group(unit, mask) for mask in (products > 0, products != 0))
            estimate = Resampler(clusters).estimate_percent(counts, totals)
            set_estimates(report, **{f"{prefix}percent_longer": estimate})
        elif votes.column.level != "nominal":
            means = sum_by_group(unit, values[labels]) / np.bincount(unit)
            if np.ptp(means) and np.ptp(lengths):
                correlation = finite_or_none(stats.spearmanr(lengths, means).statistic)
                setattr(report, f"{prefix}length_correlation", correlation)


def list_disagreements(
    judge: JudgeVotes,
    votes: QuestionVotes,
    answers: HumanAnswers,
    matched: MatchedVotes,
    is_ordered: bool,
) -> list[JudgeDisagreement]:
    """Return the units where the judge is furthest from people, and of those the most rated."""
    human, table, sizes = matched.human, answers.judgements, matched.human.unit_sizes
    if table.pairing or is_ordered:
        values = get_preference_scores(answers.scale) if table.pairing else human.values
        human_mean, judge_mean = (
            ratings.label_counts @ values / ratings.unit_sizes for ratings in (human, matched.judge)
        )
        distances = np.abs(human_mean - judge_mean)
    else:
        distances = 1 - JudgeComparison(human, matched.judge).compute_unit_agreement()
    disagreements = []
    for unit in np.lexsort([-sizes, -distances.round(9)])[:MAX_DISAGREEMENT_COUNT].tolist():
        if distances[unit] < 1e-9:
            break
        rows = matched.human_rows[is_in_unit := human.unit == unit]
        names = answers.get_label_names(rows[0]) if table.pairing else matched.label_names
        judge_labels = np.unique(matched.judge.label[matched.judge.unit == unit])
        system = table.system and table.system.get_name(rows[0])
        disagreements.append(
            JudgeDisagreement(
                item=table.item.get_name(rows[0]),
                systems=answers.get_systems(rows[0]) or ([system] if system else []),
                labels=dict(Counter(names[code] for code in human.label[is_in_unit]).most_common()),
                judge_label=" or ".join(names[code] for code in judge_labels),
                texts=table.get_texts(rows),
                rationales=get_rationales(judge, votes, int(matched.judge_units[unit])),
            )
        )
    return disagreements


def get_rationales(judge: JudgeVotes, votes: QuestionVotes, unit: int) -> dict[str, str]:
    """Return them by title. One speaks of Reply 1, so its title says whose that was."""
    owner, rationales = judge.judgements, {}
    for row in votes.table.get_source_rows()[votes.all_rows[votes.all_units == unit]].tolist():
        title = "Rationale"
        if pairing := owner.pairing:
            first = pairing.pairs[pairing.pair[row], int(not pairing.is_a_left[row])]
            title += f", with {pairing.systems[first]} first"
        if text := judge.get_rationale(row):
            rationales[title] = text
    return rationales
