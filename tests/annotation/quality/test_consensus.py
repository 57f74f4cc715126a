"""Rulings and consensus labels for each measurement, and what else reduces votes to one label."""

import pytest

from annotation.quality import adjudication
from corpus.strategies import compute_strategy_shares
from dialogues.models import Response
from reports.planning import PlanOptions, apply_pilot
from reports.scoring.scores import load_preferences, load_texts
from tests.support import samples
from tests.support.answers import add_answers, create_study, make_dialogues, make_question

pytestmark = pytest.mark.django_db

QUEUE_URL, API_PATH = "/studies/trial/disagreements/", "studies/trial/disagreements/"
RATIONALE = make_question("why", "text", required=False)


def answer_constantly(study, *answers):
    return add_answers(study, *(lambda *_, answer=answer: answer for answer in answers))


def create_one_task_study(*questions):
    return create_study(samples.create_dataset(count=1), "rating", *questions, systems=["good"])


def list_consensus(admin, *columns):
    rows = admin.export_rows("trial", "consensus")
    return [tuple(row[name] for name in (*columns, "label", "basis")) for row in rows]


@pytest.fixture
def checklist_study(db):
    faults = make_question("faults", "multi_choice", "long vague rude", allow_na=True)
    study = create_one_task_study(faults, RATIONALE)
    answer_constantly(
        study,
        {"faults": ["long", "rude"], "why": "It is <b>curt</b>"},
        {"faults": ["long"], "why": "Wordy"},
        {"faults": "na"},
    )
    return study


def test_checklist_page_offers_majority_and_rationales(admin, checklist_study):
    assert admin.read_form(QUEUE_URL)["categories"] == ["long"]
    assert "It is &lt;b&gt;curt" in admin.read_page(QUEUE_URL)
    assert list_consensus(admin, "question") == [("faults", "", "disputed")]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"is_set": "on", "categories": ["rude", "long"]}, ["long", "rude"]),
        ({"is_set": "on", "categories": []}, []),
        ({"label": "na"}, "na"),
    ],
)
def test_checklist_ruling(admin, checklist_study, fields, expected):
    admin.submit_form(QUEUE_URL, **fields)
    assert admin.call_api("get", API_PATH)["results"][0]["decision"] == expected
    cell = expected if expected == "na" else "\n".join(expected)
    assert list_consensus(admin) == [(cell, "adjudicated")]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"label": "long"}, "Give a list with any of: long, vague, rude."),
        ({"label": ["short"]}, "Give a list"),
        ({"label": [], "turn": 1}, "takes no side, and no turn"),
        ({"label": "x", "question": "why"}, "takes no ruling"),
    ],
)
def test_invalid_ruling_is_refused(admin, checklist_study, body, message):
    body = {"task": checklist_study.tasks.get().pk, "question": "faults"} | body
    assert message in admin.call_api("post", API_PATH, 400, **body)["detail"]


def test_each_side_and_turn_is_ruled_separately(admin):
    dataset = samples.create_dataset(count=1)
    make_dialogues()
    study = create_study(
        dataset, "pairwise", make_question("stars", "choice", per_response=True, per_turn=True)
    )

    def rate_turns(last_score):
        return lambda _, texts: {
            "stars": {
                side: [1, last_score] if "curt" in text else [5, 5]
                for side, text in zip(("left", "right"), texts, strict=True)
            }
        }

    add_answers(study, rate_turns(2), rate_turns(3))
    [row] = admin.call_api("get", API_PATH)["results"]
    assert (row["side"], row["turn"], row["decision"]) == ("b", 2, None)
    assert "Reply 2, assistant turn 2" in admin.read_page(QUEUE_URL)
    admin.submit_form(QUEUE_URL, label="3")
    assert list_consensus(admin, "side", "turn") == [
        ("a", "1", "5", "unanimous"),
        ("a", "2", "5", "unanimous"),
        ("b", "1", "1", "unanimous"),
        ("b", "2", "3", "adjudicated"),
    ]
    assert "Disagreement 1" in admin.read_page(
        f"{QUEUE_URL}?task={row['task']}&question=stars&side=b&turn=2"
    )


def test_slider_gets_mean_and_blank_is_no_vote(admin):
    study = create_one_task_study(
        make_question("score", "slider", allow_na=True),
        make_question("stars", required=False),
        make_question("unused", required=False),
        make_question("errors", "spans", "wrong", required=False),
    )
    answer_constantly(
        study, {"score": 10, "stars": 4}, {"score": 25, "errors": []}, {"score": "na"}
    )
    assert adjudication.list_disputes(study) == []
    assert list_consensus(admin) == [("17.5", "mean"), ("4", "one answer"), ("", "unanswered")]


def test_study_without_consensus_says_so(admin):
    create_one_task_study(RATIONALE)
    error = admin.call_api("get", "studies/trial/export/?rows=consensus", 400)
    assert "have no consensus" in error["detail"]
    assert "Nothing to adjudicate" in admin.read_page(QUEUE_URL)


def test_strategy_shares_leave_out_missing_labels(dataset):
    question = make_question("strategy", "choice", "bridge jump", allow_na=True, required=False)
    study = create_study(dataset, "strategy", question, systems=["good"], sample=3)
    add_answers(study, lambda index, _: [{"strategy": "bridge"}, {"strategy": "na"}, {}][index])
    shares = compute_strategy_shares(study, list(dataset.systems.all()))
    assert (shares["texts"], shares["labels"][0]["percent"]) == (1, 100)


def list_winners(study):
    preferences = load_preferences(study, load_texts(study.dataset, "other"))
    return {key: [row.winner[0].split()[1] for row in rows] for key, rows in preferences.items()}


def test_metrics_and_pilot_read_graded_preferences():
    dataset = samples.create_dataset(count=2, systems=("good", "poor", "other"))
    questions = make_question("vote", points=7, required=False), RATIONALE
    study = create_study(dataset, "pairwise", *questions, systems=["good", "poor"])

    def prefer_smooth(strength):
        return lambda _, texts: {"vote": strength if "smooth" in texts[1] else -strength}

    add_answers(study, prefer_smooth(1), prefer_smooth(3), lambda *_: {"why": "Unsure"})
    assert list_winners(study) == {"vote": ["smooth", "smooth"]}
    assert apply_pilot(PlanOptions(), study)[0].criteria == 1


def test_metrics_read_pairs_of_ranking():
    dataset = samples.create_dataset(count=1, systems=("good", "poor", "other"))
    other = Response.objects.get(system__name="other")
    Response.objects.create(system=other.system, item=other.item, ordinal=1, text="a third one")
    study = create_study(dataset, "ranking", make_question("order"))
    add_answers(study, lambda _, texts: {"order": [1 if "smooth" in text else 2 for text in texts]})
    assert list_winners(study) == {"order": ["smooth", "smooth"]}
