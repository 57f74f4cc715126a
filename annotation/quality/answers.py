"""Searching a study's answers, and describing them for its researchers."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast
from pydantic import Field
from pydantic_core import from_json

from annotation.assignment import content
from annotation.kinds import get_kind, get_questions
from annotation.kinds.base import TaskContent
from annotation.models import Answer, Participant, Study, TaskResponse
from annotation.quality import labels
from annotation.quality.labels import ReadableLabel
from annotation.questions.base import NOT_APPLICABLE, Label, Question
from annotation.questions.parts import iterate_parts
from core.actors import Actor
from core.exceptions import UserError
from core.models import Role
from core.names import format_names
from core.permissions import get_role, require_role
from core.validation import Line, StrictModel

REHEARSAL = Participant.ConfirmationStatus.REHEARSAL
CACHED_ANSWER_COUNT = 2**12


class AnswerQuery(StrictModel):
    """An answer must meet every condition that is set."""

    search: Line = Field(default="", description="A part of a written text, in any case.")
    label: Line = Field(default="", description="KEY=VALUE: a choice or category of a question.")
    system: Line = Field(default="", description="A system whose response was shown.")
    preferred: Line = Field(default="", description="A system that won a preference or ranking.")
    annotator: Line = Field(default="", description="A pseudonym.")
    item: Line = Field(default="", description="An item's id.")
    rows: Literal["counted", "all"] = Field(default="counted", description="As in an export.")

    @property
    def needs_scan(self) -> bool:
        """Whether each answer's values or responses have to be read."""
        return bool(self.search or self.label or self.system or self.preferred)


@dataclass
class AnswerDetails:
    answer: Answer
    task: TaskContent
    labels: list[ReadableLabel]
    shown_order: list[str]  # the responses' letters. A rationale may refer to "the first reply"
    systems: Sequence[str] = ()  # in stored order. Those with identical texts share an entry

    @property
    def responses(self) -> list[tuple[str, Any, str]]:
        """The letter, the content and the system, if known, of each response."""
        contents = self.task.response_contents
        return list(zip(labels.SIDES, contents, self.systems or [""] * len(contents), strict=False))


def fold_text(text: str) -> str:
    """Fold case, width, composition and spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def list_label_filters(study: Study) -> list[str]:
    """Return the values of `AnswerQuery.label`."""
    return [
        f"{question.key}={label}"
        for question in get_questions(study)
        for label in [*question.labels, *[NOT_APPLICABLE] * question.needs_na_button]
    ]


def is_comparison(question: Question) -> bool:
    return question.measurement in ("preference", "rank")


def check_query(study: Study, query: AnswerQuery) -> None:
    has_comparison = any(map(is_comparison, get_questions(study)))
    for name, allowed in (
        ("label", list_label_filters(study)),
        ("system", study.systems),
        ("preferred", study.systems if has_comparison else []),
    ):
        if (value := getattr(query, name)) and value not in allowed:
            choices = format_names(allowed) or "nothing, in this study"
            raise UserError(f"{name} cannot be {value[:60]!r}. It takes: {choices}.")


def find_winner(question: Question, label: Label) -> int | None:
    """Return the position of the one response that `label` puts above every other."""
    if question.measurement != "rank":
        return question.get_preferred_position(label)
    for position, rank in enumerate(label):
        others = label[:position] + label[position + 1 :]
        if all(question.compare_labels(str(rank), str(other)) == "a" for other in others):
            return position
    return None


class ValueFilter:
    """The conditions on an answer's values. They are tested here and not in SQL, where case
    folding and the escapes in JSON texts differ between the databases."""

    def __init__(self, study: Study, query: AnswerQuery) -> None:
        self.kind, self.questions = get_kind(study.kind), get_questions(study)
        self.search = fold_text(query.search)
        self.key, _, self.label = query.label.partition("=")

    def iterate_labels(self, values: dict[str, Any]) -> Iterator[tuple[Question, Label]]:
        for question in self.questions:
            for _, label in iterate_parts(question, values.get(question.key)):
                yield question, label

    def has_text(self, values: dict[str, Any]) -> bool:
        texts = [self.kind.get_written_text(values) or "", *self.kind.get_written_topics(values)]
        texts += [
            label
            for question, label in self.iterate_labels(values)
            if question.measurement == "text" and not question.is_missing(label)
        ]
        return any(self.search in fold_text(text) for text in texts)

    def has_label(self, values: dict[str, Any]) -> bool:
        return any(
            self.label
            in (labels.list_categories(question, label) if isinstance(label, list) else [label])
            for question, label in self.iterate_labels(values)
            if question.key == self.key
        )

    def has_winner(self, values: dict[str, Any], position: int) -> bool:
        return any(
            find_winner(question, label) == position
            for question, label in self.iterate_labels(values)
            if is_comparison(question) and not question.is_missing(label)
        )

    def matches_values(self, values_json: str, winner_position: int | None) -> bool:
        values = from_json(values_json)
        return (
            (not self.search or self.has_text(values))
            and (not self.key or self.has_label(values))
            and (winner_position is None or self.has_winner(values, winner_position))
        )


def search_answers(study: Study, query: AnswerQuery, actor: Actor) -> list[int] | QuerySet[Any]:
    """Return the ids of the matching answers, newest first. A viewer can export all of them.

    Unless `query.needs_scan`, the result is lazy, so that a page loads only its own ids.
    """
    require_role(actor, study, Role.VIEWER)
    check_query(study, query)
    answers = study.answers.filter_exportable().exclude(participant__confirmation_status=REHEARSAL)
    answers = answers.filter_counted() if query.rows == "counted" else answers
    if query.annotator:
        answers = answers.filter(participant__annotator__pseudonym=query.annotator)
    if query.item:
        answers = answers.filter(task__item__key=query.item)
    for system in filter(None, [query.system, query.preferred]):
        task_ids = get_system_responses(study, system).values("task")
        answers = answers.filter(Q(task__in=task_ids) | Q(task__bot__name=system))
    answers = answers.order_by("-pk")
    if not query.needs_scan:
        return answers.values_list("pk", flat=True)
    if not (query.search or query.label or query.preferred):
        return list(answers.values_list("pk", flat=True))
    responses = get_system_responses(study, query.preferred)
    positions = {
        task_id: position if original is None else original
        for task_id, position, original in responses.values_list("task", "position", "duplicate_of")
    }
    is_match = lru_cache(CACHED_ANSWER_COUNT)(ValueFilter(study, query).matches_values)
    rows = answers.values_list("pk", "task", Cast("values", TextField()))
    return [pk for pk, task_id, text in rows.iterator() if is_match(text, positions.get(task_id))]


def get_system_responses(study: Study, system: str) -> QuerySet[TaskResponse]:
    return TaskResponse.objects.filter(task__study=study, response__system__name=system)


def describe_answer(study: Study, answer: Answer, task: TaskContent) -> AnswerDetails:
    task = get_kind(study.kind).add_live_response(task, answer.lease)
    # The questions may have changed since a rehearsal.
    is_current = answer.participant.confirmation_status != REHEARSAL
    if is_current and (questions := get_questions(study)):
        parts = labels.iterate_labels(questions, answer.values, task.response_contents)
    else:
        parts = labels.iterate_raw_values(answer.values)
    letters = labels.SIDES[: len(task.response_contents)]
    shown_order = get_kind(study.kind).arrange_responses(letters, answer.lease.permutation_index)
    return AnswerDetails(answer, task, list(parts), shown_order)


def load_answers(study: Study, answer_ids: Sequence[int], actor: Actor) -> list[AnswerDetails]:
    """Return the details of answers that `search_answers` found. A viewer gets only the texts that
    an export has."""
    is_editor = get_role(actor, study) >= Role.EDITOR
    get_content = content.get_reviewed_content if is_editor else content.get_visible_content
    answers = study.answers.filter(pk__in=answer_ids).order_by("-pk")
    systems: dict[int, dict[int, str]] = {}
    responses = TaskResponse.objects.filter(task__in=answers.values("task")).order_by("position")
    fields = ("task", "position", "duplicate_of", "response__system__name")
    for task_id, position, original, name in responses.values_list(*fields):
        names = systems.setdefault(task_id, {})
        names |= {position: name} if original is None else {original: f"{names[original]}, {name}"}
    rows = []
    for answer in answers.select_related(
        "lease", "participant__annotator", "task__item", "task__bot"
    ):
        assert answer.task_id and answer.task
        if bot := answer.task.bot:
            systems[answer.task_id] = {0: bot.name}
        rows.append(describe_answer(study, answer, get_content(study, answer.task_id)))
        rows[-1].systems = list(systems.get(answer.task_id, {}).values())
    return rows
