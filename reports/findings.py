"""The sentences that open a report, which draw on several sections' figures."""

from collections.abc import Iterator

from analysis.phrases import format_count
from reports import methods
from reports.schema import QuestionReport, Report
from reports.verdict_findings import (
    MAX_DESCRIBED_PAIRS,
    describe_best,
    describe_differences,
    describe_pair,
    describe_verdicts,
)

RELIABLE_ALPHA, TENTATIVE_ALPHA = 0.800, 0.667
STAGE_NOTES = {
    "running": "There are no tests or intervals for the systems until the study is complete or "
    "closed, since looking and then deciding when to stop makes false verdicts more likely.",
    "exploratory": "The verdicts are exploratory, since the study's size was changed after its "
    "results could be seen.",
}


def list_findings(report: Report) -> Iterator[str]:
    for name, question in report.questions.items():
        prefix = "Overall" if name.casefold() == "overall" else f"On {name}"
        if report.stage == "exploratory" and (question.pairs or question.differences):
            prefix = f"Exploratory: {prefix[0].lower()}{prefix[1:]}"
        yield from (f"{prefix}, {clause}" for clause in list_clauses(report, question))


def list_clauses(report: Report, question: QuestionReport) -> list[str]:
    if question.best:
        return [describe_best(report, question, question.best)]
    if report.sequential and report.sequential.rule["goal"] == "best":
        # The search does not aim to decide other criteria, so only their verdicts are findings.
        if pairs := [pair for pair in question.pairs if pair.significant]:
            return [describe_pair(report, pair) for pair in pairs[:MAX_DESCRIBED_PAIRS]]
    elif question.pairs and (report.sequential or report.stage != "running"):
        return describe_verdicts(report, question)
    if question.answers and not question.has_labels:
        return [f"annotators wrote {format_count(question.answers, 'text')}."]
    clauses = [] if report.stage == "running" else describe_differences(report, question)
    return [*clauses, describe_agreement(question)] if question.answers else []


def list_inference_notes(report: Report) -> Iterator[str]:
    """Say whom the results are about, unless it is the population that named annotators sample."""
    questions = report.questions.values()
    if report.inference == "panel":
        yield methods.PANEL_NOTE
    elif any(question.pairs or question.systems for question in questions):
        if not methods.is_crossed(report):
            yield methods.UNNAMED_NOTE
        elif any(
            question.annotators == 1 or any(pair.annotators == 1 for pair in question.pairs)
            for question in questions
        ):
            yield (
                "A result from one annotator has no population p or interval, since one person "
                "cannot show how people differ. Panel p holds for that annotator."
            )


def list_stage_notes(report: Report) -> list[str]:
    """Return the caveat on fixed-sample results that `report.stage` calls for, if any."""
    questions = report.questions.values()
    has_results = any(
        question.pairs or question.has_means or question.differences for question in questions
    )
    has_note = has_results and not report.sequential and report.stage in STAGE_NOTES
    return [STAGE_NOTES[report.stage]] if has_note else []


def describe_agreement(question: QuestionReport) -> str:
    if question.percent_agreement is None:
        return "no item has answers from two annotators, so agreement is undefined."
    verb = "has" if question.shared_items == 1 else "have"
    overlap = f"{question.shared_items:,} of {question.items:,} items {verb} two answers or more"
    if question.alpha is None and question.shared_items < question.items:
        return f"alpha is undefined. Only {overlap}, and those answers do not vary."
    caveat = f" Only {overlap}." if 2 * question.shared_items < question.items else ""
    if question.alpha is not None and not question.labels:  # continuous ratings are seldom equal
        return f"alpha is {question.alpha:.3f}: {interpret_alpha(question.alpha)}.{caveat}"
    agreement = f"annotators agree {question.percent_agreement:.0f}% of the time"
    if question.alpha is None and question.percent_agreement < 100:
        return f"{agreement}."
    if question.alpha is None:
        return f"{agreement}. They all gave one label, so alpha is undefined."
    return f"{agreement}. Alpha is {question.alpha:.3f}: {interpret_alpha(question.alpha)}.{caveat}"


def interpret_alpha(alpha: float) -> str:
    if alpha >= RELIABLE_ALPHA:
        return "reliable by Krippendorff's threshold of 0.800"
    if alpha >= TENTATIVE_ALPHA:
        return "enough for tentative conclusions only (Krippendorff's range of 0.667 to 0.800)"
    return "below 0.667, Krippendorff's threshold for tentative conclusions"
