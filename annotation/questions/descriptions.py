"""Questions in words, for the files of a release. Texts are in the active language."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from django.utils.translation import gettext

from annotation.config import Choice
from annotation.questions.base import NOT_APPLICABLE, Question


class Description(NamedTuple):
    question: Question
    rules: str  # how it is answered, and when it is asked
    options: list[Choice]


def list_options(question: Question) -> list[Choice]:
    not_applicable = Choice(value=NOT_APPLICABLE, label=gettext("Not applicable"))
    return question.list_displayed_choices() + [not_applicable] * question.needs_na_button


def iterate_rules(question: Question, questions: dict[str, Question]) -> Iterator[str]:
    config = question.config
    yield question.describe_answer()
    if config.per_response:
        yield gettext("It is asked of each reply.")
    if config.per_turn:
        yield gettext("It is asked of each of the assistant’s turns.")
    if not config.required:
        yield gettext("It may be left unanswered.")
    for key, accepted in config.show_if.items():
        options = (option for option in list_options(questions[key]) if option.value in accepted)
        yield gettext("It is asked only if “{question}” was answered: {answers}.").format(
            question=questions[key].config.prompt,
            answers=" / ".join(option.label or option.value for option in options),
        )


def describe_questions(questions: Sequence[Question]) -> list[Description]:
    by_key = {question.key: question for question in questions}
    return [
        Description(question, " ".join(iterate_rules(question, by_key)), list_options(question))
        for question in questions
    ]
