"""The pages that edit a study's questions, exercises, questionnaire and language."""

import re

import pytest
from django.conf import settings

from annotation.config import MAX_CHOICE_COUNT, MAX_QUESTION_COUNT
from annotation.forms.questions import list_type_options
from annotation.kinds import get_kind, get_kinds_by_preset
from annotation.models import Participant, Study
from annotation.questionnaire.answers import submit_questionnaire
from annotation.questions import get_question_types
from annotation.questions.base import Question
from tests.support import samples
from tests.support.chats import create_bot
from tests.support.raters import Rater
from tests.support.researchers import FormParser

QUESTIONS_URL, EXERCISES_URL, QUESTIONNAIRE_URL, LANGUAGE_URL = URLS = [
    f"/studies/trial/{page}/"
    for page in ("wording", "checks", "wording/questionnaire", "wording/language")
]
YES_OR_NO = [{"value": "yes"}, {"value": "no"}]
GATE = {"key": "gate", "prompt": "Any errors?", "type": "choice", "choices": YES_OR_NO}
EVERY_TYPE = [
    GATE | {"allow_na": True},
    {"key": "score", "prompt": "Score?", "type": "slider", "min": -1, "max": 1, "step": 0.25},
    {"key": "faults", "prompt": "Faults?", "type": "multi_choice", "choices": YES_OR_NO},
    {"key": "marks", "prompt": "Where?", "type": "spans", "choices": YES_OR_NO},
    {"key": "why", "prompt": "Why?", "type": "text", "show_if": {"gate": ["yes", "na"]}},
]
# Values that a page cannot display exactly.
AWKWARD_CONFIG = {
    "title": "Two\nlines",
    "instructions": "Windows\r\nline ends, and a separator\x1f",
    "language": "pt-BR",
    "questions": [
        *EVERY_TYPE,
        {"key": "plain", "prompt": "A\nB", "level": "nominal", "required": False, "per_turn": True},
        {"key": "own", "prompt": "C", "choices": [{"value": "-1", "label": "D\nE"}, {"value": 2}]},
    ],
    "questionnaire": [GATE | {"level": "ordinal"}, {"key": "age", "prompt": "?", "type": "slider"}],
    "practice": [
        {
            "context": ["[user]", "", "x\r\ny"],
            "knowledge": "Not shown\nin this study",
            "responses": ["[assistant]\nfirst line\nsecond line"],
            "right": {"gate": "na", "faults": [], "marks": ["first line\nsecond"], "own": [2, -1]},
        }
    ],
    "checks": [{"responses": [""], "right": {"score": [0, 1], "marks": []}, "feedback": "Unused"}],
}


def create_study(kind="rating", systems=("good", "poor"), preset=None, **config):
    dataset = samples.create_dataset(count=2, systems=systems)
    if preset == "chat":
        create_bot(dataset, "bot")
    return samples.create_sample_study(dataset, kind, preset=preset, config=config)


def prefix_names(prefix, **fields):
    return {f"{prefix}-{name.replace('__', '-')}": value for name, value in fields.items()}


def save_form(admin, url, *changes):
    """Submit the page with `changes`, and return the stored config."""
    values = {name: value for group in changes for name, value in group.items()}
    response = admin.submit_form(url, **values)
    assert response.status_code == 302, re.findall(r'(?:errorlist|role="alert").*', response.text)
    return Study.objects.get().config


def test_unedited_pages_change_nothing(admin):
    study = create_study(**AWKWARD_CONFIG)
    for url in URLS:
        assert save_form(admin, url) == study.config
    assert Study.objects.get().config_version == 0


def test_edit_keeps_other_fields_of_same_element(admin):
    before = create_study(**AWKWARD_CONFIG).config
    save_form(admin, QUESTIONS_URL, prefix_names("questions-5", help="A hint"))
    after = save_form(admin, EXERCISES_URL, prefix_names("practice-0", feedback="Well done"))
    assert after.questions[5] == before.questions[5].model_copy(update={"help": "A hint"})
    assert after.practice[0] == before.practice[0].model_copy(update={"feedback": "Well done"})


@pytest.mark.parametrize("preset", get_kinds_by_preset())
def test_unedited_translated_preset_is_unchanged(admin, preset):
    study = create_study(None, ("good", "poor", "other"), preset, language="de")
    assert save_form(admin, QUESTIONS_URL) == study.config


@pytest.mark.one_database
def test_largest_config_fits_request_limits(admin):
    choices = [{"value": f"c{index}", "label": "Label"} for index in range(MAX_CHOICE_COUNT)]
    questions = [
        {"key": f"q{index}", "prompt": "Which?", "type": "multi_choice", "choices": choices}
        for index in range(MAX_QUESTION_COUNT)
    ]
    expected = {question["key"]: [row["value"] for row in choices] for question in questions}
    checks = [{"responses": [f"Reply {index}"], "right": expected} for index in range(8)]
    study = create_study(questions=questions, questionnaire=questions, checks=checks)
    for url in (QUESTIONS_URL, QUESTIONNAIRE_URL, f"{EXERCISES_URL}?page=7"):
        values = admin.read_form(url)
        assert sum(map(len, values.values())) < settings.DATA_UPLOAD_MAX_NUMBER_FIELDS
        assert admin.post(url, values).status_code == 302
    assert Study.objects.get().config == study.config


def test_edit_on_later_page_keeps_other_exercises(admin):
    checks = [{"responses": [f"R{index}"], "right": {"naturalness": 5}} for index in range(45)]
    create_study(checks=checks)
    config = save_form(
        admin,
        f"{EXERCISES_URL}?page=2",
        prefix_names("checks-0", response__0="Edited"),
        prefix_names("checks-1", DELETE="on"),
        prefix_names("checks-20", response__0="Added", expected__naturalness="1"),
    )
    expected = [f"R{index}" for index in range(45)] + ["Added"]
    expected[20:22] = ["Edited"]
    assert [check.responses[0] for check in config.checks] == expected


def test_changing_type_drops_fields_of_old_type(admin):
    create_study(questions=[EVERY_TYPE[1]])
    changes = prefix_names("questions-0", type="multi_choice", choices__value=["a", "b"], min="?")
    [question] = save_form(admin, QUESTIONS_URL, changes).questions
    assert (question.type, question.min, question.step) == ("multi_choice", None, None)
    assert [choice.value for choice in question.choices] == ["a", "b"]


def test_replaced_instructions_are_announced(admin):
    create_study(preset="direct-assessment")
    save_form(admin, QUESTIONS_URL, prefix_names("questions-0", type="text"))
    assert "neutral text replaces its instructions and title" in admin.read_page(QUESTIONS_URL)


def test_new_question_takes_every_modifier(admin):
    create_study("pairwise")
    changes = prefix_names(
        "questions-2",
        prompt="How sure?",
        key="sure",
        type="slider",
        max="10",
        points="5",
        show_if="naturalness = left, right; appropriateness=tie",
        **dict.fromkeys(["is_optional", "allow_na", "per_turn", "per_response"], "on"),
    )
    question = save_form(admin, QUESTIONS_URL, changes).questions[2]
    assert question.model_dump(exclude_defaults=True) == {
        "key": "sure",
        "prompt": "How sure?",
        "type": "slider",
        "max": 10,
        "show_if": {"naturalness": ["left", "right"], "appropriateness": ["tie"]},
        "required": False,
        **dict.fromkeys(["allow_na", "per_turn", "per_response"], True),
    }


def test_type_about_one_response_is_asked_of_each_side(admin):
    create_study("pairwise")
    changes = prefix_names("questions-2", prompt="?", key="k", type="spans", choices__value="bad")
    assert save_form(admin, QUESTIONS_URL, changes).questions[2].per_response


def test_nominal_level_takes_effect_in_rating_study(admin):
    create_study()
    config = save_form(admin, QUESTIONS_URL, prefix_names("questions-0", level="nominal"))
    levels = [question.level for question in get_kind("rating").build_questions(config)]
    assert levels == ["nominal", "ordinal"]


def test_new_type_is_offered_with_its_fields(monkeypatch):
    class Stars(Question):
        name, title, config_fields = "stars", "Stars", {"max"}

    monkeypatch.setitem(get_question_types(), "stars", Stars)
    kind = get_kind("rating")
    options = list_type_options(kind, kind.presets["likert"].config)
    assert options["stars"].field_names == {"max", "per_turn"}
    assert "preference" not in options


def test_swapped_keys_follow_into_conditions(admin):
    create_study(questions=EVERY_TYPE)
    changes = {"questions-0-key": "score", "questions-1-key": "gate"}
    assert save_form(admin, QUESTIONS_URL, changes).questions[4].show_if == {"score": ["yes", "na"]}


@pytest.mark.parametrize("typed_key", ["gate", "errors"])
def test_typed_condition_may_use_old_or_new_key(admin, typed_key):
    create_study(questions=EVERY_TYPE)
    changes = {"questions-0-key": "errors", "questions-1-show_if": f"{typed_key} = no"}
    assert save_form(admin, QUESTIONS_URL, changes).questions[1].show_if == {"errors": ["no"]}


def test_position_moves_question(admin):
    create_study(questions=EVERY_TYPE)
    changes = {"questions-3-position": 1, "questions-1-position": 3}
    keys = [question.key for question in save_form(admin, QUESTIONS_URL, changes).questions]
    assert keys == ["marks", "gate", "faults", "score", "why"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"questions-1-step": "0.3"}, "whole steps"),
        ({"questions-1-key": "2nd"}, "must start with a letter"),
        ({"questions-1-key": "GATE"}, "same key"),
        ({"questions-4-show_if": "gate"}, "key = value"),
        ({"questions-4-show_if": "gate = maybe"}, "only these values: yes, no, na"),
        ({"questions-0-DELETE": "on"}, "not an earlier question"),
        ({"questions-2-choices-label": ["", "", "Orphan"]}, "Enter a value for choice 3"),
        ({"questions-5-prompt": "No key?"}, "This field is required"),
        ({"questions-5-help": "Only a hint"}, "This field is required"),
    ],
)
def test_invalid_question_is_refused_and_input_kept(admin, changes, message):
    study = create_study(questions=EVERY_TYPE)
    response = admin.submit_form(QUESTIONS_URL, title="Typed", **changes)
    assert message in response.text
    assert FormParser(response.text).values["title"] == ["Typed"]
    assert Study.objects.get().config == study.config


def test_exercise_takes_expected_answer_of_every_type(admin):
    create_study(questions=EVERY_TYPE)
    changes = prefix_names(
        "checks-0",
        response__0="Yes, it opened in 1850 and has nine floors.",
        na__gate="on",
        expected__score="0.5, 1",
        empty__faults="on",
        expected__marks="Yes, it\r\nno: nine",
    )
    assert save_form(admin, EXERCISES_URL, changes).checks[0].expected_answers == {
        "gate": ["na"],
        "score": ["0.5", "1"],
        "faults": [],
        "marks": ["Yes, it", "no: nine"],
    }


def test_contradictory_expected_answers_are_refused(admin):
    create_study(questions=EVERY_TYPE)
    changes = prefix_names("checks-0", response__0="Hi", na__gate="on", expected__gate="yes")
    assert "exclude each other" in admin.submit_form(EXERCISES_URL, **changes).text


@pytest.mark.parametrize("count", [3, 8])
def test_ranking_exercise_takes_several_responses(admin, count):
    create_study("ranking", ("good", "poor", "other"))
    ranks = list(map(str, range(count, 0, -1)))
    changes = {f"practice-0-response-{index}": f"Reply {index}" for index in range(count)}
    changes["practice-0-expected-quality"] = ", ".join(ranks)
    [exercise] = save_form(admin, EXERCISES_URL, changes).practice
    assert (len(exercise.responses), exercise.expected_answers) == (count, {"quality": ranks})


def test_questionnaire_is_separate_from_questions(admin):
    before = create_study(questions=EVERY_TYPE, questionnaire=[GATE]).config
    assert 'value="spans"' not in admin.read_page(QUESTIONNAIRE_URL)
    after = save_form(
        admin,
        QUESTIONNAIRE_URL,
        prefix_names("questionnaire-0", key="native"),
        prefix_names("questionnaire-1", prompt="Which?", key="k", type="text", show_if="gate = no"),
    )
    assert after.questionnaire[1].show_if == {"native": ["no"]}
    assert after.questions == before.questions


def test_answered_questionnaire_is_frozen(admin):
    rater = Rater(create_study(questionnaire=[GATE]).link)
    submit_questionnaire(Study.objects.get(), Participant.objects.get(), {"gate": "no"})
    assert rater.fetch_task()
    assert "questionnaire-0-prompt" not in admin.read_form(QUESTIONNAIRE_URL)
    assert "questions-0-prompt" in admin.read_form(QUESTIONS_URL)


def test_frozen_questions_are_listed(admin):
    Rater(create_study(questions=[GATE]).link).submit_answer({"gate": "no"})
    page = admin.read_page(QUESTIONS_URL)
    assert "Any errors?" in page
    assert "questions-0-prompt" not in page
