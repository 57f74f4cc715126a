"""Study kinds and question types, through the annotator API."""

import json
from collections import Counter
from itertools import permutations

import pytest

from annotation.kinds import get_kinds
from annotation.kinds.base import StudyKind, TaskSpec
from annotation.quality import preflight
from core.actors import SYSTEM
from core.exceptions import UserError
from dialogues.files import InputFile
from dialogues.imports import ImportOptions, import_files
from dialogues.models import Dataset, Response
from reports.sources.study.report import build_study_report
from tests.support import samples
from tests.support.raters import Rater, complete_study, prefer_word

pytestmark = pytest.mark.django_db


def import_rows(rows):
    systems = [name for name in rows[0] if name not in ("context", "knowledge")]
    import_files(
        [InputFile("own.csv", samples.to_csv(rows))],
        ImportOptions(name="own", systems=systems),
        SYSTEM,
    )
    return Dataset.objects.get(name="own")


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("", 400),
        (" ?! ", 400),
        ("i LIKE thing0", 400),
        ("I own object0!!", 400),
        ("x" * 2001, 400),
        (7, 400),
        ("a\0", 400),
        ("Nice. I own object0.", 200),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_transition_text_validation(text, status):
    response = Rater(
        samples.create_sample_study(samples.create_dataset(count=1), "transition").link
    ).submit_answer({"text": text, "topics": []})
    assert response.status_code == status
    assert ("text" in response.json()) == (status == 400)


def test_writer_never_judges_own_text(dataset):
    [writer] = complete_study(
        samples.create_sample_study(dataset, "transition", "texts", per_item=1)
    )
    study = samples.create_sample_study(dataset, systems=["texts", "good", "poor"])
    tasks = Rater(study.link, writer.token).answer_tasks()
    assert len(tasks) == 6 and "reminds" not in json.dumps(tasks)
    assert len(Rater(study.link).answer_tasks()) == 18


def test_task_reveals_no_system_name(client):
    dataset = import_rows(
        [["context", "knowledge", "zebra", "yak"], ["Hello", "secret", "one", "two"]]
    )
    study = samples.create_sample_study(dataset, name="zebra-study")
    rater = Rater(study.link)
    payload = client.get(study.link).content.decode() + json.dumps(rater.last_reply)
    assert not any(word in payload for word in ("zebra", "yak", "secret"))
    assert set(rater.task) == {
        *("id", "kind", "context", "roles", "system_prompt", "target", "knowledge"),
        *("left", "right", "layout", "html"),
    }


def test_show_knowledge_sends_knowledge():
    dataset = import_rows([["context", "knowledge", "x", "y"], ["Hello", "secret", "one", "two"]])
    study = samples.create_sample_study(dataset, config={"show_knowledge": True})
    assert Rater(study.link).task["knowledge"] == "secret"


@pytest.mark.parametrize("show_knowledge", [False, True])
def test_draft_warns_of_hidden_knowledge(show_knowledge):
    dataset = import_rows([["context", "knowledge", "x", "y"], ["Hello", "secret", "one", "two"]])
    config = {"show_knowledge": show_knowledge}
    study = samples.create_sample_study(dataset, config=config, draft=True)
    warnings = " ".join(preflight.list_warnings(study))
    assert ("will not see the knowledge of 1 task" in warnings) != show_knowledge


def test_sides_are_balanced_for_every_rater_and_pair():
    study = samples.create_sample_study(
        samples.create_dataset(count=16, systems=["good", "poor", "other"])
    )
    for _ in range(3):
        sides = Counter(
            (task["left"].split()[1], task["right"].split()[1])
            for task in Rater(study.link).answer_tasks()
        )
        assert list(sides.values()) == [8] * 6


def test_identical_texts_tie_automatically():
    study = samples.create_sample_study(
        import_rows(
            [["context", "x", "y"], ["one", "the same", "the  same"], ["two", "smooth", "b"]]
        )
    )
    complete_study(study)
    question = build_study_report(study).questions["naturalness"]
    assert (question.answers, question.pairs[0].win, question.pairs[0].tie) == (3, 3, 3)


def test_pairs_share_drawn_response():
    rows = [["context", "x", "y", "z"], *(["one", f"x{index}", "y", "z"] for index in range(9))]
    tasks = Rater(samples.create_sample_study(import_rows(rows), against="x").link).answer_tasks()
    assert len({text for task in tasks for text in (task["left"], task["right"])}) == 3


def test_neither_is_refused_by_default(dataset):
    assert (
        Rater(samples.create_sample_study(dataset).link)
        .submit_answer({"naturalness": "neither", "appropriateness": "tie"})
        .status_code
        == 400
    )


def test_split_tie_accepts_neither(dataset):
    vote = samples.create_sample_study(dataset, None, "vote", preset="otters-less-abrupt")
    complete_study(vote, lambda task: {"less_abrupt": "neither"})
    assert build_study_report(vote).questions["less_abrupt"].pairs[0].neither == 18


def test_unanimous_raters_agree_fully_though_sides_are_shuffled(dataset):
    study = samples.create_sample_study(dataset)
    complete_study(
        study,
        lambda task: prefer_word("smooth" if task["context"][0][-2] in "0123" else "curt", task),
    )
    question = build_study_report(study).questions["naturalness"]
    assert (question.alpha, question.fleiss_kappa, question.percent_agreement) == (1, 1, 100)
    assert (question.pairs[0].win, question.pairs[0].lose) == (12, 6)


def test_ratings_give_means_and_ordinal_alpha(dataset):
    complete_study(study := samples.create_sample_study(dataset, "rating"))
    question = build_study_report(study).questions["naturalness"]
    assert (question.level, question.alpha) == ("ordinal", 1)
    assert [(summary.system, summary.mean) for summary in question.systems] == [
        ("good", 5),
        ("poor", 2),
    ]
    assert question.systems[1].ci[0] < 2 < question.systems[1].ci[1]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"systems": ["good"]}, "at least 2"),
        ({"systems": ["good", "gone"]}, "Choose from: good, poor"),
        ({"config": {"titel": "x"}}, "titel: there is no such setting"),
        ({"config": {"questions": []}}, "at least one question"),
        ({"config": {"auto_checks": "nothing"}}, "not a question"),
        ({"name": "a/b"}, "cannot name a study"),
    ],
)
def test_invalid_study_is_refused(dataset, settings, message):
    with pytest.raises(UserError, match=message):
        samples.create_sample_study(dataset, **settings)
    assert not dataset.studies.exists()


def test_preflight_accepts_clean_data(dataset):
    assert preflight.list_warnings(samples.create_sample_study(dataset)) == []


def test_preflight_warns_of_data_problems():
    rows = [
        ["context", "one", "two", "three"],
        ["Hi", "same", "same", ""],
        ["Yo", "too", "too", "As an AI, no."],
        ["So", "a", "a", "b"],
    ]
    dataset = import_rows(rows)
    Response.objects.filter(system__name="three", text="b").delete()
    warnings = " ".join(
        preflight.list_warnings(samples.create_sample_study(dataset, name="ruined"))
    )
    for phrase in (
        "three has no response for 1",
        "one and two have the same output",
        "three has empty",
        "“as an ai”",
    ):
        assert phrase in warnings


class Triple(StudyKind):
    """A kind defined outside the package, with three responses a task."""

    name = "triple"
    presets = get_kinds()["strategy"].presets
    default_answers_per_task = 6
    response_fields = ("first", "second", "third")

    def plan_tasks(self, study, item_id, candidates):
        yield TaskSpec(item_id, tuple(responses[0].id for responses in candidates.values()))


def test_new_kind_serves_every_permutation_of_its_responses(monkeypatch):
    monkeypatch.setitem(get_kinds(), "triple", Triple())
    dataset = import_rows([["context", "x", "y", "z"], ["Hello", "one", "two", "three"]])
    study = samples.create_sample_study(dataset, "triple")
    raters = [Rater(study.link) for _ in range(6)]
    orders = {tuple(rater.task[field] for field in Triple.response_fields) for rater in raters}
    assert orders == set(permutations(["one", "two", "three"]))
    assert raters[0].submit_answer({"strategy": "bridging"}).status_code == 200
