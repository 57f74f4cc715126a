"""Adjudicating the tasks on which annotators disagree (OTTers, section 3.3).

A ruling applies to the votes that it was made on. If they change, its task returns to the queue.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Annotated, Any, NamedTuple

from django.db.models import Count, Exists, OuterRef, QuerySet
from django.db.models.fields.json import KeyTextTransform
from pydantic import Field

from annotation.assignment import content, slots
from annotation.config import MAX_CHOICE_COUNT
from annotation.kinds import get_kind, get_questions
from annotation.models import Adjudication, Answer, Study
from annotation.quality.labels import PartName, list_categories
from annotation.questions.base import NOT_APPLICABLE, Label, Question
from annotation.questions.parts import Address, iterate_parts
from core.actors import Actor, get_account
from core.exceptions import ConflictError, UserError
from core.models import Role
from core.permissions import require_role
from core.tokens import hash_secret
from core.validation import Line, StrictModel, Text

MAX_NOTE_LENGTH = 2_000

RuledLabel = Line | Annotated[list[Line], Field(max_length=MAX_CHOICE_COUNT)]  # a list is a set
type VoteCounts = Counter[str]  # by `encode_label`


class Ruling(StrictModel):
    label: RuledLabel | None = None  # None saves only the note
    note: Text = ""


class Dispute(NamedTuple):
    """A task id, a question key, and the fields of a `PartName`."""

    task: int
    question: str
    side: str = ""
    turn: int = 0

    def get_parameters(self) -> dict[str, Any]:
        """Return the fields that are set, for a URL or the API."""
        return {name: value for name, value in self._asdict().items() if value}


class Rulings(NamedTuple):
    current: dict[Dispute, Adjudication]
    # Made on other votes, and not confirmed by a unanimous vote since.
    outdated: dict[Dispute, Adjudication]
    notes: dict[Dispute, str]


class VoteScan(NamedTuple):
    """What takes a pass over every answer or task to find. It does not depend on rulings."""

    split_votes: set[Dispute]
    erased_task_ids: set[int]
    unanswered_task_count: int


def is_adjudicable(question: Question) -> bool:
    """Return whether a label is chosen from a list, so that annotators can give the same one."""
    return question.measurement in ("scale", "preference", "set") and bool(question.labels)


def list_adjudicable(study: Study) -> list[Question]:
    """Where tasks have bots, no two annotators judge the same text."""
    has_bots = get_kind(study.kind).has_bots
    return [] if has_bots else list(filter(is_adjudicable, get_questions(study)))


def list_single_labels(question: Question) -> list[str]:
    """Return the rulings that are not sets."""
    labels = [] if question.measurement == "set" else question.labels
    return [*labels, *[NOT_APPLICABLE] * question.needs_na_button]


def encode_label(label: Label) -> str:
    """Return a text that is equal for equal labels. A choice's value never starts with "["."""
    return label if isinstance(label, str) else json.dumps(label)


def decode_label(text: str) -> Label:
    return json.loads(text) if text.startswith("[") else text


def count_votes(
    questions: Sequence[Question], rows: Iterable[Sequence[Any]]
) -> dict[Dispute, VoteCounts]:
    """`rows` has the task id and the values of each answer. A part left blank is no vote."""
    vote_counts: dict[Dispute, VoteCounts] = defaultdict(Counter)
    for task_id, values in rows:
        for question in questions:
            for address, label in iterate_parts(question, values.get(question.key)):
                dispute = Dispute(task_id, question.key, *PartName.from_address(address))
                vote_counts[dispute][encode_label(label)] += 1
    return vote_counts


def load_votes(study: Study, task_ids: Iterable[int] | QuerySet[Any]) -> dict[Dispute, VoteCounts]:
    answers = Answer.objects.filter_counted().filter(task__in=task_ids)
    return count_votes(list_adjudicable(study), answers.values_list("task", "values"))


def get_rulings(study: Study) -> Rulings:
    rows = Adjudication.objects.filter(task__study=study)
    vote_counts, rulings = load_votes(study, rows.values("task")), Rulings({}, {}, {})
    for row in rows:
        dispute = Dispute(row.task_id, row.question, row.side, row.turn)
        rulings.notes[dispute] = row.note
        if row.label is None:
            continue
        if row.votes == vote_counts[dispute]:
            rulings.current[dispute] = row
        elif vote_counts[dispute].keys() - {encode_label(row.label)}:
            rulings.outdated[dispute] = row
    return rulings


def get_current_rulings(study: Study) -> dict[Dispute, Adjudication]:
    return get_rulings(study).current


def find_split_votes(study: Study) -> set[Dispute]:
    answers, disputes = study.answers.filter_counted(), set()
    for question in list_adjudicable(study):
        stored = KeyTextTransform(question.key, "values")
        if question.has_parts:
            rows = answers.filter(values__has_key=question.key).values_list("task", stored)
            disputes |= find_split_parts(question, rows.distinct())
        else:
            counts = answers.values_list("task", flat=True).annotate(n=Count(stored, distinct=True))
            disputes |= {Dispute(task_id, question.key) for task_id in counts.filter(n__gt=1)}
    return disputes


def find_split_parts(question: Question, rows: Iterable[tuple[int, str]]) -> set[Dispute]:
    """`rows` has task ids, each with a stored value of `question` as JSON."""

    @lru_cache(maxsize=2**12)
    def list_votes(text: str) -> list[tuple[PartName, str]]:
        parts = iterate_parts(question, json.loads(text))
        return [(PartName.from_address(address), encode_label(label)) for address, label in parts]

    first_labels: dict[tuple[int, PartName], str] = {}
    return {
        Dispute(task_id, question.key, *name)
        for task_id, text in rows
        for name, label in list_votes(text)
        if first_labels.setdefault((task_id, name), label) != label
    }


def scan_votes(study: Study) -> VoteScan:
    has_answer = Exists(Answer.objects.filter_counted().filter(task=OuterRef("pk")))
    return VoteScan(
        find_split_votes(study),
        set(study.tasks.filter_erased().values_list("pk", flat=True)),
        study.tasks.filter(~has_answer).exclude(is_automatic_tie=True).count(),
    )


def count_unlabelled_tasks(rulings: Rulings, scan: VoteScan) -> int:
    """Return the number of tasks that have no answer, or a disagreement without a ruling."""
    unresolved = scan.split_votes.union(rulings.outdated) - rulings.current.keys()
    return scan.unanswered_task_count + len({dispute.task for dispute in unresolved})


def list_disputes(
    study: Study, rulings: Rulings | None = None, scan: VoteScan | None = None
) -> list[Dispute]:
    """Return the parts of tasks with differing votes or with a current or outdated ruling.

    A task whose text was erased cannot be judged, and is omitted. Pass what is already loaded.
    """
    rulings, scan = rulings or get_rulings(study), scan or scan_votes(study)
    disputes = scan.split_votes.union(rulings.current, rulings.outdated)
    return sorted(dispute for dispute in disputes if dispute.task not in scan.erased_task_ids)


def get_votes(study: Study, dispute: Dispute) -> VoteCounts:
    return load_votes(study, [dispute.task])[dispute]


def get_version(study: Study, dispute: Dispute) -> str:
    """Return a digest of the votes and the ruling, which changes when either does."""
    ruling = Adjudication.objects.filter(**dispute._asdict()).values_list("label", "note")
    return hash_secret(repr([sorted(get_votes(study, dispute).items()), *ruling]))


def find_part(study: Study, dispute: Dispute) -> tuple[Question, Address]:
    question = next((row for row in get_questions(study) if row.key == dispute.question), None)
    if not question or not study.tasks.filter(pk=dispute.task).exists():
        raise UserError("The study has no such task and question.")
    if get_kind(study.kind).has_bots:
        raise UserError("Each annotator rates their own conversation, so there is no ruling.")
    if not is_adjudicable(question):
        raise UserError(
            f"The question {question.key!r} is a {question.name}, which takes no ruling."
        )
    responses = content.load_task_content(dispute.task).response_contents
    for address in get_kind(study.kind).get_display(responses).list_addresses(question):
        if PartName.from_address(address) == (dispute.side, dispute.turn):
            return question, address
    side = "a side, as its letter," if question.config.per_response else "no side,"
    turn = "an assistant turn of the task, from 1" if question.config.per_turn else "no turn"
    raise UserError(f"A ruling on {question.key!r} takes {side} and {turn}.")


def clean_label(question: Question, label: str | list[str]) -> Label:
    single_labels = list_single_labels(question)
    if label in single_labels:
        return label
    if question.measurement != "set":
        raise UserError(f"Choose one of: {', '.join(single_labels)}.")
    if isinstance(label, str) or not set(label) <= set(question.labels):
        raise UserError(f"Give a list with any of: {', '.join(question.labels)}.")
    return list_categories(question, label)


def save_ruling(
    study: Study, dispute: Dispute, ruling: Ruling, actor: Actor, expected_version: str = ""
) -> None:
    """Store `ruling`, unless `get_version` no longer returns `expected_version`.

    The annotators' own labels do not change, and agreement is always computed from them.
    """
    require_role(actor, study, Role.EDITOR)
    question, _ = find_part(study, dispute)
    label = None if ruling.label is None else clean_label(question, ruling.label)
    if len(ruling.note) > MAX_NOTE_LENGTH:
        raise UserError(f"A note can have up to {MAX_NOTE_LENGTH:,} characters.")
    with slots.lock_study(study.pk):
        if expected_version and expected_version != get_version(study, dispute):
            raise ConflictError(
                "Not saved: this task's votes or ruling changed after you loaded it. "
                "They are shown as they are now."
            )
        values: dict[str, Any] = {"note": ruling.note}
        if label is not None:
            votes = get_votes(study, dispute)
            values |= {"label": label, "votes": votes, "decided_by": get_account(actor)}
        task_id, key, side, turn = dispute
        Adjudication.objects.update_or_create(
            values, task_id=task_id, question=key, side=side, turn=turn
        )
