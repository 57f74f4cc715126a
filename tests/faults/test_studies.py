"""A mutated answer or config works or gets a clear error, in every study kind and question type."""

from functools import partial
from random import Random

import pytest
from django.test import Client

from annotation.kinds import get_kind, get_kinds
from annotation.questionnaire.questions import get_questionnaire_types
from annotation.questions import get_question_types
from annotation.studies.creation import StudyOptions
from core.exceptions import UserError
from core.validation import validate_model
from reports.sources.study.report import build_study_report
from tests.faults import studies
from tests.faults.mutations import check_mutations, mutate_value
from tests.support.judgements import export_bytes, render_report
from tests.support.raters import Rater

EXPECTED_BY_TYPE = {
    "choice": "yes",
    "multi_choice": ["rude"],
    "slider": ["0", "1"],
    "spans": ["odd: curt"],
    "preference": "a",
    "ranking": ["1", "2", "3"],
    "best_worst": ["1", "2", "3"],
}
for_each_kind = pytest.mark.parametrize("kind", get_kinds())


def require_success(response):
    """Raise `UserError` for a refusal, as the use case did."""
    if response.status_code == 400:
        raise UserError(*response.json().values())
    assert response.status_code == 200


def mutate_object(value, rng):
    while not isinstance(mutation := mutate_value(value, rng), dict):
        pass
    return mutation


def test_every_question_type_is_asked():
    questions = [question for kind in get_kinds() for question in studies.list_questions(kind)]
    assert {question["type"] for question in questions} == {*get_question_types()}
    assert {question["type"] for question in studies.QUESTIONNAIRE} == {*get_questionnaire_types()}


@for_each_kind
def test_mutated_answer_is_stored_or_refused(db, kind):
    study = studies.create_study(studies.create_dialogues(2), kind)
    rater = studies.StudyRater(study, Random(0))
    answer, task = rater.prepare_answer(), rater.task

    def submit_answer(answer):
        require_success(rater.post(f"tasks/{task['id']}/answer", answer=answer))
        assert export_bytes(study, "csv").count(rater.pseudonym.encode())

    check_mutations(submit_answer, answer, partial(mutate_value, answer), 50)


def test_mutated_questionnaire_is_stored_or_refused(db):
    rater = Rater(studies.create_study(studies.create_dialogues(1), "rating").link)
    answer, _ = studies.draw_values(studies.QUESTIONNAIRE, Random(0))
    check_mutations(
        lambda answer: require_success(rater.post("tasks/questionnaire", answer=answer)),
        answer,
        partial(mutate_value, answer),
        50,
    )


def build_full_config(kind_name):
    """Add a practice task and an attention check where the kind takes them."""
    kind, config = get_kind(kind_name), studies.build_config(kind_name)
    config |= {"title": "Title", "language": "en", "text_format": "markdown"}
    if kind.has_bots:
        return config
    messages = [{"role": "assistant", "content": "A curt reply that goes on for a while"}]
    exercise = {"context": ["Hello"], "roles": ["user"], "target": "Cats"}
    exercise["responses"] = [messages] * kind.response_count
    keys = [question["key"] for question in config["questions"]]
    exercise["right"] = {key: EXPECTED_BY_TYPE[key] for key in keys if key in EXPECTED_BY_TYPE}
    return config | {"practice": [exercise], "checks": [exercise] * bool(keys), "pass_mark": 50}


@for_each_kind
def test_mutated_config_is_served_or_refused(db, kind):
    dataset, config = studies.create_dialogues(2), build_full_config(kind)

    def serve_study(config):
        validate_model(StudyOptions, {"name": kind, "config": config})
        study = studies.create_study(dataset, kind, config=config)
        assert Client().get(study.link).status_code == 200
        assert Rater(study.link).last_reply["state"] in ("open", "questionnaire")
        render_report(build_study_report(study), "json")

    check_mutations(serve_study, config, partial(mutate_object, config), 30)
