"""Editing a study's config, and previewing the result."""

import pytest

from annotation.studies.updates import StudyChanges, update_study
from core.actors import SYSTEM
from core.exceptions import ConflictError
from tests.annotation.studies.reports import get_report
from tests.support import samples
from tests.support.raters import Rater
from tests.support.researchers import FormParser

INSTRUCTIONS_URL = "/studies/trial/wording/"
EXERCISES_URL = "/studies/trial/checks/"
EXERCISE = {"context": ["Hi"], "responses": ["a smooth one", "b"], "right": {"naturalness": "a"}}
HUMOUR_QUESTION = {
    "key": "humour",
    "prompt": "Is it funny?",
    "choices": [{"value": "yes"}, {"value": "no"}],
}


def get_config(admin):
    return admin.call_api("get", "studies/trial/")["config"]


@pytest.mark.parametrize(
    ("url", "field", "newer", "older"),
    [(INSTRUCTIONS_URL, "title", "Newer", "Older"), (EXERCISES_URL, "check_every", 7, 33)],
)
def test_stale_editor_gets_conflict_and_keeps_input(admin, dataset, url, field, newer, older):
    samples.create_sample_study(dataset)
    stale_form = admin.read_form(url)
    admin.submit_form(url, **{field: newer})
    reply = admin.post(url, stale_form | {field: older})
    assert get_config(admin)[field] == newer
    assert "Not saved" in reply.text
    assert f'value="{older}"' in reply.text


def test_stale_api_patch_gets_conflict(admin, dataset):
    samples.create_sample_study(dataset)
    admin.call_api("patch", "studies/trial/", config={"title": "Newer"}, config_version=0)
    admin.call_api("patch", "studies/trial/", 409, config={"title": "Older"}, config_version=0)


def test_visit_without_answer_leaves_questions_editable(admin, dataset):
    visitor = Rater(samples.create_sample_study(dataset, "rating").link)
    admin.call_api("patch", "studies/trial/", config={"questions": [HUMOUR_QUESTION]})
    assert visitor.submit_answer({"humour": "yes"}).status_code == 409
    assert visitor.fetch_task()
    assert visitor.last_reply["config_version"] == 1


def test_renaming_key_updates_exercises(admin, dataset):
    samples.create_sample_study(
        dataset, config={"practice": [EXERCISE], "auto_checks": "naturalness"}
    )
    admin.submit_form(INSTRUCTIONS_URL, **{"questions-0-key": "fluency"})
    config = get_config(admin)
    assert (config["practice"][0]["right"], config["auto_checks"]) == (
        {"fluency": ["a"]},
        "fluency",
    )


def test_preview_applies_pass_mark(admin, dataset):
    samples.create_sample_study(dataset, config={"practice": [EXERCISE], "pass_mark": 100})
    task_id = admin.post("/studies/trial/try/join/").json()["task"]["id"]
    body = {"answer": {"naturalness": "right", "appropriateness": "right"}}
    reply = admin.post(f"/studies/trial/try/{task_id}/answer/", body, "application/json").json()
    assert (reply["state"], reply["task"]) == ("failed_practice", None)


def test_preview_includes_checks(admin, dataset):
    samples.create_sample_study(dataset, config={"checks": [EXERCISE]})
    contexts, task = [], admin.post("/studies/trial/try/join/").json()["task"]
    while task:
        contexts.append(task["context"])
        task = admin.post(f"/studies/trial/try/{task['id']}/skip/").json()["task"]
    assert (len(contexts), contexts.count(["Hi"])) == (7, 1)


def test_first_answer_freezes_questions(study):
    update_study(
        study, StudyChanges(config={"questions": [{"key": "fun", "prompt": "Fun?"}]}), SYSTEM
    )
    Rater(study.link).submit_answer({"fun": "tie"})
    changes = StudyChanges(config={"questions": [{"key": "fun", "prompt": "Dull?"}]})
    with pytest.raises(ConflictError, match="questions"):
        update_study(study, changes, SYSTEM)


def test_report_notes_edit_after_first_answer(admin, study):
    Rater(study.link).submit_answer()
    admin.submit_form(INSTRUCTIONS_URL, instructions="Clearer now.")
    assert "Changed after the first answer: instructions." in get_report(admin)["notes"][0]


@pytest.mark.parametrize(
    ("url", "field"),
    [(INSTRUCTIONS_URL, "questions-0-prompt"), (EXERCISES_URL, "practice-0-context")],
)
def test_page_loaded_before_first_answer_is_rejected(admin, dataset, url, field):
    study = samples.create_sample_study(dataset, config={"practice": [EXERCISE]})
    stale_form = admin.read_form(url)
    Rater(study.link).answer_tasks(limit=2)
    reply = admin.post(url, stale_form | {field: "Typed too late"})
    assert "these cannot change" in reply.text
    assert "Typed too late" in reply.text
    assert field not in admin.read_form(url)


def test_second_save_after_conflict_overwrites_questions(admin, study):
    stale_form = admin.read_form(INSTRUCTIONS_URL)
    admin.submit_form(INSTRUCTIONS_URL, **{"questions-1-DELETE": "on"})
    reply = admin.post(INSTRUCTIONS_URL, stale_form | {"questions-0-key": "fluency"})
    assert "Not saved" in reply.text
    admin.post(INSTRUCTIONS_URL, FormParser(reply.text).values)
    keys = [question["key"] for question in get_config(admin)["questions"]]
    assert keys == ["fluency", "appropriateness"]


def test_stale_page_keeps_check_added_elsewhere(admin, study):
    stale_form = admin.read_form(EXERCISES_URL)
    update_study(study, StudyChanges(config={"checks": [EXERCISE]}), SYSTEM)
    assert admin.post(EXERCISES_URL, stale_form).status_code == 302
    assert len(get_config(admin)["checks"]) == 1


def test_choices_can_be_added_and_cleared(admin, dataset):
    samples.create_sample_study(dataset, "rating", config={"questions": [HUMOUR_QUESTION]})
    changes = {"questions-0-choices-value": ["", "no", "maybe"]}
    admin.submit_form(INSTRUCTIONS_URL, **changes)
    [question] = get_config(admin)["questions"]
    assert [choice["value"] for choice in question["choices"]] == ["no", "maybe"]


def test_checks_can_be_added_and_deleted(admin, dataset):
    samples.create_sample_study(dataset, config={"checks": [EXERCISE]})
    changes = {
        "checks-0-DELETE": "on",
        "checks-1-context": "One\r\nTwo",
        "checks-1-response-0": "First",
        "checks-1-response-1": "Second",
        "checks-1-expected-naturalness": ["b", "tie"],
    }
    admin.submit_form(EXERCISES_URL, **changes)
    [check] = get_config(admin)["checks"]
    assert check["context"] == ["One", "Two"]
    assert check["responses"] == ["First", "Second"]
    assert check["right"] == {"naturalness": ["b", "tie"]}
