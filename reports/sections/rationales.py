"""Free texts, each beside the votes that its annotator gave in the same task."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from analysis.arrays import IntArray
from reports.document import Block, Column, Table
from reports.judgements import Judgements
from reports.schema import QuestionReport, Report
from reports.schema.agreement import Rationale
from reports.sections.base import Section
from reports.snapshot import Snapshot

MAX_TEXT_COUNT = 500
TEXT_LEVEL = "text"
type AnswerKey = tuple[int, int]  # the codes of a task and an annotator


class RationaleSection(Section):
    def compute_statistics(self, snapshot: Snapshot, report: Report) -> None:
        for name, answers in snapshot.values.items():
            if answers.measurement != "text":
                continue
            question, table = report.questions[name], answers.judgements
            question.level = TEXT_LEVEL
            if snapshot.is_group:
                continue
            rows = answers.rows[:MAX_TEXT_COUNT]
            keys = list_keys(snapshot, table, rows)
            votes = describe_votes(snapshot, set(keys))
            question.texts = [
                Rationale(
                    item=table.item.get_name(row),
                    annotator=table.annotator.get_name(row),
                    system=table.system and table.system.get_name(row),
                    votes=votes[key],
                    text=text,
                )
                for row, key, text in zip(rows, keys, answers.values, strict=False)
            ]
            if len(rows) < len(answers.rows):
                question.notes.append(
                    f"The first {len(rows):,} texts are listed. The export has all of them, and "
                    "the study's Answers page searches them."
                )

    def build_blocks(self, report: Report, name: str, question: QuestionReport) -> Iterator[Block]:
        if not question.texts:
            return
        titles = ["Item", "Annotator", "Votes", "Text"]
        rows = [
            (
                f"{row.item} ({row.system})" if row.system else row.item,
                row.annotator,
                "\n".join(f"{key}: {', '.join(labels)}" for key, labels in row.votes.items()),
                row.text,
            )
            for row in question.texts
        ]
        columns = [Column(title, "text") for title in titles]
        yield Table(f"Texts beside the votes: {name}", columns, rows, is_detail=True)


def list_keys(snapshot: Snapshot, table: Judgements, rows: IntArray) -> list[AnswerKey]:
    tasks = snapshot.judgements.unit[table.get_source_rows()[rows]]
    return list(zip(tasks.tolist(), table.annotator.codes[rows].tolist(), strict=True))


def describe_votes(
    snapshot: Snapshot, keys: set[AnswerKey]
) -> dict[AnswerKey, dict[str, list[str]]]:
    """Return the labels of the answers with `keys`, by question."""
    votes: dict[AnswerKey, dict[str, list[str]]] = defaultdict(dict)
    tasks = [task for task, _ in keys]
    for name, answers in snapshot.answers.items():
        table = answers.judgements
        is_listed = np.isin(snapshot.judgements.unit[table.get_source_rows()[answers.rows]], tasks)
        rows, labels = answers.rows[is_listed], answers.ratings.label[is_listed]
        for key, row, label in zip(list_keys(snapshot, table, rows), rows, labels, strict=True):
            votes[key].setdefault(name, []).append(answers.describe_vote(row, label))
    return votes
