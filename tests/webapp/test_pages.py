"""Properties that hold across the researcher's pages."""

import re
from html import unescape

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotation.participants import joining, statuses
from annotation.quality import adjudication
from core.accounts.tokens import create_api_token
from core.actors import SYSTEM
from core.views import PAGE_SIZE
from dialogues.files import InputFile
from dialogues.imports import ImportOptions, import_files
from dialogues.models import Dataset, Response
from tests.support import samples
from tests.support.raters import CrowdWorkerClient, Rater
from tests.support.researchers import FormParser
from tests.support.routes import RouteFixture, list_routes
from tests.support.samples import invite_annotator

MARKUP = "<i x='\"'>{{ 7|add:70000 }}{% now 'Y' %}</i>"
EXTRA_ROW_COUNT = PAGE_SIZE + 10


def test_user_text_is_escaped(owner, owner_client):
    systems = [f"one{MARKUP}", f"two{MARKUP}"]
    rows = [["id", "context", "target", "knowledge", MARKUP, *systems]]
    rows += [
        [f"{index}{MARKUP}", *[MARKUP] * 4, f"smooth{MARKUP}", f"curt{MARKUP}"]
        for index in range(3)
    ]
    import_files(
        [InputFile(f"{MARKUP}.csv", samples.to_csv(rows))],
        ImportOptions(name="data", systems=systems),
        owner,
    )
    questions = [
        {"key": key, "prompt": MARKUP, "help": MARKUP} for key in ("naturalness", "appropriateness")
    ]
    exercise = {"context": [MARKUP], "responses": [MARKUP] * 2, "feedback": MARKUP}
    config = dict.fromkeys(["title", "consent", "instructions"], MARKUP) | {
        "questions": questions,
        "practice": [exercise],
    }
    site = RouteFixture(
        owner, Dataset.objects.get(), MARKUP, config=config | {"show_knowledge": True}
    )
    adjudication.save_ruling(
        site.study,
        adjudication.list_disputes(site.study)[0],
        adjudication.Ruling(label="a", note=MARKUP),
        SYSTEM,
    )
    statuses.exclude_participant(
        statuses.find_participant(site.study, Rater(site.study.link).pseudonym), MARKUP, SYSTEM
    )
    create_api_token(owner, MARKUP)
    upload = SimpleUploadedFile("<i x=1>.csv", samples.to_csv(rows))

    urls = [site.build_url(route) for route in list_routes() if not route.startswith("/api/")]
    urls += [
        site.study.link,
        f"/datasets/data/?search={MARKUP}",
        f"/upload/?dataset={MARKUP}",
        "/studies/trial/report/?format=html",
    ]
    urls += [owner_client.post("/upload/", {"files": upload})["Location"]]
    escaped_page_count = 0
    for url in urls:
        text = owner_client.get(url).getvalue().decode()
        assert "<i x" not in text and "70007" not in re.sub(r'"data:[^"]*"', "", text), url
        escaped_page_count += MARKUP in unescape(text)
    assert escaped_page_count >= 15


def test_list_query_count_is_constant(owner, owner_client):
    site = RouteFixture(owner, samples.create_dataset(count=3, actor=owner))
    headers = {"Authorization": f"Bearer {create_api_token(owner, 'test')}"}
    urls = [
        "/",
        "/datasets/",
        "/datasets/data/",
        "/studies/trial/",
        "/studies/trial/annotators/",
        "/studies/trial/crowd/",
        "/studies/trial/disagreements/",
    ]
    urls += [
        f"/api/v1/{path}/"
        for path in (
            "studies",
            "datasets",
            "datasets/data/items",
            "studies/trial/annotators",
            "jobs",
        )
    ]

    def count_queries(url):
        with CaptureQueriesContext(connection) as captured:
            assert owner_client.get(url, headers=headers).status_code == 200
        return len(captured)

    baseline_counts = {url: count_queries(url) for url in urls}
    samples.create_dataset(count=EXTRA_ROW_COUNT, start=3, actor=owner)
    for index in range(EXTRA_ROW_COUNT):
        samples.create_sample_study(
            samples.create_dataset(f"data{index}", count=1, actor=owner),
            name=f"study{index}",
            actor=owner,
        )
        joining.join_study(
            joining.resolve_join_code(invite_annotator(site.study, f"person {index}").code),
            joining.JoinRequest(None, "", ""),
        )
        CrowdWorkerClient(f"{site.submission.batch.link}?participant={index}")
    assert {url: count_queries(url) for url in urls} == baseline_counts


@pytest.mark.parametrize("kind", ["transition", "strategy", "pairwise", "rating"])
@pytest.mark.parametrize("tab", ["wording", "checks"])
def test_unedited_form_preserves_config(owner, owner_client, dataset, kind, tab):
    responses = {"transition": [], "pairwise": ["a", "b"]}.get(kind, ["a"])
    practice = [{"context": ["one turn\non two lines"], "target": "B", "responses": responses}]
    study = samples.create_sample_study(dataset, kind, actor=owner, config={"practice": practice})
    original_config, url = study.config_data, f"/studies/trial/{tab}/"
    assert owner_client.post(url, FormParser(owner_client.get(url).text).values).status_code == 302
    study.refresh_from_db()
    assert study.config_data == original_config


def test_questions_can_be_added_and_removed(owner, owner_client, dataset):
    study, url = (
        samples.create_sample_study(dataset, "rating", actor=owner),
        "/studies/trial/wording/",
    )
    changes = {
        "questions-0-DELETE": "on",
        "questions-2-prompt": "How funny?",
        "questions-2-key": "humour",
    }
    owner_client.post(url, FormParser(owner_client.get(url).text).values | changes)
    study.refresh_from_db()
    assert [
        (question["key"], len(question["choices"])) for question in study.config_data["questions"]
    ] == [
        ("appropriateness", 0),
        ("humour", 0),
    ]


def upload_files(owner_client, *files, query=""):
    uploads = [SimpleUploadedFile(name, data) for name, data in files]
    url = owner_client.post(f"/upload/{query}", {"files": uploads})["Location"]
    return owner_client.post(url, FormParser(owner_client.get(url).text).values)


def test_upload_format_is_detected(owner_client):
    upload_files(
        owner_client, ("source.csv", b"1,A,B\n2,A,C\n"), ("target.csv", b"1,to b\n2,to c\n")
    )
    upload_files(owner_client, ("model.txt", b"first\nsecond\n"), query="?dataset=otters")
    upload_files(owner_client, ("chats.csv", b"n,prompt,ours\n1,how are you,very well\n"))
    responses = Response.objects.order_by("pk").values_list(
        "system__dataset__name", "system__name", "text"
    )
    assert list(responses) == [
        *(("otters", "human", text) for text in ("to b", "to c")),
        *(("otters", "model", text) for text in ("first", "second")),
        ("chats", "ours", "very well"),
    ]


def test_search_finds_text_in_turns_and_responses(owner, owner_client):
    import_files(
        [InputFile("a.csv", 'context,ours\n"Un ""café"" noir",oui\nTea,100% sure\n'.encode())],
        ImportOptions(name="data", systems=["ours"]),
        owner,
    )
    for search, expected_count in (('"café"', 1), ("%", 1), ("OUI", 1), ("", 2), ("zzz", 0)):
        assert (
            len(owner_client.get("/datasets/data/", {"search": search}).context["page"])
            == expected_count
        )
