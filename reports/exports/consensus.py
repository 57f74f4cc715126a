"""The consensus table: one final label for each task and question, or each of its parts."""

from collections import Counter, defaultdict
from collections.abc import Generator
from statistics import fmean
from typing import Any

from annotation.kinds import get_kind, get_questions
from annotation.models import Study
from annotation.quality import adjudication
from annotation.quality.adjudication import Dispute, Rulings, VoteCounts, decode_label
from annotation.questions.base import Label, Question
from core.exceptions import UserError
from reports.exports.answers import COLUMN_TYPES, get_text_columns
from reports.exports.tables import Table, collect_rows
from reports.sources.columns import AUTOMATIC
from reports.sources.study import records
from reports.sources.study.state import StudyState

MEAN_DIGITS = 6


def has_consensus(question: Question) -> bool:
    """Rankings, spans and texts have none."""
    return adjudication.is_adjudicable(question) or question.measurement == "scale"


def find_consensus(
    question: Question, dispute: Dispute, counts: VoteCounts, rulings: Rulings
) -> tuple[Label, str]:
    """Return the label and its basis. A scale whose points are not listed gets the mean."""
    if ruling := rulings.current.get(dispute):
        return ruling.label, "adjudicated"
    if not adjudication.is_adjudicable(question):
        scores = [float(text) for text in counts.elements() if not question.is_missing(text)]
        if scores:
            return round(fmean(scores), MEAN_DIGITS), "mean" if len(scores) > 1 else "one answer"
    if len(counts) == 1 and dispute not in rulings.outdated:
        return decode_label(min(counts)), "unanimous" if counts.total() > 1 else "one answer"
    return "", "disputed" if counts else "unanswered"


def build_table(study: Study) -> Table:
    return collect_rows(iterate_rows(study), COLUMN_TYPES | {"votes": list[str]})


def iterate_rows(study: Study) -> Generator[list[Any]]:
    """Yield the header, then the rows. A disagreement without a ruling has no label."""
    if not study.config.questions:
        raise UserError("This study collects texts, so it has no labels to settle.")
    if get_kind(study.kind).has_bots:
        raise UserError("Each annotator rates their own conversation, so there is no consensus.")
    if not (questions := list(filter(has_consensus, get_questions(study)))):
        raise UserError(
            "Rankings, spans and texts have no consensus, and this study has no other question. "
            "Export its answers instead."
        )
    answers = study.answers.filter_counted()
    rows = records.iterate_records(StudyState(study), ["task", "values"], answers)
    votes_by_question: dict[tuple[int, str], dict[Dispute, VoteCounts]] = defaultdict(dict)
    for dispute, counts in adjudication.count_votes(questions, rows).items():
        votes_by_question[dispute.task, dispute.question][dispute] = counts
    rulings, text_columns = adjudication.get_rulings(study), get_text_columns(study)
    for dispute in rulings.notes:
        votes_by_question[dispute.task, dispute.question].setdefault(dispute, Counter())
    lookups = records.TASK_LOOKUPS | records.get_response_lookups(study)
    fields = ["item__key", "pk", "is_automatic_tie", *(lookups[name] for name in text_columns)]
    part_columns = ["side"] * any(question.config.per_response for question in questions)
    part_columns += ["turn"] * any(question.config.per_turn for question in questions)

    yield [
        "item",
        "task",
        "question",
        "label",
        "basis",
        "votes",
        "note",
        *text_columns,
        *part_columns,
    ]
    tasks = records.get_tasks(study).order_by("item", "pk").values_list(*fields)
    for item, task_id, is_automatic, *cells in tasks.iterator():
        texts = list(map(convert_cell, cells))
        for question in questions:
            key = task_id, question.key
            counts_by_part = votes_by_question.get(key) or {Dispute(*key): Counter()}
            for dispute, counts in sorted(counts_by_part.items()):
                label, basis = find_consensus(question, dispute, counts, rulings)
                if is_automatic and basis in ("unanimous", "one answer"):
                    basis = AUTOMATIC
                votes, note = tuple(sorted(counts.elements())), rulings.notes.get(dispute, "")
                part_cells = [getattr(dispute, name) or None for name in part_columns]
                yield [item, *key, label, basis, votes, note, *texts, *part_cells]


def convert_cell(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value
