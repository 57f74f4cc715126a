"""Model judges, each beside the annotators. Nothing here changes a human figure."""

from collections.abc import Iterator

from reports.document import Block
from reports.schema import QuestionReport, Report
from reports.sections.base import Section
from reports.sections.judges import conclusions, figures, tables
from reports.snapshot import Snapshot


class JudgeSection(Section):
    applies_to_groups = False

    def compute_statistics(self, snapshot: Snapshot, report: Report) -> None:
        for judge in snapshot.judgements.judges:
            for name, judge_report in figures.describe_judge(judge, snapshot).items():
                report.questions[name].judges.append(judge_report)

    def complete_statistics(self, report: Report) -> None:
        for name, question in report.questions.items():
            for judge in question.judges:
                conclusions.compare_results(report, question, judge)
                conclusions.add_conclusion(judge, name if len(report.questions) > 1 else "")

    def build_blocks(self, report: Report, name: str, question: QuestionReport) -> Iterator[Block]:
        yield from tables.build_summary_blocks(name, question)
        for judge in question.judges:
            yield from tables.build_detail_tables(name, question, judge)
