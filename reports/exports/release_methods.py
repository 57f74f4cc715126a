"""The statistical methods that a report used, for the methods paragraph and study.json."""

from collections.abc import Iterator

from analysis.allocation import StoppingRule
from analysis.group_sequential import get_final_error_share
from analysis.phrases import join_names
from annotation.questions.base import Question
from reports import methods
from reports.schema import Report
from reports.schema.systems import SequentialSummary
from reports.sections.spans import F1_NOTE

POPULATION_METHOD = (
    "Annotators were treated as a sample: the variance over items was increased by the excess "
    "variance between annotators, with degrees of freedom from their effective number."
)
RANK_METHOD = "Every two responses on a screen counted as one vote between their systems."
PANEL_METHOD = (
    "Annotators were treated as a fixed panel, so tests and intervals hold for them only."
)


def list_question_notes(questions: list[Question]) -> list[str]:
    """Return how the answers to `questions` became the figures, where that is not obvious."""
    has_ranks = any(question.measurement == "rank" for question in questions)
    notes = [RANK_METHOD] * has_ranks + [question.report_note for question in questions]
    return list(filter(None, dict.fromkeys(notes)))


def describe_methods(report: Report) -> dict[str, str]:
    """Return a description of each method that `report` used, by topic."""
    return dict(iterate_methods(report))


def iterate_methods(report: Report) -> Iterator[tuple[str, str]]:
    questions, tests = report.questions.values(), methods.describe_tests(report)
    has_pairs = any(question.pairs for question in questions)
    has_means = any(question.has_means for question in questions)
    differences = [row for question in questions for row in question.differences]
    if has_pairs:
        yield "tests", f"We scored each vote 1, 0 or −1 and tested mean item scores with {tests}."
        yield "correction", "Holm's correction ran over all pairs and criteria at the 5% level."
    if differences:
        measures = {"mean rating" if row.label is None else "label share" for row in differences}
        subject = f"We tested differences between systems in {join_names(sorted(measures))}"
        yield (
            "difference_tests" if has_pairs else "tests",
            f"{subject} with {tests}. {methods.PAIRING}",
        )
        family = "all pairs, questions and labels"
        yield "correction", f"Holm's correction ran over {family} at the 5% level."
    if has_pairs or has_means or differences:
        yield "inference", POPULATION_METHOD if report.inference == "population" else PANEL_METHOD
    if report.sequential:
        yield "stopping", describe_stopping(report.sequential)
    if has_pairs or has_means:
        subject = "margins" if has_pairs else "mean ratings"
        padding = methods.PSEUDO_OBSERVATIONS
        yield "intervals", f"Intervals for {subject} are t intervals with {padding}."
    if differences:
        text = f"Intervals for differences are {methods.DIFFERENCE_INTERVALS}."
        yield "difference_intervals", text
    if any(row.z_mean is not None for question in questions for row in question.systems):
        yield (
            "z_scores",
            "Mean z-scores standardize each annotator over their ratings on one scale.",
        )
    if any(question.span_categories for question in questions):
        yield "span_f1", f"Agreement on spans is character F1. {F1_NOTE}"
    if any(question.not_applicable for question in questions):
        yield "missing", "Answers of “not applicable” were left out of every statistic."
    if has_pairs:
        yield "ranking", describe_ranking(report)
    if report.questions:
        text = "Agreement is Krippendorff's alpha, with intervals from 1,000 bootstrap resamples"
        text += " of items or conversations."
        if any(question.by_label for question in questions):
            text += " Sets of labels are compared by the MASI distance, in Segue's own code."
        yield "agreement", text


def describe_ranking(report: Report) -> str:
    text = "Systems were ranked by Bradley-Terry strengths, counting a tie as half a win"
    if not any(row.ci for question in report.questions.values() for row in question.ranking):
        return f"{text}."
    text += ", with intervals from 1,000 bootstrap resamples of items or conversations"
    widening = ", widened for the sampling of annotators by the delta method"
    return f"{text}{widening if methods.is_crossed(report) else ''}."


def describe_stopping(summary: SequentialSummary) -> str:
    rule = StoppingRule.model_validate(summary.rule)
    text = "The design was group sequential, and fixed in advance. "
    if sizes := [f"{size:,}" for size in summary.look_sizes]:
        text += (
            f"Interim analyses of the first votes on {join_names(sizes)} items shared "
            f"{rule.early_error_share:.0%} of the error rate evenly (Bonferroni). "
        )
    text += (
        f"A comparison still open at {rule.cap:,} judgements had a final analysis with "
        f"{get_final_error_share(rule):.0%} of the error rate. Each interval is at the level of "
        "the analysis that ended its comparison."
    )
    if rule.goal == "best":
        text += (
            " To find the best system on the first criterion, the leader was compared with the "
            "systems still in, and a system was ruled out when it lost a one-sided test at "
            f"{rule.error_rate:.0%} divided by the number of other systems. Pairs were therefore "
            "chosen adaptively."
        )
    return text
