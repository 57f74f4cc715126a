"""Marked spans: character F1 between annotators, spans by system, and the marked texts."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from itertools import chain

import numpy as np

from analysis import arrays
from analysis.span_agreement import MarkedSpan, OverlapSums, bootstrap_f1, sum_overlaps
from reports.answers import ValueAnswers
from reports.document import Block, Column, Table
from reports.schema import QuestionReport, Report
from reports.schema.agreement import MarkedText, SpanCategory, SpanRate
from reports.sections import base
from reports.sections.systems import build_design
from reports.snapshot import Snapshot

MAX_TEXT_COUNT = 100
MAX_TEXT_LENGTH = 300
MAX_EXAMPLE_COUNT = 3
F1_NOTE = (
    "F1 is twice the characters that two annotators both marked with the same category, over the "
    "sum of what each marked, pooled over all responses and pairs of annotators. A response in "
    "which neither marked anything has no weight; one in which only one did lowers F1. It is not "
    "corrected for chance. The interval is a bootstrap over items."
)
F1_COLUMNS = [
    Column("Category", "text"),
    Column("Spans"),
    Column("F1", digits=3),
    Column("95% CI", "interval", 3),
]
TEXT_COLUMNS = [
    *(Column(title, "text") for title in ("Text", "Category")),
    Column("Marks"),
    *(Column(title, "text") for title in ("Systems", "Example items")),
]


class SpanSection(base.Section):
    def compute_statistics(self, snapshot: Snapshot, report: Report) -> None:
        for name, answers in snapshot.values.items():
            if answers.measurement != "spans":
                continue
            question = report.questions[name]
            add_f1(question, answers)
            question.span_rates = list(compute_span_rates(answers))
            if not snapshot.is_group:
                question.marked_texts = list_marked_texts(answers)
                report.findings.append(describe_spans(name, question))

    def build_overview_blocks(self, report: Report) -> Iterator[Block]:
        rows = [
            (value, name, count_spans(question), question.span_f1, question.span_f1_ci)
            for value, group in report.groups.items()
            for name, question in group.questions.items()
            if question.span_categories
        ]
        if rows:
            columns = [Column(str(report.by), "text"), Column("Question", "text"), *F1_COLUMNS[1:]]
            is_detail = len(rows) > base.MAX_PAPER_ROW_COUNT
            yield Table(f"Agreement on spans by {report.by}", columns, rows, F1_NOTE, is_detail)

    def build_blocks(self, report: Report, name: str, question: QuestionReport) -> Iterator[Block]:
        if not question.span_categories:
            return
        rows = [(row.category, row.spans, row.f1, row.ci) for row in question.span_categories]
        rows.append(
            ("All categories", count_spans(question), question.span_f1, question.span_f1_ci)
        )
        yield Table(f"Agreement on spans: {name}", F1_COLUMNS, rows, F1_NOTE)
        if question.span_rates:
            yield Table(
                f"Spans by system: {name}{base.CAPTION_SUFFIXES[report.stage]}",
                [
                    base.SYSTEM_COLUMN,
                    Column("Spans per response", digits=2),
                    Column("With any %", digits=1),
                ],
                [(row.system, row.mean_spans, row.percent_marked) for row in question.span_rates],
                "Each response is averaged over its annotators and, if the question is asked of "
                "each turn, over its turns. The tests are on the rates of each category.",
                is_detail=len(question.span_rates) > base.MAX_PAPER_ROW_COUNT,
            )
        if question.marked_texts:
            yield Table(
                f"Marked texts: {name}",
                TEXT_COLUMNS,
                [
                    (
                        row.text,
                        row.category,
                        row.marks,
                        ", ".join(row.systems),
                        ", ".join(row.items),
                    )
                    for row in question.marked_texts
                ],
                f"Up to {MAX_TEXT_COUNT}, the most often marked first. The export has all of them.",
                is_detail=True,
            )


def count_spans(question: QuestionReport) -> int:
    return sum(category.spans for category in question.span_categories)


def add_f1(question: QuestionReport, answers: ValueAnswers) -> None:
    spans: dict[str, list[MarkedSpan]] = {name: [] for name in answers.categories}
    for index, value in enumerate(answers.values):
        for span in value:
            spans[span["category"]].append(MarkedSpan(index, span["start"], span["end"]))
    unit, cluster = answers.unit, answers.judgements.cluster[answers.rows]
    if not answers.judgements.has_shared_texts:  # offsets into different texts do not compare
        unit = np.arange(len(unit))
    sums = {name: sum_overlaps(unit, category_spans) for name, category_spans in spans.items()}
    question.span_categories = [
        SpanCategory(name, len(spans[name]), row.f1, bootstrap_f1(row, unit, cluster))
        for name, row in sums.items()
    ]
    total = reduce(OverlapSums.add_sums, sums.values(), sum_overlaps(unit, []))
    question.span_f1, question.span_f1_ci = total.f1, bootstrap_f1(total, unit, cluster)
    question.span_f1_any_category = sum_overlaps(unit, chain.from_iterable(spans.values())).f1


def compute_span_rates(answers: ValueAnswers) -> Iterator[SpanRate]:
    if not (system := answers.judgements.system):
        return
    design = build_design(answers.judgements, answers.rows)
    counts = np.array(list(map(len, answers.values)), float)
    means, percents = (
        design.estimate_means(column).sums.mean for column in (counts, 100.0 * (counts > 0))
    )
    for index, rows in enumerate(arrays.split_rows_by_group(design.sample)):
        name = system.get_name(answers.rows[rows[0]])
        yield SpanRate(name, float(means[index]), float(percents[index]))


def list_marked_texts(answers: ValueAnswers) -> list[MarkedText]:
    """The text of an erased response is empty, and is left out."""
    table, rows_by_key = answers.judgements, defaultdict(list)
    for row, value in zip(answers.rows.tolist(), answers.values, strict=True):
        for span in value:
            if text := " ".join(span["text"].split()):
                rows_by_key[text, span["category"]].append(row)

    def list_names(column: arrays.EncodedColumn | None, rows: list[int]) -> list[str]:
        return sorted({column.names[code] for code in column.codes[rows]}) if column else []

    entries = heapq.nsmallest(
        MAX_TEXT_COUNT, rows_by_key.items(), key=lambda entry: (-len(entry[1]), entry[0])
    )
    return [
        MarkedText(
            text=text if len(text) <= MAX_TEXT_LENGTH else f"{text[: MAX_TEXT_LENGTH - 1]}…",
            category=category,
            marks=len(rows),
            systems=list_names(table.system, rows),
            items=list_names(table.item, rows)[:MAX_EXAMPLE_COUNT],
        )
        for (text, category), rows in entries
    ]


def describe_spans(name: str, question: QuestionReport) -> str:
    if not count_spans(question):
        return f"On {name}, nobody marked any text, so character F1 is undefined."
    if question.span_f1 is None:
        return f"On {name}, character F1 is undefined: no marked response has a second annotator."
    sentence = f"On {name}, annotators' marks overlap with a character F1 of {question.span_f1:.3f}"
    if len(question.span_categories) == 1:
        return f"{sentence}."
    return f"{sentence}, or {question.span_f1_any_category:.3f} if categories are ignored."
