"""The notebook client, against the API in this process. Annotators are simulated."""

import pickle
import traceback
from datetime import date

import django.test
import httpx
import numpy as np
import pandas as pd
import pytest
from segue_client import Client, SegueError, waiting

from annotation.models import Study
from annotation.studies import rebuilding
from core.accounts.tokens import create_api_token
from core.models import Job
from dialogues.models import Item
from tests.support import samples
from tests.support.raters import Rater, complete_study

pytestmark = pytest.mark.one_database
URL, TOKEN = "http://localhost", "secret-token"


def forward_request(request):
    response = django.test.Client().generic(
        request.method,
        request.url.raw_path.decode(),
        request.read(),
        request.headers.get("Content-Type", ""),
        headers={"Authorization": request.headers["Authorization"]},
    )
    return httpx.Response(response.status_code, content=response.getvalue())


def connect(handler, token=TOKEN):
    return Client(URL, token, transport=httpx.MockTransport(handler), follow_redirects=True)


@pytest.fixture
def segue(owner):
    samples.create_dataset(count=2, actor=owner)
    return connect(forward_request, create_api_token(owner, "notebook"))


@pytest.fixture
def study(segue):
    return segue.create_study("trial", dataset="data", kind="rating", per_item=1)


@pytest.fixture
def run_between_polls(monkeypatch):
    """Return a function that takes an action for each pause. A further pause fails the test."""

    def set_actions(*actions):
        remaining = iter(actions)
        monkeypatch.setattr(waiting.time, "sleep", lambda seconds: next(remaining)())

    return set_actions


def test_upload_keeps_values_exact(segue):
    frame = pd.DataFrame(
        {
            "context": [
                np.array(["Hi\nthere", "两个 😀"]),
                ({"role": "assistant", "content": "=1"},),
            ],
            "ours": ["NA", "a\u2028b"],
            "target": [None, "null"],
            "score": [0.1234567890123456, np.nan],
            "weight": np.array([0.1, np.inf], np.float32),
            "count": pd.array([pd.NA, 2**60 + 1], "Int64"),
            "day": [date(2026, 1, 2), pd.NaT],
            7: [{"tags": [np.int64(1), np.nan]}, np.bool_(True)],
        },
        index=pd.Index([2**62 + 1, 7], name="id"),
    )
    assert segue.upload_dataset("own", frame, systems=["ours"], add=False)["items"] == 2
    first, second = segue.call_api("GET", "datasets/own/items/")["results"]
    assert (first["id"], first["context"]) == (str(2**62 + 1), ["Hi\nthere", "两个 😀"])
    assert (second["id"], second["context"], second["roles"]) == ("7", ["=1"], ["assistant"])
    assert [row["responses"][0]["text"] for row in (first, second)] == list(frame.ours)
    assert (first["target"], second["target"]) == ("", "null")
    assert first["metadata"] == {
        "score": "0.1234567890123456",
        "weight": "0.1",
        "day": "2026-01-02",
        "7": '{"tags": [1, null]}',
    }
    assert second["metadata"] == {"weight": "inf", "count": str(2**60 + 1), "7": "true"}


def test_upload_of_float_ids_matches_integer_ids(segue):
    segue.upload_dataset("own", pd.DataFrame({"id": [1.0, 2.0], "context": ["a", "b"]}))
    segue.upload_dataset("own", pd.DataFrame({"id": [2, 1], "text": ["B", "A"]}), system="ours")
    items = Item.objects.filter(dataset__name="own")
    assert dict(items.values_list("key", "responses__text")) == {"1": "A", "2": "B"}


@pytest.mark.parametrize(
    ("frame", "error_type", "message"),
    [
        (pd.DataFrame([["a", "b"]], columns=["context"] * 2), ValueError, "Two columns"),
        (pd.DataFrame({"context": [b"a"]}), TypeError, "'context'.*bytes"),
        (pd.DataFrame({"prompt": ["a"]}), SegueError, "no column 'context'"),
        (pd.DataFrame({"context": []}), ValueError, "frame has 0 rows"),
        (pd.Series(["a"], name="context"), TypeError, "DataFrame, not a Series"),
    ],
)
def test_invalid_frame_is_rejected_with_its_cause(segue, frame, error_type, message):
    with pytest.raises(error_type, match=message):
        segue.upload_dataset("own", frame)


def test_wait_returns_answers_and_report(study, run_between_polls, capsys, tmp_path, monkeypatch):
    assert study.get_answers().empty and "label" in study.get_answers()
    rater = Rater(study.create_personal_link("Ada"))
    run_between_polls(lambda: rater.answer_tasks(limit=1), rater.answer_tasks)
    study.wait()
    assert "4/4" in capsys.readouterr().err
    answers = study.get_answers()
    assert answers.groupby("system").label.mean().to_dict() == {"good": 5, "poor": 2}
    assert answers.context[0] in (["I like thing0."], ["I like thing1."])
    report = study.get_report()
    assert report["questions"]["naturalness"]["answers"] == 4
    assert type(pickle.loads(pickle.dumps(report))) is dict
    monkeypatch.setattr("reports.renderers.html.render_chart", lambda chart: (b"", b""))
    assert "&lt;table" in report._repr_html_() and report._repr_html_().count("<") == 2
    study.save_report(tmp_path / "a.tex")
    assert r"\toprule" in (tmp_path / "a.tex").read_text()
    study.save_export(tmp_path / "a.parquet")
    assert list(pd.read_parquet(tmp_path / "a.parquet").label) == list(answers.label)


def test_wait_ends_on_timeout_pause_and_close(segue, study, run_between_polls):
    with pytest.raises(TimeoutError, match="trial is at 0 of 4"):
        study.wait(timeout=0)
    run_between_polls(lambda: segue.call_api("POST", "studies/trial/pause/"))
    with pytest.raises(SegueError, match="state paused"):
        study.wait()
    segue.call_api("POST", "studies/trial/close/")
    with pytest.warns(UserWarning, match="closed with 0 of 4"):
        segue.get_study("trial").wait(show_progress=False)


def test_wait_continues_while_tasks_are_rebuilt(study):
    rebuilding.begin_rebuild(row := Study.objects.get())
    rebuilding.delete_tasks(row)
    with pytest.raises(TimeoutError, match="rebuilt"):
        study.wait(timeout=0)


def test_repeated_create_study_names_get_study(segue, study):
    with pytest.raises(SegueError, match=r"already a study.*\n.*get_study\('trial'\)") as error:
        segue.create_study("trial", dataset="data", kind="rating")
    assert error.value.status_code == 409


def test_wait_outlasts_only_a_short_outage(owner, study, run_between_polls, monkeypatch):
    failures = []

    def handle_request(request):
        if failures:
            raise failures.pop()
        return forward_request(request)

    def interrupt_server():
        failures.append(httpx.ConnectError("refused"))

    study = connect(handle_request, create_api_token(owner, "second")).get_study("trial")
    with monkeypatch.context() as patch, pytest.raises(SegueError, match=r"No response.*refused"):
        patch.setattr(waiting, "MAX_OUTAGE_SECONDS", 0)
        run_between_polls(interrupt_server)
        study.wait()
    run_between_polls(interrupt_server, lambda: complete_study(Study.objects.get()))
    study.wait()
    assert study.get_status()["answered"] == 4


def test_jobs_are_awaited(segue, study, run_between_polls):
    job = segue.start_generation("data", "copied", model="copy-a")
    run_between_polls(lambda: samples.run_job(Job.objects.get()))
    job.wait()
    assert job.get_status()["progress"]["done"] == 2
    repeated_job = segue.start_generation("data", "copied")
    assert repeated_job.id is None
    repeated_job.wait()
    job = study.start_judging("judge", model="owner/model")
    segue.call_api("POST", f"jobs/{job.id}/cancel/")
    with pytest.raises(SegueError, match="cancelled"):
        job.wait()


def test_server_error_has_message_and_status(segue):
    with pytest.raises(SegueError, match=r"no dataset .*absent") as error:
        segue.create_study("other", dataset="absent", kind="rating")
    assert 400 <= error.value.status_code < 500


@pytest.mark.parametrize(
    "response",
    [
        httpx.Response(307, headers={"Location": f"http://other.invalid/?token={TOKEN}"}),
        httpx.Response(401, json={"detail": f"Bearer {TOKEN} is not valid."}),
        httpx.Response(500, text=TOKEN),
        httpx.Response(200, text=TOKEN),
    ],
)
def test_token_is_in_no_error_and_goes_to_no_other_host(response):
    hosts = []
    segue = connect(lambda request: hosts.append(request.url.host) or response)
    with pytest.raises(SegueError) as error:
        segue.call_api("GET", "http://other.invalid/")
    assert hosts == ["localhost"]
    assert TOKEN not in "".join([*traceback.format_exception(error.value), repr(segue)])


@pytest.mark.parametrize(
    "arguments", [(TOKEN, URL), (URL, f"{TOKEN}\nx"), (f"http://a:{TOKEN}@localhost", "x")]
)
def test_invalid_credentials_are_not_quoted(arguments):
    with pytest.raises(ValueError) as error:
        Client(*arguments)
    assert TOKEN not in str(error.value)
