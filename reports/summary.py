"""The short form of a report, which commands print when no format is requested."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import IO

from analysis.phrases import join_names
from reports import renderers
from reports.builder import build_document, build_overview
from reports.document import Block, Column, Document, Paragraph, Table
from reports.options import ReportOptions
from reports.schema import QuestionReport, Report
from reports.sections import agreement, differences, label_sets, position, ranking, systems
from reports.sections.judges import tables as judge_tables
from reports.verdict_findings import MAX_DESCRIBED_PAIRS

FULL_REPORT_HINT = "For every table, add --format text; for charts too, add -o report.html."


def write_report(report: Report, options: ReportOptions, file: IO[bytes]) -> None:
    """Write the full report in `options.format`, or without one its summary as text."""
    document = build_document(report) if options.format else build_summary(report)
    renderers.write_document(document, options.format or "text", file)


def build_summary(report: Report) -> Document:
    blocks: list[Block] = []
    previous_note = ""
    for block in build_overview(report):
        if isinstance(block, Table):
            is_repeated, previous_note = block.note == previous_note, block.note
            blocks.append(replace(block, note="") if is_repeated else block)
        else:
            blocks.append(block)
    answered = {
        name: question for name, question in report.questions.items() if question.has_labels
    }
    rated = {name: question for name, question in answered.items() if question.has_means}
    if len(rated) > 1:
        blocks.append(merge_means(rated, report.standardized))
    for name, question in answered.items():
        if len(question.pairs) > MAX_DESCRIBED_PAIRS:
            blocks += ranking.RankingSection().build_blocks(report, name, question)
        elif list(rated) == [name]:
            blocks.append(systems.build_means_table(report, name, question))
            if question.differences and report.stage != "running":
                blocks.append(differences.build_matrix(report, name, question, None, False))
        elif question.by_label:
            blocks += label_sets.LabelSetSection().build_blocks(report, name, question)
        elif not (question.pairs or question.has_means):
            blocks += systems.SystemSection().build_blocks(report, name, question)
            blocks.append(agreement.build_label_table(name, question))
    if answered:
        blocks.append(build_agreement_table(answered))
    for name, question in report.questions.items():
        blocks += judge_tables.build_summary_blocks(name, question)
    blocks += merge_notes(report.questions)
    return Document(report.title, None, [*blocks, Paragraph(FULL_REPORT_HINT)])


def merge_means(questions: dict[str, QuestionReport], is_standardized: bool) -> Table:
    means = [
        {row.system: row.z_mean if is_standardized else row.mean for row in question.systems}
        for question in questions.values()
    ]
    system_names = dict.fromkeys(system for column in means for system in column)
    columns = [Column("System", "text"), *(Column(name, digits=2) for name in questions)]
    rows = [[system, *(column.get(system) for column in means)] for system in system_names]
    return Table("Mean z-scores" if is_standardized else "Mean ratings", columns, rows)


def build_agreement_table(questions: dict[str, QuestionReport]) -> Table:
    columns = [Column("Question", "text"), *agreement.COLUMNS_BY_FIELD.values()]
    rows = [[name, *agreement.get_row(question)] for name, question in questions.items()]
    levels = join_names(dict.fromkeys(question.level for question in questions.values()))
    note = f"α is Krippendorff's {levels} alpha, and AC1 is Gwet's."
    return Table("Agreement", columns, rows, note)


def list_caveats(question: QuestionReport) -> Iterator[str]:
    if question.deciders:
        yield "Leaving out a single annotator can change a verdict."
    if question.position and position.is_significant(question.position):
        yield "The share of wins for the response shown first suggests a position effect."
    yield from question.notes


def merge_notes(questions: dict[str, QuestionReport]) -> Iterator[Paragraph]:
    """Yield each distinct note once, with its questions' names unless it applies to all."""
    names_by_note = defaultdict(list)
    for name, question in questions.items():
        for note in list_caveats(question):
            names_by_note[note].append(name)
    for note, names in names_by_note.items():
        scope = "" if len(names) == len(questions) else f" ({join_names(names)})"
        yield Paragraph(note + scope, "note")
