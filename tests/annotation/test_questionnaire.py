"""The questionnaire: when it is asked, what is published of it, and its deletion."""

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from annotation.models import Lease, QuestionnaireAnswer
from annotation.questionnaire.totals import compute_totals
from core.exceptions import UserError
from tests.crowd.helpers import age_submissions, publish_link, run_action, start_assignment
from tests.support import samples
from tests.support.raters import Rater

pytestmark = pytest.mark.django_db


def make_choices(*values):
    return [{"value": value, "label": value.title()} for value in values]


QUESTIONNAIRE = [
    {
        "key": "native",
        "prompt": "Is English yours?",
        "choices": make_choices("yes", "no", "partly"),
    },
    {"key": "tongue", "prompt": "Which is?", "type": "text", "show_if": {"native": "no"}},
    {"key": "age", "prompt": "Your age?", "type": "slider", "min": 18, "required": False},
    {
        "key": "tools",
        "prompt": "What do you use?",
        "type": "multi_choice",
        "choices": make_choices("chatbots", "translators"),
        "allow_na": True,
    },
]
ANSWER = {"native": "yes", "tools": []}


@pytest.fixture
def study(dataset):
    return samples.create_sample_study(dataset, per_item=6, config={"questionnaire": QUESTIONNAIRE})


def send_questionnaire(rater, **values):
    return rater.post("tasks/questionnaire", answer=ANSWER | values)


def take_part(study, **values):
    rater = Rater(study.link)
    send_questionnaire(rater, **values)
    rater.answer_tasks(limit=1)
    return rater


def list_descriptions(study):
    return [totals.description for totals in compute_totals(study).questions]


def test_no_lease_is_taken_before_valid_answer(study):
    rater = Rater(study.link)
    assert (rater.last_reply["state"], rater.task, rater.fetch_task()) == (
        "questionnaire",
        None,
        None,
    )
    assert send_questionnaire(rater, native="no", age=3).json().keys() == {"tongue", "age"}
    assert rater.post("tasks/questionnaire", answer=ANSWER, config_version=7).status_code == 409
    assert not Lease.objects.exists()
    assert send_questionnaire(rater, tongue="Not asked").json()["task"]
    assert send_questionnaire(rater, native="partly").status_code == 200
    assert QuestionnaireAnswer.objects.get().values == ANSWER


def test_second_device_is_not_asked(study):
    link = samples.invite_annotator(study, "Ada").link
    send_questionnaire(Rater(link))
    assert Rater(link).task


def test_nobody_is_asked_without_work(dataset):
    study = samples.create_sample_study(
        dataset, per_item=1, config={"questionnaire": QUESTIONNAIRE}
    )
    take_part(study).answer_tasks()
    assert Rater(study.link).last_reply["state"] == "open"


def test_crowd_worker_is_asked_once_and_gets_no_early_code(study):
    batch = publish_link(study)
    first = start_assignment(batch, "7")
    assert first.last_reply["state"] == "questionnaire"
    assert "completion" not in first.last_reply
    assert study.participants.get().finished_at is None
    send_questionnaire(first)
    age_submissions(batch)
    second = start_assignment(batch, "7")
    second.answer_tasks()
    run_action(study, "codes", codes=second.last_reply["completion"]["code"])
    assert compute_totals(study).respondent_count == 1
    second.post("tasks/withdraw")
    assert not QuestionnaireAnswer.objects.exists()


def test_study_without_one_runs_no_query_for_it(dataset, admin):
    study = samples.create_sample_study(dataset)
    with CaptureQueriesContext(connection) as queries:
        rater = Rater(study.link)
        rater.answer_tasks(limit=1)
        assert send_questionnaire(rater).status_code == 200
    assert queries and not any("questionnaireanswer" in query["sql"] for query in queries)
    assert "questions about you" not in Client().get(study.link).text


def test_first_answer_freezes_it(study, admin):
    rater = Rater(study.link)
    admin.call_api("patch", "studies/trial/", config={"questionnaire": QUESTIONNAIRE[::3]})
    send_questionnaire(rater)
    error = admin.call_api("patch", "studies/trial/", 409, config={"questionnaire": []})
    assert "questionnaire has answers" in error["detail"]
    admin.call_api("patch", "studies/trial/", config={"title": "Another title"})


@pytest.mark.one_database
def test_invalid_question_is_refused(dataset, subtests):
    cases = {
        "has the type spans": {"type": "spans"},
        "remove per_turn": {"type": "text", "per_turn": True},
        "at least two choices": {},
        "not an earlier question": {"type": "text", "show_if": {"naturalness": "left"}},
    }
    for message, fields in cases.items():
        config = {"questionnaire": [{"key": "age", "prompt": "Age?"} | fields]}
        with subtests.test(message), pytest.raises(UserError, match=message):
            samples.create_sample_study(dataset, config=config)
    assert not dataset.studies.exists()


@pytest.mark.parametrize("action", ["withdraw", "erase"])
def test_deletion_on_request_removes_answer(study, admin, action):
    rater, other_rater = take_part(study), take_part(study)
    if action == "withdraw":
        rater.post("tasks/withdraw")
    else:
        admin.call_api("post", f"studies/trial/annotators/{rater.pseudonym}/erase/")
    send_questionnaire(rater)
    [row] = admin.call_api("get", "studies/trial/questionnaire/")["results"]
    assert (row["pseudonym"], row["answer"]) == (other_rater.pseudonym, ANSWER)
    assert QuestionnaireAnswer.objects.count() == 1


def test_only_totals_are_published(study, admin):
    take_part(study, age=20)
    take_part(study, age=30, tools=["chatbots"])
    send_questionnaire(Rater(study.link), age=99)  # gives no answer to a task
    admin.exclude_annotator("trial", take_part(study, age=99))
    assert list_descriptions(study)[0] == "withheld, with fewer than 3 answers"

    take_part(study, native="no", tongue="Faroese", age=40, tools=["chatbots", "translators"])
    take_part(study, tools="na")
    assert list_descriptions(study) == [
        "Yes: 3; choices that one person made: 1 (n = 4)",
        "free text, which is not published",
        "mean 30, SD 10 (n = 3)",
        "Chatbots: 2; choices that one person made: 2 (n = 3)",
    ]
    release = admin.export_archive("trial")
    overview = admin.read_page("/studies/trial/")
    for text in (release["datasheet.md"], release["methods.md"], overview):
        assert "Yes: 3;" in text and "30, SD 10" in text
    export = admin.read_page("/api/v1/studies/trial/export/?rows=all")
    assert not any("Faroese" in text for text in [*release.values(), overview, export])
    assert "Faroese" in admin.read_page("/studies/trial/questionnaire/")
    assert "published only as totals" in release["instructions.md"]


def test_only_default_consent_is_extended(study, admin):
    assert "published only as totals" in Client().get(study.link).text
    admin.call_api("patch", "studies/trial/", config={"consent": "Approved wording."})
    assert "published only as totals" not in Client().get(study.link).text


def test_preview_imitates_it(study, admin):
    def post_step(action, **body):
        return admin.post(f"/studies/trial/try/{action}/", body, "application/json").json()

    assert post_step("join")["state"] == "questionnaire"
    assert post_step("questionnaire", answer={}).keys() == {"native", "tools"}
    assert post_step("questionnaire", answer=ANSWER)["task"]["id"] == "0"
    assert not QuestionnaireAnswer.objects.exists()
