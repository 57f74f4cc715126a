"""The interface of a study kind: which responses make a task, and how they are laid out."""

import math
import random
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from django.db.models import QuerySet

from annotation.config import CHAT_SETTINGS, Exercise, QuestionConfig, StudyConfig
from annotation.models import Answer, Lease, Study
from annotation.permutations import get_permutation
from annotation.presets import Preset
from annotation.questionnaire.questions import check_questionnaire
from annotation.questions import get_question_type, get_question_types, parts
from annotation.questions.base import Question, Scope
from annotation.questions.choice import SingleChoice
from core.exceptions import UserError
from dialogues.markup.html import is_long_dialogue
from dialogues.messages import ResponseContent, Role, format_response_text
from dialogues.models import Response, System

KIND_OPTIONS = {"systems", "against", "sequential", "responses_per_task"}


class Candidate(NamedTuple):
    """A response that a task could show."""

    id: int
    text: str


CandidatesBySystem = dict[str, list[Candidate]]


class TaskSpec(NamedTuple):
    """A task to be created."""

    item_id: int
    response_ids: tuple[int, ...] = ()
    compared_systems: tuple[str, ...] = ()
    is_automatic_tie: bool = False
    # For each of the last responses, the position of the identical text that is displayed for it.
    duplicate_of: tuple[int, ...] = ()
    bot_id: int | None = None

    @property
    def displayed_count(self) -> int:
        return len(self.response_ids) - len(self.duplicate_of)


class TaskContent(NamedTuple):
    """The texts of one task, with its responses in their stored order."""

    context: list[str]
    roles: Sequence[Role] | None  # None if the speakers alternate
    system_prompt: str
    target: str
    knowledge: str
    response_contents: Sequence[ResponseContent]

    @property
    def responses(self) -> list[str]:
        """The text of each response. That of a list of messages is a transcript."""
        return list(map(format_response_text, self.response_contents))

    @property
    def is_long(self) -> bool:
        turns = [*self.context, *filter(None, [self.system_prompt])]
        has_long_note = is_long_dialogue([self.knowledge, self.target], [])
        return has_long_note or is_long_dialogue(turns, self.response_contents)


class StudyKind:
    """The defaults suit a kind that asks single-choice questions about one response."""

    presets: dict[str, Preset]  # the first is the default
    question_type: type[Question] = SingleChoice  # the default
    scopes: set[Scope] = {"task", "response"}  # of the question types that it can ask
    default_answers_per_task = 3
    requires_target = False
    # Its systems are bots. A task has one, and its response is each annotator's own conversation.
    has_bots = False
    options = {"systems"}  # those that it takes of `KIND_OPTIONS`
    # One entry for each response of a task: its field in the annotator API, in display order,
    # and the suffix of its export columns, in stored order. Both are empty if the count varies.
    response_fields: tuple[str, ...] = ("response",)
    column_suffixes: tuple[str, ...] = ("",)
    order_columns: tuple[str, ...] = ()  # export columns for the first displayed systems
    # For the methods paragraph.
    task_verb = "judged"
    balancing_method = ""

    @property
    def name(self) -> str:
        return type(self).__module__.rpartition(".")[2]

    @property
    def template(self) -> str:
        return f"annotation/kinds/{self.name}.html"

    @property
    def response_count(self) -> int:
        """The responses of a task, and so the fewest systems that a study needs."""
        return len(self.response_fields)

    @property
    def exercise_response_counts(self) -> range:
        return range(self.response_count, self.response_count + 1)

    @property
    def permutation_count(self) -> int:
        """A random index below this gives a uniform display order to any task."""
        return math.factorial(self.response_count)

    def get_question_types(self) -> dict[str, type[Question]]:
        """Return the types that this kind can ask by name, with its default first."""
        default = {self.question_type.name: self.question_type}
        types = get_question_types().items()
        return (
            default | {name: type_ for name, type_ in types if type_.scope in self.scopes} | default
        )

    def build_question(self, question: QuestionConfig, config: StudyConfig) -> Question:
        if not question.type or question.type == self.question_type.name:
            return self.question_type(question, config)
        return get_question_type(question.type)(question, config)

    def build_questions(self, config: StudyConfig) -> list[Question]:
        return [self.build_question(question, config) for question in config.questions]

    def get_display(
        self, responses: Sequence[ResponseContent], permutation_index: int = 0
    ) -> parts.Display:
        permutation = get_permutation(len(responses), permutation_index)
        return parts.Display(responses, permutation, self.response_fields)

    def apply_changes(self, config: StudyConfig, changes: dict[str, Any]) -> StudyConfig:
        """Return `config` with `changes`, validated for this kind."""
        config = config.with_changes(changes)
        for preset in self.presets.values():
            if replacements := preset.get_text_replacements(config, self.question_type.name):
                config = config.with_changes(replacements)
        self.check_settings(config)
        self.check_questions(config)
        self.check_exercises(config)
        check_questionnaire(config)
        return config

    def check_settings(self, config: StudyConfig) -> None:
        for name in CHAT_SETTINGS:
            if getattr(config, name) != StudyConfig.model_fields[name].default:
                raise UserError(f"{name} applies to a chat study, not to a {self.name} study.")

    def find_system_error(self, system: System) -> str | None:
        """Return why a study cannot have `system`, as a predicate, or None."""
        has_responses = Response.objects.filter_usable().filter(system=system).exists()
        return None if has_responses else "has no responses yet"

    def check_design(self, study: Study) -> None:
        """Raise `UserError` if the config of `study` does not fit its systems."""

    def check_questions(self, config: StudyConfig) -> None:
        if not config.questions:
            raise UserError(f"A {self.name} study needs at least one question.")
        questions = self.build_questions(config)
        for question in questions:
            if error := self.find_scope_error(question):
                raise UserError(f"The question {question.key!r} {error}")
            question.check_config()
        parts.check_conditions(questions)

    def find_scope_error(self, question: Question) -> str | None:
        has_sides = len(self.response_fields) > 1
        if question.scope not in self.scopes:
            types = ", ".join(self.get_question_types())
            return f"has the type {question.name}. A {self.name} study can ask: {types}."
        if question.config.per_response and not (has_sides and question.scope != "pair"):
            return "cannot be asked per_response, which rates each side of a comparison."
        if has_sides and question.scope == "response" and not question.config.per_response:
            return "is about one response, so it needs per_response = true."
        return None

    def check_exercises(self, config: StudyConfig) -> None:
        questions = {question.key: question for question in self.build_questions(config)}
        if config.auto_checks:
            if "auto_checks" not in self.question_type.study_settings:
                raise UserError("Only a comparison can make its own attention checks.")
            if config.auto_checks not in questions:
                raise UserError(
                    f"auto_checks names {config.auto_checks!r}, which is not a question."
                )
            question = questions[config.auto_checks]
            if "auto_checks" not in question.study_settings or question.config.show_if:
                raise UserError(
                    f"auto_checks names {question.key!r}, but needs a comparison with no show_if."
                )
        for name, exercises in (("Practice task", config.practice), ("Check", config.checks)):
            for number, exercise in enumerate(exercises, 1):
                if error := self.find_exercise_error(questions, exercise, name == "Check"):
                    raise UserError(f"{name} {number} {error}")

    def find_exercise_error(
        self, questions: dict[str, Question], exercise: Exercise, is_check: bool
    ) -> str | None:
        if len(exercise.responses) not in (counts := self.exercise_response_counts):
            count = f"{counts[0]} to {counts[-1]}" if len(counts) > 1 else counts[0]
            return f"needs {count} response(s) in a {self.name} study."
        if self.requires_target and not exercise.target:
            return "needs a target."
        if is_check and not exercise.expected_answers:
            return "needs a right answer to one of the questions."
        display = self.get_display(exercise.list_response_contents())
        for key, expected in exercise.expected_answers.items():
            if (question := questions.get(key)) is None:
                return f"has a right answer to {key!r}, which is not a question."
            for address in (
                [] if parts.expects_na(question, expected) else display.list_addresses(question)
            ):
                if error := question.find_expected_error(expected, display.get_subject(address)):
                    return f"needs its answer to {key!r} to be {error}."
        return None

    def prepare_study(self, study: Study) -> None:
        """Runs in the transaction that makes a new study visible."""

    def filter_candidates(self, study: Study, candidates: dict[int, CandidatesBySystem]) -> None:
        """Remove from `candidates`, by item id, what an extension of `study` must not use."""

    def plan_tasks(
        self, study: Study, item_id: int, candidates: CandidatesBySystem
    ) -> Iterator[TaskSpec]:
        for responses in candidates.values():
            yield from (TaskSpec(item_id, (response.id,)) for response in responses)

    def plan_items(
        self,
        study: Study,
        items: Iterable[tuple[int, CandidatesBySystem]],
        is_extension: bool = False,
        required_systems: Collection[str] = (),
    ) -> Iterator[tuple[int, list[TaskSpec]]]:
        """Yield each item's id with its tasks. Override this if they depend on those of other
        items. They must show every one of `required_systems` that no stored task of it shows."""
        for item_id, candidates in items:
            yield item_id, list(self.plan_tasks(study, item_id, candidates))

    def assign_permutations(self, specs: Sequence[TaskSpec], rng: random.Random) -> list[int]:
        """Return the permutation index of each task's first answer slot."""
        return [0] * len(specs)

    def name_responses(self, values: Sequence[Any]) -> dict[str, Any]:
        """Return `values`, one for each response in display order, by annotator API field."""
        return dict(zip(self.response_fields, values, strict=True))

    def get_task_settings(self, study: Study) -> dict[str, Any]:
        """Return the fields that the annotator API adds to each task."""
        return {}

    def get_consent_notices(self, study: Study) -> list[str]:
        """Return the paragraphs that follow any consent text, in the active language."""
        return []

    def add_live_response(self, content: TaskContent, lease: Lease) -> TaskContent:
        """Return `content` with any response that was produced during `lease`."""
        return content

    def check_answerable(self, study: Study, lease: Lease) -> None:
        """Raise `InvalidAnswerError` if the task of `lease` cannot be answered yet."""

    def is_interrupted(self, study: Study, lease: Lease) -> bool:
        """Return whether the task cannot be answered, through no fault of its annotator."""
        return False

    def arrange_responses[T](self, values: Sequence[T], permutation_index: int) -> list[T]:
        """Put `values`, one for each response in stored order, in display order."""
        return [values[index] for index in get_permutation(len(values), permutation_index)]

    def clean_answer(
        self, study: Study, content: TaskContent, permutation_index: int, values: dict[str, Any]
    ) -> dict[str, Any]:
        """Validate the `values` that the browser sent, and return those to store."""
        display = self.get_display(content.response_contents, permutation_index)
        return parts.clean_values(self.build_questions(study.config), display, values)

    def is_exercise_passed(self, study: Study, exercise: Exercise, values: dict[str, Any]) -> bool:
        display = self.get_display(exercise.list_response_contents())
        expected = exercise.expected_answers
        return all(
            parts.is_passed(question, values.get(question.key), expected[question.key], display)
            for question in self.build_questions(study.config)
            if question.key in expected
        )

    def process_answer(self, study: Study, answer: Answer) -> None:
        """Runs in the transaction that stores `answer`."""

    def get_written_text(self, values: dict[str, Any]) -> str | None:
        """Return the text that the annotator wrote in an answer, if any."""
        return None

    def get_written_topics(self, values: dict[str, Any]) -> Sequence[str]:
        return ()

    def get_single_responses(self, study: Study) -> QuerySet[Response] | None:
        """Return the study's responses for a layout of one text a row, or None if none fits."""
        return Response.objects.filter_usable().filter(pk__in=study.tasks.get_response_ids())
