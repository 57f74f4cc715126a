"""Quality signals, live agreement and warnings, for each measurement."""

import random

import pytest
from pytest import approx

from annotation.models import Participant
from annotation.quality import analyzer, preflight
from annotation.studies.updates import StudyChanges, update_study
from core.actors import SYSTEM
from dialogues.models import Response
from reports.sources.study.report import build_study_report
from tests.support import samples
from tests.support.answers import add_answers, create_study, make_dialogues, make_question

pytestmark = pytest.mark.django_db

THREE_SYSTEMS = ("good", "poor", "other")
FAULTS = make_question("faults", "multi_choice", "long vague rude")


def create_rating_study(question, item_count=12):
    return create_study(
        samples.create_dataset(count=item_count, systems=["good"]), "rating", question
    )


def list_signals(study, *strategies):
    participants = add_answers(study, *strategies)
    qualities = analyzer.get_quality_summary(study).quality_by_annotator
    return [" | ".join(qualities[row.annotator_id].signals) for row in participants]


def rank_by_text(_, texts):
    return {"order": [sorted(texts).index(text) + 1 for text in texts]}


@pytest.mark.parametrize("systems", [THREE_SYSTEMS[:2], THREE_SYSTEMS])
def test_live_agreement_equals_report(admin, systems):
    dataset, rng = samples.create_dataset(count=4, systems=systems), random.Random(1)
    make_dialogues()
    study = create_study(
        dataset,
        "pairwise",
        make_question("vote", points=7),
        make_question("turn", per_turn=True, allow_na=True),
        make_question("score", "slider", per_response=True, step=0.5, required=False),
        make_question("stars", "choice", per_response=True, per_turn=True, allow_na=True),
        FAULTS,
        make_question("why", "text"),
    )

    def choose_answer(*_):
        return {
            "vote": rng.randint(-3, 3),
            "turn": rng.choices(["left", "right", "tie", "na"], k=2),
            "score": {"left": rng.randrange(201) / 2, "right": rng.choice([None, 3, 70])},
            "stars": {side: rng.choices([1, 2, 5, "na"], k=2) for side in ("left", "right")},
            "faults": rng.sample(["long", "rude"], rng.randrange(3)),
            "why": "Because",
        }

    add_answers(study, *[choose_answer] * 3)
    live = {row.question: row for row in analyzer.get_quality_summary(study).agreement}
    report = build_study_report(study).questions
    assert list(live) == ["vote", "turn", "score", "stars", "faults"]
    for key in ("vote", "turn", "score", "stars"):
        assert live[key].alpha == approx(report[key].alpha), key
    for key in ("vote", "turn", "stars", "faults"):
        assert live[key].percent == approx(report[key].percent_agreement), key
    assert live["score"].percent is live["faults"].alpha is None
    assert f"α</small> {live['score'].alpha:.2f}" in admin.read_page("/studies/trial/")


def test_slider_is_judged_by_correlation():
    study, rng = create_rating_study(make_question("score", "slider"), 30), random.Random(1)
    signals = list_signals(
        study,
        lambda index, _: {"score": 3 * index + rng.randrange(8)},
        lambda index, _: {"score": index + rng.randrange(4)},  # stricter, with the same order
        lambda *_: {"score": rng.randrange(45, 65)},
    )
    assert signals[:2] == ["", ""]
    assert signals[2].startswith("Low agreement on score: a correlation of")


def test_constant_slider_is_same_answer():
    study = create_rating_study(make_question("score", "slider"))
    signals = list_signals(study, lambda index, _: {"score": index}, lambda *_: {"score": 50})
    assert signals == ["", "Gave the same answer every time"]


def test_sparse_checklist_gives_no_signal():
    strategies = [
        lambda index, _, period=period: {"faults": ["long"] * (index % period == 6)}
        for period in (7, 11)
    ]
    study = create_rating_study(FAULTS, 20)
    assert list_signals(study, *strategies, lambda *_: {"faults": []}) == ["", "", ""]


@pytest.mark.parametrize(
    ("question", "marked", "blank", "expected"),
    [
        (FAULTS, ["long"], [], "Nothing marked in faults: 20 of 20 times, where 50% is usual"),
        (
            make_question("faults", "spans", "wrong"),
            [{"start": 0, "end": 3, "category": "wrong"}],
            [],
            "Nothing marked in faults: 20 of 20 times",
        ),
        (make_question("faults", "slider", allow_na=True), 7, "na", "Not applicable in faults: 20"),
    ],
    ids=["checklist", "spans", "not-applicable"],
)
def test_frequent_blanks_are_signal(question, marked, blank, expected):
    strategies = [lambda index, _: {"faults": marked if index % 2 else blank}] * 2
    study = create_rating_study(question, 20)
    signals = list_signals(study, *strategies, lambda *_: {"faults": blank})
    assert "is usual" not in signals[0] + signals[1]
    assert signals[2].startswith(expected)


def test_position_bias_in_graded_preference():
    study = create_study(
        samples.create_dataset(count=12), "pairwise", make_question("vote", points=5)
    )
    signals = list_signals(
        study,
        lambda index, texts: {"vote": (1 + index % 2) * (1 if "smooth" in texts[1] else -1)},
        lambda index, _: {"vote": -1 - index % 2},
    )
    assert signals == ["", "Chose the left side in 12 of 12 preferences"]


def test_position_bias_and_constant_ties_in_ranking():
    dataset = samples.create_dataset(count=12, systems=THREE_SYSTEMS)
    Response.objects.filter(item__key="i0", system__name__in=["good", "poor"]).update(text="Same")
    study = create_study(dataset, "ranking", make_question("order"), per_item=4)
    signals = list_signals(
        study,
        rank_by_text,
        rank_by_text,
        lambda _, texts: {"order": [1, 2, 3][: len(texts)]},
        lambda _, texts: {"order": [1] * len(texts)},
    )
    assert signals[:2] == ["", ""]
    assert signals[2].startswith("Chose position 1 as best in 12 of 12 rankings")
    assert signals[3].startswith("Gave the same answer every time | Low agreement: 0%")


def test_position_bias_in_best_worst():
    dataset = samples.create_dataset(count=12, systems=THREE_SYSTEMS)
    signals = list_signals(
        create_study(dataset, "ranking", make_question("order", "best_worst")),
        lambda _, texts: {
            "order": {"best": texts.index(max(texts)), "worst": texts.index(min(texts))}
        },
        lambda index, _: {"order": {"best": index % 2, "worst": 2}},
    )
    assert signals == ["", "Chose position 3 as worst in 12 of 12 rankings"]


def test_repeated_and_copied_rationales():
    def write_rationale(index, _):
        return {
            "why": "短い"
            if index < 3
            else f"{index}番目の返事は質問にきちんと答えていないと思います"
        }

    signals = list_signals(
        create_rating_study(make_question("why", "text")),
        write_rationale,
        lambda index, _: {"why": ["It is fine.", "it is  FINE"][index % 2]},
        write_rationale,
    )
    assert signals == [
        "",
        "Repeated an earlier text in why: 11 of 12 answers",
        "Same text as another annotator in why: 9 of 12 answers",
    ]


def test_rehearsal_answers_to_earlier_questions_are_not_parsed(admin):
    study = create_rating_study(make_question("score", "slider"), 2)
    add_answers(study, lambda *_: {"score": 50})
    study.participants.update(confirmation_status=Participant.ConfirmationStatus.REHEARSAL)
    study.answers.update(status="rehearsal")
    changes = {"questions": [make_question("score", per_turn=True)]}
    update_study(study, StudyChanges(config=changes), SYSTEM)
    assert analyzer.get_quality_summary(study).agreement[0].percent is None
    assert "0 answers" in admin.read_page("/studies/trial/answers/?rows=all")


@pytest.mark.parametrize(
    ("turn_counts", "settings", "expected"),
    [
        ((1, 1), {"per_turn": True}, "Every response is a single reply"),
        ((2, 3), {"per_turn": True}, "In 6 of the tasks the responses have different numbers"),
        ((31, 31), {"per_turn": True, "per_response": True, "type": "slider"}, "for 62 answers"),
        ((2, 2), {"required": False}, "No question is always required"),
        ((2, 2), {"per_turn": True}, None),
    ],
)
def test_question_warnings(dataset, turn_counts, settings, expected):
    for system, count in zip(THREE_SYSTEMS, turn_counts, strict=False):
        make_dialogues(count, system__name=system)
    study = create_study(dataset, "pairwise", make_question("vote", **settings))
    assert [expected in text for text in preflight.list_warnings(study)] == [True] * bool(expected)


@pytest.mark.parametrize(
    ("kind", "question"),
    [
        ("pairwise", make_question("score", "slider", per_response=True)),
        ("ranking", make_question("order")),
    ],
)
def test_copied_system_is_warned_of_without_automatic_ties(kind, question):
    dataset = samples.create_dataset(count=2, systems=THREE_SYSTEMS)
    Response.objects.exclude(system__name="good").update(text="Same")
    [warning] = preflight.list_warnings(create_study(dataset, kind, question))
    assert "other" in warning and "the same output" in warning
