"""Reads a file of a judge's votes, and matches its rows with a study's tasks."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from annotation.kinds import get_kind
from annotation.models import Study
from annotation.questions.base import Question
from annotation.questions.parts import Address
from core.exceptions import UserError
from core.names import format_names
from dialogues.files import FileError, InputFile
from dialogues.messages import format_response_text
from dialogues.tables.base import Table
from dialogues.tables.ids import fold_fullwidth_digits
from dialogues.tables.reader import read_table
from inference.judges.questions import require_judged_questions
from inference.judges.targets import JudgedTask, VoteTarget, load_tasks
from inference.judges.votes import MISSING_VOTE_LABELS, UNPARSED, Vote
from reports.judges.schemas import VoteImportOptions
from reports.judges.vote_labels import LabelParser, Sides
from reports.scales import normalize_label, parse_number

HEADINGS_BY_FIELD = {
    "item": ["item", "item_id", "id"],
    "system_a": ["system_a", "model_a"],
    "system_b": ["system_b", "model_b"],
    "system": ["system", "model"],
    "rationale": ["rationale", "reason", "reasoning", "explanation"],
    **{name: [name] for name in ("task", "question", "turn", "shown_left", "failure", "annotator")},
    **{name: [name] for name in ("response", "response_a", "response_b")},
}
LABEL_HEADINGS = ["label", "vote", "winner"]
ID_FIELDS = ("item", "task", "turn")
MAX_QUOTED_LENGTH = 40

type Row = dict[str, str]


class SkippedRowError(Exception):
    """The row is about something that the study does not have. The message is the reason."""


class VoteReader:
    def __init__(self, study: Study, file: InputFile, options: VoteImportOptions) -> None:
        self.options, self.suffixes = options, get_kind(study.kind).column_suffixes
        questions = require_judged_questions(study)
        self.questions = {normalize_label(question.key): question for question in questions}
        headings = [name for names in HEADINGS_BY_FIELD.values() for name in names]
        self.table = table = read_table(
            file, [*headings, *LABEL_HEADINGS, options.label, *self.questions], options
        )
        self.columns = read_columns(table)
        is_export = "failure" in self.columns
        self.parsers = {
            question.key: LabelParser(question, options.choices, allows_names=not is_export)
            for question in questions
        }
        self.tasks_by_key: dict[str, list[JudgedTask]] = defaultdict(list)
        for task in load_tasks(study):
            key = task.item_key if "item" in self.columns else str(task.id)
            self.tasks_by_key[normalize_label(key)].append(task)
        self.skipped_counts: Counter[str] = Counter()
        self.unparsed_counts: Counter[str] = Counter()

    @property
    def has_annotator_rows(self) -> bool:
        """Whether the file is an export of answers, which repeats a vote for each annotator."""
        return len(set(self.columns.get("annotator", [])) - {""}) > 1

    def iterate_cells(self) -> Iterator[tuple[int, str, str]]:
        """Yield the row index, the question's name and the cell of each vote."""
        table, options = self.table, self.options
        index = table.require_column(options.label) if options.label else None
        index = table.find_column(*LABEL_HEADINGS) if index is None else index
        if index is None:
            indexes = {name: table.find_column(name) for name in self.questions}
            if all(index is None for index in indexes.values()):
                cause = table.describe_missing_column(LABEL_HEADINGS[0])
                raise FileError(table.name, f"{cause} Name the column of votes with --label.")
            for name, index in indexes.items():
                cells = [] if index is None else table.get_column(index)
                yield from ((row, name, cell) for row, cell in enumerate(cells))
            return
        names = self.columns.get("question") or [self.get_only_question()] * len(table.rows)
        for row, (name, cell) in enumerate(zip(names, table.get_column(index), strict=True)):
            if not options.question or normalize_label(name) == normalize_label(options.question):
                yield row, name, cell

    def get_only_question(self) -> str:
        for name in (self.options.question, self.options.label):
            if name and (self.options.question or normalize_label(name) in self.questions):
                return name
        if len(self.questions) > 1:
            raise FileError(
                self.table.name,
                "it does not say which question the votes answer. Add a column 'question', or "
                f"give --question: {format_names(row.key for row in self.questions.values())}.",
            )
        return next(iter(self.questions))

    def read_votes(self) -> list[Vote]:
        """Raise `UserError` if no vote is usable, or if two rows conflict."""
        votes: dict[Any, tuple[int, Vote]] = {}
        for index, name, cell in self.iterate_cells():
            try:
                row = {field: cells[index] for field, cells in self.columns.items()}
                vote = self.read_vote(row, name, cell)
            except SkippedRowError as error:
                self.skipped_counts[str(error)] += 1
                continue
            except ValueError as error:
                raise self.table.make_error(index, str(error)) from None
            earlier_index, earlier = votes.setdefault(vote.target.key, (index, vote))
            if earlier.label and vote.label and earlier.label != vote.label:
                raise self.table.make_error(
                    index,
                    f"it has another vote than row {self.table.row_numbers[earlier_index]} for the "
                    "same task, question and order. A file holds one judge; if it saw both orders, "
                    "name the system shown first in a column 'shown_left'.",
                )
            if not earlier.label:
                votes[vote.target.key] = index, vote
        if not any(vote.label for _, vote in votes.values()):
            labels = (f"{key}: {row.describe_labels()}" for key, row in self.parsers.items())
            expected = [f"The labels are, for {'. For '.join(labels)}."] * bool(votes)
            notes = " ".join([*self.list_notes(), *expected])
            raise UserError(f"{self.table.name} has no usable vote. {notes}".strip())
        return [vote for _, vote in votes.values()]

    def read_vote(self, row: Row, question_name: str, cell: str) -> Vote:
        if not (question := self.questions.get(normalize_label(question_name))):
            name = question_name[:MAX_QUOTED_LENGTH]
            raise SkippedRowError(f"a judge answers no question {name!r} in this study")
        task = self.find_task(row)
        is_swapped = "system_a" in row and find_position(task, row["system_a"]) == 1
        shown_left = row.get("shown_left") if len(task.systems) > 1 else None
        order = require_position(task, "shown_left", row) if shown_left else int(is_swapped)
        target = VoteTarget(task, question, read_address(task, question, row), order)
        label = self.parsers[question.key].parse_cell(cell, Sides(task.systems, is_swapped, order))
        failure = ""
        if not cell:
            failure = row["failure"] if row.get("failure") in MISSING_VOTE_LABELS else "empty"
        elif not label:
            failure = UNPARSED
            self.unparsed_counts[cell[:MAX_QUOTED_LENGTH]] += 1
        return Vote(target, label if cell and label else "", failure, row.get("rationale", ""))

    def find_task(self, row: Row) -> JudgedTask:
        key = row["item"] if "item" in row else row["task"]
        if not (tasks := self.tasks_by_key.get(normalize_label(key))):
            raise SkippedRowError(f"the study has no such {'item' if 'item' in row else 'task'}")
        tasks = [task for task in tasks if task.item_key == key] or tasks
        names = [row[field] for suffix in self.suffixes if (field := f"system{suffix}") in row]
        if len(names) == len(self.suffixes):
            keys = sorted(map(normalize_label, names))
            tasks = [task for task in tasks if sorted(map(normalize_label, task.systems)) == keys]
        if not tasks:
            raise SkippedRowError("the study has no task for those systems on that item")
        texts = {normalize_label(row.get(f"response{suffix}", "")) for suffix in self.suffixes}
        if texts := texts - {""}:
            tasks = [task for task in tasks if texts <= get_text_keys(task)]
        if not tasks:
            raise SkippedRowError("the response's text is not the one in the study")
        if len(tasks) > 1:
            tasks = [task for task in tasks if str(task.id) == normalize_label(row.get("task", ""))]
        if len(tasks) != 1:
            columns = " and ".join(repr(f"system{suffix}") for suffix in self.suffixes)
            advice = "'task' or 'response'" if len(names) == len(self.suffixes) else columns
            raise ValueError(f"several tasks have the item {key!r}. Tell them apart by {advice}.")
        if tasks[0].is_automatic_tie:
            raise SkippedRowError("the two texts are identical, which is always a tie")
        return tasks[0]

    def list_notes(self) -> list[str]:
        notes = [
            f"Left out, because {reason}: {count:,}."
            for reason, count in self.skipped_counts.most_common(5)
        ]
        if counts := self.unparsed_counts.most_common():
            values = format_names(f"{cell!r} ({count:,})" for cell, count in counts)
            notes.append(f"Values that are no label, and count as missing: {values}.")
        return notes


def read_columns(table: Table) -> dict[str, list[str]]:
    """Return the cells of each field that `table` has."""
    columns = {
        field: table.get_column(index)
        for field, headings in HEADINGS_BY_FIELD.items()
        if (index := table.find_column(*headings)) is not None
    }
    if not columns.keys() & {"item", "task"}:
        raise FileError(table.name, table.describe_missing_column("item"))
    if len(columns.keys() & {"system_a", "system_b"}) == 1:
        raise FileError(table.name, "a comparison needs both 'system_a' and 'system_b'.")
    ids = {field: fold_fullwidth_digits(columns[field]) for field in ID_FIELDS if field in columns}
    return columns | ids


def get_text_keys(task: JudgedTask) -> set[str]:
    return {normalize_label(format_response_text(response)) for response in task.responses}


def find_position(task: JudgedTask, system: str) -> int | None:
    """Two systems' names may differ only in case, so the exact spelling is tried first."""
    for get_key in (str, normalize_label):
        if get_key(system) in (keys := list(map(get_key, task.systems))):
            return keys.index(get_key(system))
    return None


def require_position(task: JudgedTask, field: str, row: Row) -> int:
    if (position := find_position(task, row.get(field, ""))) is None:
        raise ValueError(f"{field!r} must name one of the systems {format_names(task.systems)}.")
    return position


def read_address(task: JudgedTask, question: Question, row: Row) -> Address:
    position = require_position(task, "system", row) if question.config.per_response else None
    if not question.config.per_turn:
        return Address(position)
    turn_count, number = task.get_display().count_turns(position), parse_number(row.get("turn", ""))
    if number is None or number not in range(1, turn_count + 1):
        raise ValueError(f"{question.key!r} needs a 'turn' from 1 to {turn_count}.")
    return Address(position, int(number) - 1)
