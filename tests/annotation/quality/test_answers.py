"""The Answers page and its API."""

from urllib.parse import urlencode

import pytest

from annotation.models import Participant
from core.models import Grant, Role
from dialogues.models import Item, Response
from tests.support import samples
from tests.support.answers import add_answers, create_study, make_dialogues, make_question
from tests.support.raters import Rater
from tests.support.researchers import Researcher

pytestmark = pytest.mark.django_db

PAGE_URL = "/studies/trial/answers/"
RATIONALES = ["Die STRASSE fehlt", "ΣΩΣΤΌΣ, <b>100%</b>", "第二个回答更自然", "الرد الأول أوضح"]


def search_answers(client, **query):
    return client.call_api("get", f"studies/trial/answers/?{urlencode(query)}")["results"]


@pytest.fixture
def study(db):
    """One annotator, who prefers `good` in the first task only, and writes on the second turn."""
    dataset = samples.create_dataset(count=4)
    make_dialogues()
    study = create_study(
        dataset,
        "pairwise",
        make_question("vote", points=5),
        make_question("why", "text", per_turn=True, required=False),
        make_question("errors", "spans", "wrong", per_response=True, per_turn=True, allow_na=True),
    )

    def choose_answer(index, texts):
        good, poor = ("left", "right") if "smooth" in texts[0] else ("right", "left")
        spans = [{"start": 2, "end": 6, "category": "wrong"}] * (index == 1)
        return {
            "vote": 2 if (good if index == 0 else poor) == "right" else -2,
            "why": [None, RATIONALES[index]],
            "errors": {good: ["na", []], poor: [[], spans]},
        }

    add_answers(study, choose_answer)
    return study


def test_search_and_filters(admin, study, subtests):
    for query, expected_indexes in [
        ({}, [3, 2, 1, 0]),
        ({"search": "straße"}, [0]),
        ({"search": "σωστός"}, [1]),
        ({"search": "更自然"}, [2]),
        ({"search": "أوضح"}, [3]),
        ({"search": "０%"}, [1]),
        ({"search": "why"}, []),
        ({"label": "errors=wrong"}, [1]),
        ({"label": "vote=b2", "search": "e"}, []),
        ({"preferred": "good", "system": "poor"}, [0]),
        ({"annotator": "nobody"}, []),
        ({"page_size": 3, "page": 2}, [0]),
    ]:
        with subtests.test(str(query)):
            texts = [row["values"]["why"][1] for row in search_answers(admin, **query)]
            assert texts == [RATIONALES[index] for index in expected_indexes]


def test_labels_are_readable(admin, study):
    [row] = search_answers(admin, search="100%")
    assert row["systems"] == ["good", "poor"]
    assert [tuple(label.values()) for label in row["labels"]] == [
        ("vote", "", 0, "b, by 2 of 2"),
        ("why", "", 2, RATIONALES[1]),
        ("errors", "a", 1, "not applicable"),
        ("errors", "a", 2, "nothing marked"),
        ("errors", "b", 1, "nothing marked"),
        ("errors", "b", 2, "wrong: “curt”"),
    ]
    for url in (f"{PAGE_URL}?item={row['item']}", f"/studies/trial/annotators/{row['annotator']}/"):
        page = admin.read_page(url)
        assert "&lt;b&gt;100%" in page and "errors, b, turn 2" in page


def test_shown_order_follows_permutation(admin, study):
    rows = search_answers(admin)
    for row in rows:
        is_swapped = study.answers.get(task=row["task"]).lease.permutation_index
        assert row["shown_order"] == (["b", "a"] if is_swapped else ["a", "b"])
    assert admin.read_page(PAGE_URL).count("Shown in the order b, a") == len(rows) / 2


def test_erased_response_keeps_page_readable(admin, study):
    Response.objects.update(text="", messages=None, is_erased=True)
    assert "wrong: 2 to 6" in admin.read_page(PAGE_URL)


def test_invalid_filter_is_explained(admin, study):
    error = admin.call_api("get", "studies/trial/answers/?system=best", 400)
    assert "It takes: good" in error["detail"]
    assert "at most 1000 characters" in admin.read_page(f"{PAGE_URL}?search={'x' * 1001}")


def test_viewer_sees_only_what_export_has(admin, dataset):
    Item.objects.update(knowledge="Hidden fact. " * 200)
    practice = [{"context": ["Practice context"], "responses": ["A reply"]}]
    study = samples.create_sample_study(dataset, "rating", config={"practice": practice})
    rater = Rater(admin.invite_annotator("trial", "Ada Lovelace"))
    for _ in range(2):
        rater.submit_answer(pasted=True)
    viewer = Researcher("viewer")
    Grant.objects.create(user=viewer.user, study=study, role=Role.VIEWER)
    page = viewer.read_page(f"{PAGE_URL}?rows=all")
    assert "1 answer<" in page and rater.pseudonym in page
    assert not any(text in page for text in ("Lovelace", "Hidden fact", "Practice con", "Pasted"))
    study.participants.update(status=Participant.WITHDRAWN_STATUSES[0])
    assert search_answers(viewer, rows="all") == []


def test_ranking_names_merged_systems(admin):
    dataset = samples.create_dataset(count=1, systems=("good", "poor", "other"))
    Response.objects.exclude(system__name="poor").update(text="Same")
    study = create_study(dataset, "ranking", make_question("order"))
    add_answers(study, lambda _, texts: {"order": [1 if text == "Same" else 2 for text in texts]})
    [row] = search_answers(admin, preferred="other")
    assert (row["systems"], row["labels"][0]["text"]) == (["good, other", "poor"], "a > b")
    assert search_answers(admin, preferred="poor") == []


def test_written_transitions_are_searchable(admin, dataset):
    Rater(samples.create_sample_study(dataset, "transition").link).answer_tasks()
    assert "1 answer<" in admin.read_page(f"{PAGE_URL}?search=OBJECT3")
