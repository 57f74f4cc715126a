"""Whether a judge reaches people's results, and whether it could stand in for one of them."""

lazy from scipy import stats

from analysis.arrays import finite_or_none
from analysis.phrases import format_count
from reports.schema import QuestionReport, Report
from reports.schema.judges import JudgeReport, StandIn, VerdictComparison
from reports.schema.systems import SystemPair, TestedPair

KAPPA_MARGIN = 0.1
MIN_SHARED_CLUSTERS = 30
MAX_MISSING_SHARE = 0.1
# Points between the expected share of first choices, and the nearer end of the judge's interval.
NOTABLE_POSITION_BIAS, DISQUALIFYING_POSITION_BIAS = 5, 20
RULE = (
    f"A judge could stand in if, on at least {MIN_SHARED_CLUSTERS} items that two people answered, "
    f"its kappa with a person is above 0 and less than {KAPPA_MARGIN} below people's with each "
    "other, both by the 95% interval. Intervals resample items, and need 10."
)
OPENINGS: dict[StandIn, str] = {
    "yes": "The judge {name} could stand in for a person {scope}",
    "no": "The judge {name} could not stand in for a person {scope}",
    "unknown": "It cannot be told whether the judge {name} could stand in for a person {scope}",
}


def get_winner(pair: TestedPair) -> str | None:
    if isinstance(pair, SystemPair):
        return pair.winner
    return (pair.a if pair.difference > 0 else pair.b) if pair.significant else None


def index_tests(results: QuestionReport | JudgeReport) -> dict[object, TestedPair]:
    pairs: list[TestedPair] = [*results.pairs, *results.differences]
    return {
        (frozenset([pair.a, pair.b]), getattr(pair, "label", None)): pair
        for pair in pairs
        if pair.p is not None
    }


def get_system_scores(results: QuestionReport | JudgeReport) -> dict[str, float]:
    """Return each system's strength or mean, in the order of its rank."""
    scores = {row.system: row.strength for row in results.ranking}
    scores |= {row.system: row.mean for row in results.systems}
    return {system: score for system, score in scores.items() if score is not None}


def compare_results(report: Report, question: QuestionReport, judge: JudgeReport) -> None:
    """While a fixed study runs, compare nothing. A sequential one has the verdicts so far."""
    is_running, judge_tests = report.stage == "running", index_tests(judge)
    if is_running and not report.sequential:
        return
    judge.verdicts = [
        VerdictComparison(
            pair.a, pair.b, getattr(pair, "label", None), get_winner(pair), get_winner(other)
        )
        for key, pair in index_tests(question).items()
        if (other := judge_tests.get(key)) and (pair.significant or not is_running)
    ]
    human_scores, scores = get_system_scores(question), get_system_scores(judge)
    if report.standardized:
        human_scores |= {
            row.system: row.z_mean for row in question.systems if row.z_mean is not None
        }
    if not is_running and len(systems := [name for name in human_scores if name in scores]) > 1:
        columns = ([round(row[name], 9) for name in systems] for row in (human_scores, scores))
        judge.rank_correlation = finite_or_none(stats.kendalltau(*columns).statistic)


def get_position_bias(judge: JudgeReport) -> float:
    if not (effect := judge.position):
        return 0
    (low, high), expected = effect.ci, effect.percent_expected
    return float(max(low - expected, expected - high, 0))


def describe_position_bias(judge: JudgeReport) -> str:
    effect = judge.position
    assert effect
    side, percent, expected = "first", effect.percent_left, effect.percent_expected
    if percent < expected:
        side, percent, expected = "second", 100 - percent, 100 - expected
    return (
        f"has a position bias, choosing the response shown {side} in {percent:.0f}% of its "
        f"preferences where {expected:.0f}% is expected"
    )


def apply_rule(judge: JudgeReport) -> tuple[StandIn, str]:
    """Return the outcome, and a clause with its reason."""
    if reversals := [row for row in judge.verdicts or [] if row.is_opposite]:
        return "no", f"it reverses people's verdict on {reversals[0].title}"
    is_swapped = 2 * judge.swapped_items > judge.items  # merging the orders cancels the bias
    if get_position_bias(judge) >= DISQUALIFYING_POSITION_BIAS and not is_swapped:
        return "no", f"it {describe_position_bias(judge)}"
    if not judge.items:
        return "unknown", "it has no votes"
    if judge.shared_clusters < MIN_SHARED_CLUSTERS:
        return "unknown", (
            f"that takes {MIN_SHARED_CLUSTERS} items with its vote and two people's, and there "
            f"{'is' if judge.shared_clusters == 1 else 'are'} {judge.shared_clusters or 'none'}"
        )
    intervals = [judge.ci.get(name) for name in ("shared_kappa", "human_kappa", "kappa_difference")]
    own, human, difference = intervals
    if not (own and human and difference) or human[0] <= 0:
        return "unknown", "people do not agree with each other more than by chance"
    kappas = f"(kappa {judge.shared_kappa:z.2f}, against {judge.human_kappa:z.2f})"
    if difference[1] < -KAPPA_MARGIN:
        return "no", f"it agrees with people less than they do with each other {kappas}"
    if judge.missing > MAX_MISSING_SHARE * (judge.items + judge.missing):
        return "unknown", f"it has no usable vote on {format_count(judge.missing, 'task')}"
    if difference[0] > -KAPPA_MARGIN and own[0] > 0:
        return "yes", f"it agrees with people about as much as they do with each other {kappas}"
    return "unknown", (
        f"its kappa with people differs from theirs with each other by {difference[0]:+z.2f} to "
        f"{difference[1]:+z.2f}, which is too uncertain"
    )


def add_conclusion(judge: JudgeReport, question_name: str) -> None:
    """`question_name` is "" if the report has only one question."""
    judge.stand_in, reason = apply_rule(judge)
    scope = f"on {question_name}" if question_name else "here"
    judge.conclusion = f"{OPENINGS[judge.stand_in].format(name=judge.name, scope=scope)}: {reason}"
    judge.has_position_bias = get_position_bias(judge) >= NOTABLE_POSITION_BIAS
    if judge.has_position_bias and (bias := describe_position_bias(judge)) not in reason:
        judge.conclusion += f"; it also {bias}"
    judge.conclusion += "."
