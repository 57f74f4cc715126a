"""Pages whose results are computed in the background, as they are for a large study."""

import sys
from concurrent.futures import Executor

import pytest
from django.db import connection

from annotation import results
from annotation.participants import retraction, statuses
from core import background
from core.actors import SYSTEM
from core.models import Job
from crowd import publication
from crowd.models import Submission
from crowd.schemas import PublishOptions
from dialogues.models import Response, System
from reports.views import studies
from tests.support import samples
from tests.support.raters import CrowdWorkerClient, Rater, choose_opposite

pytestmark = pytest.mark.django_db
OUTDATED = "the study has changed since"


class ManualExecutor(Executor):
    """Runs computations on request, in the thread that can read the test's transaction."""

    def __init__(self):
        self.calls = []

    def submit(self, function, *arguments):
        self.calls.append((function, arguments))

    def run_calls(self):
        """Return their number."""
        calls, self.calls = self.calls, []
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(connection, "close", lambda: None)
            for function, arguments in calls:
                function(*arguments)
        return len(calls)


@pytest.fixture
def executor(monkeypatch):
    monkeypatch.setattr(results, "MAX_INLINE_ANSWER_COUNT", 2)
    monkeypatch.setattr(background, "_executor", ManualExecutor())
    monkeypatch.setattr(background, "_runs", {})
    return background._executor


@pytest.fixture
def study(dataset):
    study = samples.create_sample_study(dataset, per_item=3)
    Rater(study.link).answer_tasks(limit=2)
    Rater(study.link).answer_tasks(choose_opposite, limit=2)
    return study


def read_computed_page(client, executor, url):
    assert client.get(url).status_code == 202
    assert executor.run_calls() == 1
    response = client.get(url)
    assert response.status_code == 200 and not executor.calls
    return response.content.decode()


def end_timer(name):
    for run in background._runs.values():
        setattr(run, name, 0)


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("report/", "The study has 4 of"),
        ("annotators/", "Median time"),
        ("disagreements/", "Disagreement 1"),
        ("answers/?label=naturalness%3Da", "2 answers"),
        ("?live", "Median time"),
    ],
)
def test_reloads_share_one_computation(admin, study, executor, path, expected):
    url = f"/studies/{study.name}/{path}"
    assert admin.get(url).status_code == 202
    page = read_computed_page(admin, executor, url)
    assert expected in page and " UTC." in page and OUTDATED not in page


def test_overview_downloads_and_plain_answers_do_not_wait(admin, study, executor):
    overview = admin.read_page(f"/studies/{study.name}/")
    assert "Computing agreement" in overview and "Median time" not in overview
    assert "4 answers" in admin.read_page(f"/studies/{study.name}/answers/")
    for path in (f"/studies/{study.name}/report/", f"/api/v1/studies/{study.name}/report/"):
        assert '"questions"' in admin.read_page(f"{path}?format=json")


def test_new_answer_marks_report_outdated_until_recomputed(admin, study, executor):
    url = f"/studies/{study.name}/report/"
    read_computed_page(admin, executor, url)
    Rater(study.link).answer_tasks(limit=1)
    page = admin.read_page(url)
    assert OUTDATED in page and "The study has 4 of" in page
    end_timer("cooldown_end")
    page = read_computed_page(admin, executor, url)
    assert OUTDATED not in page and "The study has 5 of" in page


@pytest.mark.parametrize("change", ["withdraw", "erase text", "complete", "add judge"])
def test_change_discards_report(admin, study, executor, change):
    Rater(study.link).answer_tasks(limit=1)
    url = f"/studies/{study.name}/report/"
    read_computed_page(admin, executor, url)
    if change == "withdraw":
        statuses.withdraw_participant(study.participants.last())
    elif change == "erase text":
        System.objects.update(source=System.Source.STUDY)
        retraction.erase_responses(Response.objects.filter(pk=study.tasks.get_response_ids()[0]))
    elif change == "complete":
        study.tasks.update(required_answer_count=0)
    else:
        study.judges.create(name="judge")
    assert admin.get(url).status_code == 202


def test_unknown_breakdown_is_a_form_error(admin, study, executor):
    page = read_computed_page(admin, executor, f"/studies/{study.name}/report/?by=colour")
    assert "There is no item metadata" in page


def test_failure_is_shown_and_then_retried(admin, study, executor, monkeypatch):
    url, admin.raise_request_exception = f"/studies/{study.name}/report/", False
    with monkeypatch.context() as patch:
        patch.setattr(studies, "build_study_report", lambda *_: 1 / 0)
        admin.get(url)
        executor.run_calls()
    assert admin.get(url).status_code == 500
    end_timer("expiry")
    assert "The study has 4 of" in read_computed_page(admin, executor, url)


def add_submission(study):
    options = PublishOptions(on="link", reward="2", tasks_each=2, minutes=5, keep_link=True)
    batch = publication.publish_study(study, options, SYSTEM).batch
    CrowdWorkerClient(f"{batch.link}?participant=worker-1").answer_tasks()


def test_crowd_page_waits_for_signals(admin, study, executor):
    add_submission(study)
    assert "worker-1" in read_computed_page(admin, executor, f"/studies/{study.name}/crowd/")


def test_least_recently_used_results_are_discarded(executor):
    for key in range(background.MAX_KEY_COUNT + 2):
        background.get_result(key, 0, list, 0)
        executor.run_calls()
    assert 0 not in background._runs and background.get_result(2, 0, list, 0).value == []


def test_queue_is_bounded_and_keeps_unread_results(executor):
    background.get_result("first", 0, list, 0)
    executor.run_calls()
    for key in range(2 * background.MAX_KEY_COUNT):
        assert background.get_result(key, 0, list, 0) is None
    assert background.get_result("first", 0, list, 0).value == []
    assert executor.run_calls() < background.MAX_KEY_COUNT


def test_full_queue_does_not_refuse_a_caller_without_timeout(executor):
    for key in range(background.MAX_KEY_COUNT):
        background.get_result(key, 0, list, 0)
    assert background.get_result("last", 0, list, background.NO_TIMEOUT).value == []


def test_base_exception_ends_the_wait(executor):
    background.get_result("key", 0, sys.exit, 0)
    executor.run_calls()
    with pytest.raises(SystemExit):
        background.get_result("key", 0, sys.exit, 0)


def test_api_signals_include_the_latest_answers(admin, study, executor):
    read_computed_page(admin, executor, f"/studies/{study.name}/annotators/")
    Rater(study.link).answer_tasks(limit=1)
    rows = admin.get(f"/api/v1/studies/{study.name}/annotators/").json()["results"]
    assert sorted(row["answers"] for row in rows) == [1, 2, 2]


def test_skip_marks_signals_outdated(admin, study, executor):
    read_computed_page(admin, executor, url := f"/studies/{study.name}/annotators/")
    Rater(study.link).skip_task()
    assert OUTDATED in admin.read_page(url)


@pytest.mark.parametrize("change", ["job", "retried vote", "submission", "comparison"])
def test_change_without_an_answer_marks_report_outdated(admin, study, executor, change):
    add_submission(study)
    job = Job.objects.create(dataset=study.dataset, params={})
    votes = study.judges.create(name="judge", job=job).votes
    vote_fields = {"item_id": 0, "position": 0, "turn": 0, "permutation_index": 0}
    votes.create(**vote_fields)
    study.comparisons.create(planned_answer_count=1, independent_item_count=1)
    read_computed_page(admin, executor, url := f"/studies/{study.name}/report/")
    if change == "job":
        Job.objects.update(state=Job.State.DONE)
    elif change == "retried vote":
        votes.all().delete()
        votes.create(**vote_fields)
    elif change == "submission":
        Submission.objects.update(state=Submission.State.RETURNED)
    else:
        study.comparisons.update(state="capped")
    assert OUTDATED in admin.read_page(url)


def test_message_outlasts_the_progress_page(admin, study, executor):
    url = f"/studies/{study.name}/annotators/"
    admin.post(f"/studies/{study.name}/change/", {"action": "replace-link"})
    assert admin.get(url).status_code == 202
    executor.run_calls()
    assert admin.get(url, headers={"X-Poll": "1"}).status_code == 200
    assert "has a new link" in admin.read_page(url)
    assert "has a new link" not in admin.read_page(url)
