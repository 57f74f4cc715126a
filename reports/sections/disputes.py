"""The items on which annotators disagree most, with their texts."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from analysis.agreement import find_disputed_units
from reports.document import Block, Column, DialogueCell, Table
from reports.schema import QuestionReport, Report
from reports.schema.agreement import DisputedItem
from reports.sections.base import Section
from reports.snapshot import Snapshot

MAX_ITEM_COUNT = 10


class DisputeSection(Section):
    applies_to_groups = False

    def compute_statistics(self, snapshot: Snapshot, report: Report) -> None:
        for name, answers in snapshot.answers.items():
            item, get_texts = answers.judgements.item, answers.judgements.get_texts
            question, ratings = report.questions[name], answers.ratings
            for unit in find_disputed_units(ratings, question.level != "nominal", MAX_ITEM_COUNT):
                is_in_unit = ratings.unit == unit
                rows, labels = answers.rows[is_in_unit], ratings.label[is_in_unit]
                names = answers.get_label_names(rows[0])
                counts = dict(Counter(names[label] for label in np.sort(labels)).most_common())
                item_name = item.get_name(rows[-1])
                question.disputed.append(DisputedItem(item_name, counts, get_texts(rows)))

    def build_blocks(self, report: Report, name: str, question: QuestionReport) -> Iterator[Block]:
        has_texts = any(item.texts for item in question.disputed)
        columns = [Column(title, "text") for title in ("Item", "Labels", "Texts")[: 2 + has_texts]]
        rows = [
            (
                item.item,
                ", ".join(f"{label} ×{count}" for label, count in item.labels.items()),
                DialogueCell.from_texts(item.texts),
            )[: len(columns)]
            for item in question.disputed
        ]
        if rows:
            yield Table(f"Most disputed items: {name}", columns, rows, is_detail=True)
