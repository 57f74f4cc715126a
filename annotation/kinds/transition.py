"""Write the turn that leads from topic A to topic B (OTTers, section 3.1)."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Max, QuerySet
from django.utils.translation import gettext

from annotation.config import StudyConfig
from annotation.kinds.base import CandidatesBySystem, StudyKind, TaskContent, TaskSpec
from annotation.models import Answer, Study
from annotation.presets.transition import PRESETS
from annotation.questions.text import MAX_TEXT_LENGTH, is_storable_text
from core.exceptions import ConflictError, InvalidAnswerError, UserError
from dialogues.models import Response, System

MAX_TOPIC_COUNT = 30
MAX_TOPIC_LENGTH = 200


def fold_text(text: str) -> str:
    """Return `text` without case, spacing or punctuation."""
    return "".join(filter(str.isalnum, text.casefold()))


def find_text_error(text: Any, content: TaskContent) -> str | None:
    if not is_storable_text(text) or not fold_text(text):
        return gettext("Please write a sentence or two that leads to topic B.")
    if len(text) > MAX_TEXT_LENGTH:
        message = gettext("That is rather long. Please keep it under {count} characters.")
        return message.format(count=MAX_TEXT_LENGTH)
    if content.context and fold_text(text) == fold_text(content.context[-1]):
        return gettext("That is topic A again. How would you move on from it towards topic B?")
    if fold_text(text) == fold_text(content.target):
        return gettext("That is topic B itself. Add a few words that lead there from topic A.")
    return None


def find_topics_error(topics: Any) -> str | None:
    if not isinstance(topics, list) or not all(map(is_storable_text, topics)):
        return gettext("Please list the topics as words or short phrases.")
    if len(topics) > MAX_TOPIC_COUNT or any(len(topic) > MAX_TOPIC_LENGTH for topic in topics):
        message = gettext("Please list at most {count} topics, of a few words each.")
        return message.format(count=MAX_TOPIC_COUNT)
    return None


class Transition(StudyKind):
    presets = PRESETS
    requires_target = True
    options = set()
    response_fields = column_suffixes = ()

    def check_questions(self, config: StudyConfig) -> None:
        if config.questions:
            raise UserError("A transition study asks for a text and takes no questions.")

    def prepare_study(self, study: Study) -> None:
        """Create the system, named after the study, that the written texts will belong to."""
        _, is_new = System.objects.get_or_create(
            dataset=study.dataset,
            name=study.name,
            defaults={"source": System.Source.STUDY, "provenance": {"study": study.name}},
        )
        if not is_new:
            raise ConflictError(
                f"This study's texts would become the system {study.name!r}, which already exists. "
                "Give the study another name."
            )

    def plan_tasks(
        self, study: Study, item_id: int, candidates: CandidatesBySystem
    ) -> Iterator[TaskSpec]:
        yield TaskSpec(item_id)

    def clean_answer(
        self, study: Study, content: TaskContent, permutation_index: int, values: dict[str, Any]
    ) -> dict[str, Any]:
        text, topics = values.get("text", ""), values.get("topics", [])
        errors = {"text": find_text_error(text, content), "topics": find_topics_error(topics)}
        if any(errors.values()):
            raise InvalidAnswerError({field: error for field, error in errors.items() if error})
        return {"text": text.strip(), "topics": [*filter(None, map(str.strip, topics))]}

    def process_answer(self, study: Study, answer: Answer) -> None:
        assert answer.task
        system = System.objects.get(dataset=study.dataset_id, name=study.name)
        item_responses = system.responses.filter(item=answer.task.item_id)
        Response.objects.create(
            system=system,
            item_id=answer.task.item_id,
            ordinal=item_responses.aggregate(last=Max("ordinal", default=-1))["last"] + 1,
            text=answer.values["text"],
            author_id=answer.participant.annotator_id,
            answer=answer,
        )

    def get_written_text(self, values: dict[str, Any]) -> str:
        return values["text"]

    def get_written_topics(self, values: dict[str, Any]) -> list[str]:
        return values["topics"]

    def get_single_responses(self, study: Study) -> QuerySet[Response]:
        return Response.objects.filter_usable().filter(
            answer__study=study, system__dataset=study.dataset_id
        )


KIND = Transition()
