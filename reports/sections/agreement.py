"""Inter-annotator agreement: coefficients, label shares and the confusion matrix."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from analysis import agreement
from analysis.alpha import MEASUREMENT_LEVELS, MeasurementLevel, bootstrap_intervals, compute_alpha
from analysis.arrays import count_groups, finite_or_none
from reports.answers import HumanAnswers, name_preference
from reports.document import Block, Column, HeatMap, Table
from reports.findings import interpret_alpha
from reports.schema import QuestionReport, Report
from reports.schema.agreement import AlphaEstimate, ConfusionMatrix, LabelShare
from reports.sections.base import MAX_SHARE_COLUMN_COUNT, Section, count_labels
from reports.snapshot import Snapshot

MAX_MATRIX_LABELS = 30
MAX_HEAT_MAP_LABELS = 12
MIN_BOOTSTRAP_ITEM_COUNT = 30  # with fewer, a note says that the interval is rough
CONTINUOUS_NOTE = (
    "The ratings are continuous, so there are no label shares or confusion matrix. Raw agreement, "
    "kappa and AC1 count only identical values; read alpha instead."
)
LABEL_COLUMN = Column("Label", "text")
ALPHA_COLUMNS = [Column("α", digits=3), Column("95% CI", "interval", 3)]
COLUMNS_BY_FIELD = {
    "items": Column("Items"),
    "answers": Column("Answers"),
    "annotators": Column("Annotators"),
    "percent_agreement": Column("Agree %", digits=1),
    "alpha": ALPHA_COLUMNS[0],
    "alpha_ci": ALPHA_COLUMNS[1],
    "fleiss_kappa": Column("Fleiss κ", digits=3),
    "gwet_ac1": Column("AC1", digits=3),
}
EXACT_MATCH_FIELDS = ("percent_agreement", "fleiss_kappa", "gwet_ac1")


class AgreementSection(Section):
    def compute_statistics(self, snapshot: Snapshot, report: Report) -> None:
        for name, question in report.questions.items():
            if answers := snapshot.answers.get(name):
                question.items = count_groups(answers.ratings.unit)
                question.answers, question.labels = len(answers.rows), get_label_shares(answers)
                add_coefficients(question, answers)
                if answers.scale.is_continuous:
                    question.notes.append(CONTINUOUS_NOTE)
                else:
                    add_confusion_matrix(question, answers)
            elif values := snapshot.values.get(name):
                question.items, question.answers = count_groups(values.unit), len(values.rows)
                question.annotators = len(np.unique(values.rater))
            else:
                question.notes.append("There are no answers yet, so no figure is defined.")

    def build_blocks(self, report: Report, name: str, question: QuestionReport) -> Iterator[Block]:
        if not question.has_labels:
            return
        note = f"α is Krippendorff's {question.level} alpha, and AC1 is Gwet's."
        note += " Agreement is on the whole set of labels." if question.by_label else ""
        note += "" if question.alpha is None else f" Alpha is {interpret_alpha(question.alpha)}."
        yield Table(f"Agreement: {name}", [*COLUMNS_BY_FIELD.values()], [get_row(question)], note)
        if len(question.alpha_by_level) > 1:
            columns = [Column("Level", "text"), *ALPHA_COLUMNS]
            rows = [(level, row.alpha, row.ci) for level, row in question.alpha_by_level.items()]
            yield Table(f"Alpha at each level: {name}", columns, rows)
        if question.labels and not question.by_label:
            yield build_label_table(name, question)
        if question.confusion:
            yield from build_confusion_blocks(name, question.confusion)


def get_label_shares(answers: HumanAnswers) -> list[LabelShare]:
    labels, names = answers.ratings.label, answers.label_names
    if answers.scale.is_continuous:
        return []
    if answers.orientation_count > 1:  # over several pairs, wins and losses are indistinguishable
        folded_names = [
            name_preference(name, "a preference", "a preference")
            for name in answers.scale.names[: len(names)]
        ]
        names = list(dict.fromkeys(folded_names))
        labels = np.array(list(map(names.index, folded_names)))[labels]
    return count_labels(names, labels)


def get_levels(level: str, answers: HumanAnswers) -> list[MeasurementLevel]:
    """Return every level of measurement that the labels allow."""
    if level == "nominal":
        return ["nominal"]
    if answers.scale.is_continuous:
        return [other for other in MEASUREMENT_LEVELS if other == level]
    if not answers.scale.is_numeric:
        return ["nominal", "ordinal"]
    return list(MEASUREMENT_LEVELS[: -1 if answers.scale.values[0] < 0 else None])


def add_coefficients(question: QuestionReport, answers: HumanAnswers) -> None:
    ratings, notes = answers.pooled_ratings, question.notes
    if not (item_count := len(ratings.pairable_units) // answers.orientation_count):
        notes.append("Agreement is undefined: no item has answers from two annotators.")
        return
    question.shared_items, levels = item_count, get_levels(question.level, answers)
    for level, interval in zip(levels, bootstrap_intervals(ratings, levels), strict=True):
        question.alpha_by_level[level] = AlphaEstimate(compute_alpha(ratings, level), interval)
    estimate = question.alpha_by_level[question.level]
    question.alpha, question.alpha_ci = estimate.alpha, estimate.ci
    fleiss = agreement.compute_fleiss_kappa(ratings)
    question.fleiss_kappa = fleiss.kappa
    question.fleiss_items = fleiss.unit_count // answers.orientation_count
    question.gwet_ac1 = agreement.compute_gwet_ac1(ratings)
    if (raw_agreement := agreement.compute_raw_agreement(ratings)) is not None:
        question.percent_agreement = finite_or_none(100 * raw_agreement)

    if question.alpha is None:
        scope = "" if item_count == question.items else " on the items with two or more answers"
        notes.append(
            f"Alpha and kappa are undefined: everyone gave the same label{scope}, "
            "so agreement cannot be told from chance."
        )
        return
    if question.alpha_ci is None:
        notes.append("Alpha has no interval: too few items vary for resampling.")
    elif item_count < MIN_BOOTSTRAP_ITEM_COUNT:
        notes.append(f"With only {item_count} items to resample, alpha's interval is rough.")
    if fleiss.kappa is None:
        notes.append("Fleiss' kappa is undefined: the items that it uses all have one label.")
    if question.fleiss_items < question.items:
        notes.append(
            f"Fleiss' kappa is on {question.fleiss_items:,} of {question.items:,} items: "
            f"those with {fleiss.ratings_per_unit} answers."
        )


def add_confusion_matrix(question: QuestionReport, answers: HumanAnswers) -> None:
    if len(answers.label_names) > MAX_MATRIX_LABELS:
        question.notes.append(f"There is no confusion matrix for over {MAX_MATRIX_LABELS} labels.")
    elif len(answers.pooled_ratings.pairable_units):
        matrix = (
            agreement.compute_confusion_matrix(answers.pooled_ratings) / answers.orientation_count
        )
        question.confusion = ConfusionMatrix(answers.label_names, matrix.tolist())


def get_row(question: QuestionReport) -> list[Any]:
    """Continuous ratings have no labels, and the figures that count equal ones are left out."""
    fields = COLUMNS_BY_FIELD.keys() - (() if question.labels else EXACT_MATCH_FIELDS)
    return [getattr(question, field) if field in fields else None for field in COLUMNS_BY_FIELD]


def build_label_table(name: str, question: QuestionReport) -> Table:
    columns = [LABEL_COLUMN, Column("Answers"), Column("%", digits=1)]
    rows = [(share.label, share.count, share.percent) for share in question.labels]
    return Table(f"Label shares: {name}", columns, rows, "", len(rows) > MAX_SHARE_COLUMN_COUNT)


def build_confusion_blocks(name: str, matrix: ConfusionMatrix) -> Iterator[Block]:
    if 1 < len(matrix.labels) <= MAX_HEAT_MAP_LABELS:
        caption = f"What two annotators said of the same item: {name}"
        yield HeatMap(caption, tuple(matrix.labels), tuple(map(tuple, matrix.pairs)))
    digits = int(any(cell % 1 for row in matrix.pairs for cell in row))
    columns = [LABEL_COLUMN, *(Column(label, digits=digits) for label in matrix.labels)]
    rows = [(label, *row) for label, row in zip(matrix.labels, matrix.pairs, strict=True)]
    note = "Each pair of annotators on an item counts once in each direction."
    yield Table(f"Confusion matrix: {name}", columns, rows, note, is_detail=True)
