"""A report's breakdown: the rows of each group, and one table of all groups."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from analysis.arrays import BoolArray
from analysis.phrases import format_count
from core.exceptions import UserError
from reports import methods
from reports.document import Block, Column, Table
from reports.scales import get_sort_key
from reports.schema import QuestionReport, Report
from reports.schema.systems import TestedPair
from reports.sections import agreement, base, differences, preferences
from reports.snapshot import Snapshot
from reports.verdict_findings import needs_panel_p

MAX_GROUP_COUNT = 50
MAX_TABLE_ROW_COUNT = 300  # a longer table is a detail table
MISSING_GROUP = "(none)"
CORRECTION_NOTE = (
    " p is Holm-corrected over all groups together. A verdict in one group and none in another "
    "does not show that the groups differ."
)
SEQUENTIAL_NOTE = (
    " Only a comparison that reached its cap is tested within groups, and none has an interval: "
    "the others' sizes depend on their votes, and the planned looks did not cover groups."
)
Row = dict[str, Any]


def split_groups(snapshot: Snapshot) -> dict[str, BoolArray]:
    """Return each group's row mask, in order of value. The rows without a value come last."""
    if not (breakdown := snapshot.judgements.breakdown):
        return {}
    if not snapshot.scales:
        raise UserError("This study collects texts, so it has no labels to break down.")
    codes, names = breakdown.values
    used_codes = np.unique(codes[snapshot.find_labelled_rows()]).tolist()
    if len(used_codes) > MAX_GROUP_COUNT:
        raise UserError(
            f"{breakdown.name!r} has {len(used_codes):,} different values, and a breakdown takes "
            f"at most {MAX_GROUP_COUNT} groups."
        )
    missing_name = MISSING_GROUP
    while missing_name in names:
        missing_name = f"({missing_name})"
    used_codes.sort(key=lambda code: (not names[code], get_sort_key(names[code])))
    return {names[code] or missing_name: codes == code for code in used_codes}


def iterate_questions(report: Report) -> Iterator[tuple[str, str, QuestionReport]]:
    for name in report.questions:
        for value, group in report.groups.items():
            yield value, name, group.questions[name]


def list_comparisons(report: Report) -> list[TestedPair]:
    comparisons: list[TestedPair] = []
    for *_, question in iterate_questions(report):
        comparisons += [*question.pairs, *question.differences]
    return comparisons


def list_findings(report: Report) -> Iterator[str]:
    if tested := [pair for pair in list_comparisons(report) if pair.panel_p is not None]:
        verdict_count = sum(bool(pair.significant) for pair in tested)
        yield (
            f"By {report.by}, {verdict_count:,} of {format_count(len(tested), 'test')} in "
            f"{format_count(len(report.groups), 'group')} "
            f"{'gives' if verdict_count == 1 else 'give'} a verdict."
        )


def list_notes(report: Report) -> list[str]:
    """Return the groups' notes on tests that were not made, which the table would not explain."""
    notes = (note for *_, question in iterate_questions(report) for note in question.notes)
    limits = dict.fromkeys(note for note in notes if note.startswith(differences.LIMIT_NOTE))
    return [f"{note} This applies to the groups." for note in limits]


def iterate_cells(question: QuestionReport) -> Iterator[Row]:
    """Yield a row for each comparison of one group, or a single row if it has none."""
    means = {row.system: row.mean for row in question.systems}
    for pair in question.pairs:
        outcomes = ("win", "tie", "lose", "neither")
        yield (
            vars(pair)
            | {outcome: pair.get_percent(getattr(pair, outcome)) for outcome in outcomes}
            | {
                "title": pair.title,
                "ci": pair.margin_ci,
                "neither": pair.get_percent(pair.neither) or None,
            }
        )
    for row in question.differences:
        cells = {"title": row.title, "mean_a": means[row.a], "mean_b": means[row.b]}
        yield vars(row) | cells | {"alpha": question.alpha}
    if not (question.pairs or question.differences):
        fields = ("items", "answers", "percent_agreement", "alpha", "alpha_ci")
        mean = question.systems[0].mean if len(question.systems) == 1 else None
        yield {field: getattr(question, field) for field in fields} | {"mean": mean}


def build_blocks(report: Report) -> Iterator[Block]:
    if not report.groups:
        return
    rows = [
        cells | {"group": value, "question": name if len(report.questions) > 1 else None}
        for value, name, question in iterate_questions(report)
        for cells in iterate_cells(question)
    ]
    has_pairs = any(question.pairs for question in report.questions.values())
    columns = {
        "question": Column("Question", "text"),
        "group": Column(report.by or "", "text"),
        "title": base.COMPARISON_COLUMN,
        "label": Column("Label", "text"),
        "items": Column("Items"),
        **{
            key: Column(key.title(), digits=1)
            for key in ("win", "tie", "lose", "neither", "margin")
        },
        "mean": Column("Mean", digits=2),
        "mean_a": Column("First mean", digits=2),
        "mean_b": Column("Second mean", digits=2),
        "difference": Column("Difference", digits=2),
        "ci": Column("95% CI", "interval", 1 if has_pairs else 2),
        "p": Column("p", "p"),
        "panel_p": Column("Panel p", "p"),
        **{
            key: agreement.COLUMNS_BY_FIELD[key]
            for key in ("answers", "percent_agreement", "alpha")
        },
        "alpha_ci": Column("95% CI of α", "interval", 3),
    }
    fields = [field for field in columns if any(row.get(field) is not None for row in rows)]
    if "panel_p" in fields and not any(map(needs_panel_p, list_comparisons(report))):
        fields.remove("panel_p")
    yield Table(
        f"By {report.by}{base.CAPTION_SUFFIXES[report.stage]}",
        [columns[field] for field in fields],
        [[row.get(field) for field in fields] for row in rows],
        describe_table(report, fields),
        is_detail=len(rows) > MAX_TABLE_ROW_COUNT,
    )


def describe_table(report: Report, fields: list[str]) -> str:
    note, has_tests = "", "p" in fields or "panel_p" in fields
    if "margin" in fields:
        note = preferences.OUTCOME_NOTE
        note += f" p is from {methods.describe_tests(report)}." if has_tests else ""
        note += f"{preferences.INTERVAL_METHOD}." if "ci" in fields else ""
    elif "difference" in fields:
        labels = {
            row.label for *_, question in iterate_questions(report) for row in question.differences
        }
        units = " or ".join(sorted({differences.describe_unit(report, label) for label in labels}))
        note = f"Difference is the first system less the second, {units}."
        note += f" {differences.describe_method(report)}" if has_tests else ""
    note += CORRECTION_NOTE if has_tests else ""
    note += methods.PANEL_P_NOTE if "panel_p" in fields else ""
    note += " α is Krippendorff's alpha." if "alpha" in fields else ""
    return (note + (SEQUENTIAL_NOTE if report.sequential else "")).strip()
