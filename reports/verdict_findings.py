"""The clauses that state verdicts: on pairs of systems, on the best system and on ratings."""

from analysis.arrays import Interval
from analysis.phrases import format_count, join_names
from reports.document import format_p_value
from reports.schema import QuestionReport, Report
from reports.schema.systems import (
    BestSystems,
    ComparisonUsage,
    SystemDifference,
    SystemPair,
    TestedPair,
)

MAX_DESCRIBED_PAIRS = 3
MAX_SMALL_TEAM_SIZE = 9


def format_p_clause(p_value: float, name: str = "p") -> str:
    text = format_p_value(p_value)
    return f"{name} {text}" if text.startswith("<") else f"{name} = {text}"


def is_panel_only(pair: TestedPair) -> bool:
    return bool(pair.panel_significant and not pair.significant)


def needs_panel_p(pair: TestedPair) -> bool:
    """Return whether `pair.panel_p` says something that `pair.p` does not."""
    return pair.panel_p is not None and (pair.p is None or is_panel_only(pair))


def describe_panel_claim(pair: TestedPair, plural_claim: str, singular_claim: str) -> str:
    """State a result that holds only for the annotators, and why it does not generalize."""
    count = pair.annotators or 0
    if count == 1:
        return f"The one annotator {singular_claim}; one person cannot show that others would."
    subject = f"These {count:,} annotators {plural_claim}"
    if count <= MAX_SMALL_TEAM_SIZE:
        return f"{subject}; that is too few to say that others would."
    if (pair.effective_annotators or count) < count / 2:
        return f"{subject}, but their answers are too unevenly shared to say that others would."
    return f"{subject}, but not consistently enough to say that others would."


def format_p_values(pair: TestedPair) -> str:
    """Return the p-values of the tests that were made, in parentheses after a space."""
    clauses = [] if pair.p is None else [format_p_clause(pair.p)]
    if pair.panel_p is not None and needs_panel_p(pair):
        clauses.append(format_p_clause(pair.panel_p, "panel p"))
    return f" ({'; '.join(clauses)})" if clauses else ""


def find_usage(report: Report, pair: SystemPair) -> ComparisonUsage | None:
    usages = report.sequential.comparisons if report.sequential else []
    return next((row for row in usages if (row.a, row.b) == (pair.a, pair.b)), None)


def describe_pair(report: Report, pair: SystemPair) -> str:
    a, b, win, lose = pair.a, pair.b, pair.get_percent(pair.win), pair.get_percent(pair.lose)
    if (pair.significant or pair.panel_significant) and pair.margin < 0:
        a, b, win, lose = b, a, lose, win
    rates = f"wins {win:.0f}% of judgements and loses {lose:.0f}%"
    p_text, usage = format_p_values(pair), find_usage(report, pair)
    panel_claim = ""
    if is_panel_only(pair):
        panel_claim = " " + describe_panel_claim(pair, f"prefer {a}", f"prefers {a}")
    if pair.significant:
        return f"{a} beats {b}: it {rates}{p_text}."
    if usage and usage.outcome == "running":
        waiting = describe_waiting(report, usage)
        return f"{a} vs. {b} has no verdict yet: {a} {rates}.{panel_claim} {waiting}"
    if pair.cut_short:
        return f"the study was closed before {a} vs. {b} was decided: {a} {rates}.{panel_claim}"
    if panel_claim:
        return f"{a} {rates} against {b}{p_text}.{panel_claim}"
    if pair.panel_p is None:
        return f"{a} vs. {b} was not tested: {a} {rates}."
    return f"the data cannot tell {a} and {b} apart: {a} {rates}{p_text}."


def describe_waiting(report: Report, usage: ComparisonUsage) -> str:
    analysis = f"Its final analysis is at {format_count(usage.cap, 'judgement')}"
    if usage.next_look_items:
        analysis = f"Its next look is at {format_count(usage.next_look_items, 'item')}"
    if report.inference == "population" and usage.annotators == 1:
        return f"{analysis}, and a verdict needs more than one annotator."
    return f"{analysis}."


def count_panel_only(pairs: list[SystemPair] | list[SystemDifference]) -> str:
    if not (count := sum(map(is_panel_only, pairs))):
        return ""
    scope = "the rest" if any(pair.significant for pair in pairs) else "them"
    return (
        f" These annotators tell the systems apart in {count:,} of {scope}, but the data cannot "
        "say that others would."
    )


def describe_verdicts(report: Report, question: QuestionReport) -> list[str]:
    pairs, pair_count = question.pairs, len(question.pairs)
    if pair_count <= MAX_DESCRIBED_PAIRS:
        ordered_pairs = sorted(pairs, key=lambda pair: not pair.significant)
        return [describe_pair(report, pair) for pair in ordered_pairs]
    significant_count = sum(bool(pair.significant) for pair in pairs)
    if report.stage == "running":
        summary = f"{significant_count:,} of the {pair_count:,} pairs have a winner so far."
        return [summary + count_panel_only(pairs)]
    if significant_count == pair_count:
        summary = f"all {pair_count:,} pairs have a winner."
    elif significant_count:
        summary = f"{significant_count:,} of the {pair_count:,} pairs have a winner; "
        summary += "the data cannot tell the systems apart in the rest."
    else:
        summary = f"the data cannot tell the systems apart in any one of the {pair_count:,} pairs."
    summary += count_panel_only(pairs)
    best, second = question.ranking[:2]
    if best.strength is None:
        return [summary]
    is_ahead = is_separated(best.ci, second.ci) or any(
        pair.winner == best.system and second.system in (pair.a, pair.b) for pair in pairs
    )
    caveat = "" if is_ahead else f", not clearly ahead of {second.system}"
    return [f"{best.system} ranks first of {len(question.ranking)}{caveat}; {summary}"]


def is_separated(higher: Interval | None, lower: Interval | None) -> bool:
    return bool(higher and lower and higher[0] > lower[1])


def describe_best(report: Report, question: QuestionReport, best: BestSystems) -> str:
    names = join_names(best.systems)
    if best.decided:
        return f"{names} is the best system: each of the others lost a test, and it lost none."
    if len(best.systems) == 1:
        return f"every system lost a test, so none is best. {names} lost the fewest."
    needs_annotators = report.inference == "population" and question.annotators == 1
    suffix = " Ruling a system out needs more than one annotator." if needs_annotators else ""
    if report.stage == "running":
        return f"{names} are still in the race for the best system.{suffix}"
    if any(pair.cut_short for pair in question.pairs):
        return f"the study was closed before it separated {names} as the best system.{suffix}"
    return f"the budget could not separate {names} as the best system.{suffix}"


def describe_differences(report: Report, question: QuestionReport) -> list[str]:
    if not (rows := question.differences):
        return []
    if rows[0].label is None:
        return [describe_ratings(report, question)]
    if not (found := [row for row in rows if row.significant or row.panel_significant]):
        return ["the data cannot tell the systems apart in the share of any label."]
    found.sort(key=lambda row: (not row.significant, -abs(row.difference)))
    clauses = list(map(describe_share, found[:MAX_DESCRIBED_PAIRS]))
    if len(found) > MAX_DESCRIBED_PAIRS:
        verdict_count = sum(bool(row.significant) for row in rows)
        clauses[-1] += f" In all, {verdict_count:,} of {len(rows):,} tests give a verdict."
    return clauses


def describe_share(row: SystemDifference) -> str:
    a, b = (row.a, row.b) if row.difference > 0 else (row.b, row.a)
    text = (
        f"{a} is labelled {row.label!r} more often than {b}, by {abs(row.difference):.0f} points"
        f"{format_p_values(row)}."
    )
    if row.significant:
        return text
    claim = f"{a} that label more often"
    return f"{text} {describe_panel_claim(row, f'give {claim}', f'gives {claim}')}"


def describe_ratings(report: Report, question: QuestionReport) -> str:
    """Describe the test of the two systems with the highest means, then count the others."""
    rows, row = question.differences, question.differences[0]
    a, b = (row.a, row.b) if row.difference >= 0 else (row.b, row.a)
    unit = " in z-score" if report.standardized else ""
    if row.paired and any(
        system.items > row.items for system in question.systems if system.system in (a, b)
    ):
        unit += f" on the {format_count(row.items, 'item')} that both have"
    gap = f"{abs(row.difference):.2f}{unit}{format_p_values(row)}"
    leaders = "" if len(rows) == 1 else "of the two highest means, "
    if row.significant:
        text = f"{leaders}{a} is rated higher than {b}, by {gap}."
    elif is_panel_only(row):
        claim = describe_panel_claim(row, f"rate {a} higher", f"rates {a} higher")
        text = f"{leaders}{a} leads {b} by {gap}. {claim}"
    else:
        text = f"{leaders}the data cannot tell {a} and {b} apart: {a} leads by {gap}."
    if len(rows) == 1:
        return text
    verdict_count = sum(bool(row.significant) for row in rows)
    verb = "differs" if verdict_count == 1 else "differ"
    return f"{text} Of all {len(rows):,} pairs, {verdict_count:,} {verb}.{count_panel_only(rows)}"
