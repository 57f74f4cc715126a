"""Fixed-sample significance tests, and their sensitivity to leaving out one annotator."""

from collections.abc import Iterator

from analysis.arrays import get_group_values
from analysis.comparison import MAX_CHECKED_RATERS, find_influential_raters
from core.names import format_names
from reports.document import Block, Column, Paragraph, Table
from reports.schema import QuestionReport, Report
from reports.schema.systems import InfluentialAnnotator
from reports.sections.base import COMPARISON_COLUMN, Section
from reports.significance import Hypotheses
from reports.snapshot import Snapshot


class VerdictSection(Section):
    def compute_statistics(self, snapshot: Snapshot, report: Report) -> None:
        for name, criterion in snapshot.criteria.items():
            if snapshot.is_group and (stopping := criterion.judgements.stopping):
                # A test that is made only at the cap rejects no more often than a fixed design's.
                pair, margins = criterion.votes.pair, criterion.votes.margins
                is_capped = get_group_values(pair, stopping.is_capped[criterion.rows])
                pairs = report.questions[name].pairs
                snapshot.hypotheses.append(Hypotheses(pairs, margins, is_capped))
        criteria = snapshot.criteria.values()
        if not (votes := [criterion.votes for criterion in criteria if criterion.has_fixed_sample]):
            return
        questions = [report.questions[name] for name in snapshot.criteria]
        others = [member.estimates for member in snapshot.hypotheses]
        for question, criterion_votes in zip(questions, votes, strict=True):
            snapshot.hypotheses.append(Hypotheses(question.pairs, criterion_votes.margins))
        if snapshot.is_group or not snapshot.judgements.has_named_annotators:
            return
        influential: list[list[InfluentialAnnotator]] = [[] for _ in questions]
        changes = find_influential_raters(votes, report.inference, others)
        for rater, question_index, pair_index, direction in changes:
            changed = questions[question_index].pairs[pair_index]
            name = snapshot.judgements.annotator.names[rater]
            winner = {1: changed.a, -1: changed.b}.get(direction)
            influential[question_index].append(
                InfluentialAnnotator(name, changed.a, changed.b, winner)
            )
        for question, annotators in zip(questions, influential, strict=True):
            question.deciders = annotators

    def build_blocks(self, report: Report, name: str, question: QuestionReport) -> Iterator[Block]:
        if question.deciders == [] and (question.annotators or 0) > MAX_CHECKED_RATERS:
            yield Paragraph(
                f"Leaving out any one of the {MAX_CHECKED_RATERS} most influential annotators "
                "changes no verdict."
            )
        elif question.deciders == []:
            yield Paragraph("Leaving out any one annotator changes no verdict.")
        elif question.deciders:
            pairs = sorted({(row.a, row.b) for row in question.deciders})
            titles = format_names(f"{a} vs. {b}" for a, b in pairs)
            yield Paragraph(f"Leaving out a single annotator can change the verdict on {titles}.")
            columns = [Column("Without", "text"), COMPARISON_COLUMN, Column("Winner then", "text")]
            rows = [
                (row.annotator, f"{row.a} vs. {row.b}", row.winner_without or "cannot be told")
                for row in question.deciders
            ]
            caption = f"Verdicts that hang on one annotator: {name}"
            yield Table(caption, columns, rows, is_detail=True)
