"""Flags: sending one, the researcher's list, and their deletion."""

import pytest

from annotation.models import Flag
from core.models import Grant, Role
from tests.support import samples
from tests.support.raters import Rater
from tests.support.researchers import Researcher

pytestmark = pytest.mark.django_db
CHECK = {"context": ["Check"], "responses": ["smooth", "curt"], "right": {"naturalness": "a"}}


def flag_task(rater, comment="Reply 2 is cut off.", task=None):
    return rater.post(f"tasks/{(task or rater.task)['id']}/flag", comment=comment)


def list_flags(researcher):
    return researcher.call_api("get", "studies/trial/flags/")["results"]


@pytest.fixture
def study(dataset):
    return samples.create_sample_study(dataset, per_item=1)


def test_flag_skips_task_and_is_idempotent(study, admin):
    rater = Rater(study.link)
    flagged_task = rater.task
    flag_task(rater)
    next_task = rater.task
    assert flag_task(rater, "Another comment", flagged_task).json()["task"] == next_task
    assert flagged_task["context"] not in [task["context"] for task in rater.answer_tasks()]
    assert Rater(study.link).task["context"] == flagged_task["context"]
    assert [flag["comment"] for flag in list_flags(admin)] == ["Reply 2 is cut off."]


def test_list_has_tasks_in_displayed_order(study, admin):
    rater, tasks = Rater(study.link), []
    while rater.task:
        tasks.insert(0, rater.task)
        flag_task(rater, "<script>1</script>")
    flags = list_flags(admin)
    assert [flag["task"]["responses"] for flag in flags] == [
        [task["left"], task["right"]] for task in tasks
    ]
    assert [flag["systems"][0] == "good" for flag in flags] == [
        "smooth" in task["left"] for task in tasks
    ]
    assert flags[0]["task"]["context"] == tasks[0]["context"]
    page = admin.read_page("/studies/trial/flags/")
    assert page.count("&lt;script&gt;1") == 6
    assert flags[0]["item"] in page and rater.pseudonym in page and tasks[0]["left"] in page
    viewer = Researcher("viewer")
    Grant.objects.create(user=viewer.user, study=study, role=Role.VIEWER)
    assert "<dt>Flags</dt><dd>6</dd>" in viewer.read_page("/studies/trial/")


def test_invalid_comment_keeps_task(study, subtests):
    rater = Rater(study.link)
    task = rater.task
    for comment in (None, " ", "x" * 2_001, "\0", "\ud800", ["text"]):
        with subtests.test(ascii(comment)[:10]):
            response = flag_task(rater, comment)
            assert (response.status_code, list(response.json())) == (400, ["comment"])
    assert rater.fetch_task() == task
    assert flag_task(rater, "😀" * 2_000).status_code == 200


def test_only_own_unanswered_task_is_flagged(study):
    rater = Rater(study.link)
    [answered_task] = rater.answer_tasks(limit=1)
    assert flag_task(rater, task=answered_task).status_code == 409
    assert flag_task(Rater(study.link), task=rater.task).status_code == 404
    assert not Flag.objects.exists()


def test_practice_task_cannot_be_flagged(dataset):
    study = samples.create_sample_study(dataset, config={"practice": [CHECK]})
    assert flag_task(Rater(study.link)).status_code == 409


def test_flagged_check_does_not_return(dataset, admin):
    study = samples.create_sample_study(dataset, config={"checks": [CHECK], "check_every": 3})
    rater = Rater(study.link)
    while rater.task["context"] != ["Check"]:
        rater.submit_answer()
    check_reply = flag_task(rater).json()
    assert flag_task(rater).json().keys() == check_reply.keys()
    assert ["Check"] not in [
        task["context"] for task in [check_reply["task"], *rater.answer_tasks()]
    ]
    assert [flag["origin"] for flag in list_flags(admin)] == ["task", "check"]
    assert "Attention check" in admin.read_page("/studies/trial/flags/")


@pytest.mark.parametrize("action", ["withdraw", "erase"])
def test_deletion_on_request_removes_flags(study, admin, action):
    rater, other_rater = Rater(study.link), Rater(study.link)
    flag_task(rater)
    flag_task(other_rater, "Kept")
    if action == "withdraw":
        rater.post("tasks/withdraw")
    else:
        admin.call_api("post", f"studies/trial/annotators/{rater.pseudonym}/erase/")
    assert [flag.comment for flag in Flag.objects.all()] == ["Kept"]


def test_flag_outlasts_rebuild_but_not_study(study, admin):
    flag_task(Rater(study.link))
    admin.call_api("patch", "studies/trial/", sample=3)
    assert [(flag["origin"], flag["task"]) for flag in list_flags(admin)] == [("removed", None)]
    assert "since been replaced" in admin.read_page("/studies/trial/flags/")
    admin.call_api("delete", "studies/trial/")
    assert not Flag.objects.exists()


def test_preview_imitates_flag(study, admin):
    def post_flag(comment):
        return admin.post("/studies/trial/try/0/flag/", {"comment": comment}, "application/json")

    assert post_flag("").status_code == 400
    assert post_flag("Broken").json()["task"]["id"] == "1"
    assert not Flag.objects.exists()
