"""Runs the sections: from `Judgements` to a `Report`, and from that to a `Document`."""

from pydantic import TypeAdapter

from core.exceptions import UserError
from reports import breakdown, findings, simulation
from reports.document import Block, Document, Heading, Paragraph
from reports.judgements import Judgements
from reports.schema import GroupReport, QuestionReport, Report
from reports.sections import SECTIONS
from reports.significance import apply_tests
from reports.snapshot import Snapshot

REPORT_ADAPTER = TypeAdapter(Report)


def build_report(judgements: Judgements) -> Report:
    """The caller adds `findings.list_stage_notes`, unless it can explain the stage better."""
    snapshot = Snapshot(judgements)
    if judgements.is_standardized:
        require_z_scores(snapshot)
    masks = breakdown.split_groups(snapshot)
    report = compute_sections(snapshot)
    apply_tests(snapshot.hypotheses, report.inference)
    for section in SECTIONS:
        section.complete_statistics(report)
    report.by = judgements.breakdown.name if judgements.breakdown else None
    family = []
    for value, is_included in masks.items():
        group = Snapshot(judgements, snapshot, is_included, len(masks))
        report.groups[value] = GroupReport(compute_sections(group).questions)
        family += group.hypotheses
    apply_tests(family, report.inference)
    report.findings[:0] = [*findings.list_findings(report), *breakdown.list_findings(report)]
    report.notes += [*findings.list_inference_notes(report), *breakdown.list_notes(report)]
    if simulation.has_simulated_name(judgements.annotator.names):
        report.simulated = True
        report.findings.insert(0, simulation.FINDING)
    return report


def require_z_scores(snapshot: Snapshot) -> None:
    if not any(snapshot.answers[name].judgements.system for name in snapshot.z_scores):
        raise UserError(
            "--standardize compares systems' numeric ratings, so it needs --system, and a --level "
            "other than nominal."
        )
    if not snapshot.judgements.has_named_annotators:
        raise UserError("--standardize needs to know who gave each rating. Name --annotator.")


def compute_sections(snapshot: Snapshot) -> Report:
    judgements = snapshot.judgements
    questions = {
        question.name: QuestionReport(question.level, notes=snapshot.notes[question.name])
        for question in judgements.questions
    }
    report = Report(judgements.title, judgements.stage, [], questions, list(judgements.notes))
    report.inference, report.standardized = judgements.inference, judgements.is_standardized
    for column in [] if snapshot.is_group else judgements.questions:
        if count := column.not_applicable_count:
            questions[column.name].not_applicable = count
            questions[column.name].notes.append(
                f"Not applicable, and left out: {count:,} answer(s)."
            )
    for section in SECTIONS:
        if section.applies_to_groups or not snapshot.is_group:
            section.compute_statistics(snapshot, report)
    return report


def build_overview(report: Report) -> list[Block]:
    return [
        *(Paragraph(finding, "finding") for finding in report.findings),
        *(Paragraph(note, "note") for note in report.notes),
        *(block for section in SECTIONS for block in section.build_overview_blocks(report)),
        *breakdown.build_blocks(report),
    ]


def build_document(report: Report) -> Document:
    blocks = build_overview(report)
    for name, question in report.questions.items():
        blocks.append(Heading(name))
        for section in SECTIONS:
            blocks += section.build_blocks(report, name, question)
        blocks += [Paragraph(note, "note") for note in question.notes]
    document = Document(report.title, REPORT_ADAPTER.dump_python(report), blocks)
    return simulation.mark_document(document) if report.simulated else document
