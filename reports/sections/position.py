"""The position effect: whether annotators prefer the response that is displayed first."""

from collections.abc import Iterator

import numpy as np

from analysis.arrays import combine_codes
from analysis.comparison import LOSE, WIN
from analysis.position import estimate_effect
from reports.answers import Criterion
from reports.document import Block, Paragraph
from reports.schema import QuestionReport, Report
from reports.schema.systems import PositionEffect
from reports.sections.base import Section
from reports.snapshot import Snapshot


class PositionSection(Section):
    def compute_statistics(self, snapshot: Snapshot, report: Report) -> None:
        for name, criterion in snapshot.criteria.items():
            add_position_effect(report.questions[name], criterion)

    def build_blocks(self, report: Report, name: str, question: QuestionReport) -> Iterator[Block]:
        if effect := question.position:
            conclusion = "suggests a" if is_significant(effect) else "is consistent with no"
            yield Paragraph(
                f"The response shown first won {effect.percent_left:.1f}% of preferences "
                f"(95% CI {effect.ci[0]:.1f} to {effect.ci[1]:.1f}; "
                f"{effect.percent_expected:.1f}% expected), which {conclusion} position effect."
            )


def add_position_effect(question: QuestionReport, criterion: Criterion) -> None:
    table, screen = criterion.judgements, None
    if table.response is not None:  # the task of each vote
        screen = combine_codes(table.response, table.annotator.codes)[criterion.rows]
    if (effect := estimate_effect(criterion.votes, criterion.is_a_left, screen)) is None:
        question.notes.append(
            "The position effect is undefined: no pair has preferences from both ways round."
        )
        return
    preference_count = effect.left_count + effect.right_count
    if preference_count < np.isin(criterion.votes.outcome, [WIN, LOSE]).sum():
        question.notes.append("The position effect is from the pairs shown both ways round.")
    question.position = PositionEffect(
        left=effect.left_count,
        right=effect.right_count,
        percent_left=100 * effect.left_count / preference_count,
        ci=(100 * effect.interval[0], 100 * effect.interval[1]),
        percent_expected=100 * effect.expected_left_share,
    )


def is_significant(effect: PositionEffect) -> bool:
    return not effect.ci[0] <= effect.percent_expected <= effect.ci[1]
