"""The values of each basic question type, and the modifiers that all types share."""

import pytest

from annotation.config import StudyConfig
from annotation.kinds import get_kind
from annotation.questions import parts
from core.exceptions import InvalidAnswerError, UserError
from dialogues.messages import Message

CHOICES = [{"value": "long"}, {"value": "rude"}]
SLIDER, TEXT = {"type": "slider"}, {"type": "text"}
CHECKLIST = {"type": "multi_choice", "choices": CHOICES}
DIALOGUE = (Message("assistant", "One"), Message("user", "And?"), Message("assistant", "Two"))
KIND = get_kind("pairwise")


def build_questions(*fields):
    questions = [
        {"key": f"q{number}", "prompt": "Well?"} | entry for number, entry in enumerate(fields, 1)
    ]
    config = StudyConfig(title="Title", instructions="Judge.", questions=questions)
    KIND.check_questions(config)
    return KIND.build_questions(config)


def clean_values(questions, **sent):
    """The dialogue is stored first and displayed on the right."""
    return parts.clean_values(questions, KIND.get_display([DIALOGUE, "A reply"], 1), sent)


@pytest.mark.parametrize(
    ("fields", "value", "label"),
    [
        (SLIDER, 0, 0),
        (SLIDER | {"min": -1, "max": 1, "step": 0.1}, 0.1 + 0.2, 0.3),
        (SLIDER | {"allow_na": True}, "na", "na"),
        (CHECKLIST, ["rude", "long", "rude"], ["long", "rude"]),
        (CHECKLIST, [], []),
        (TEXT, " Two\nlines ", "Two\nlines"),
        ({"points": 5}, -2, "b2"),
        ({"points": 7}, "3", "a3"),
        ({"points": 5}, 0, "tie"),
        ({"points": 2}, "left", "b"),
        (SLIDER | {"per_response": True}, {"left": 1, "right": 2}, [2, 1]),
        (
            SLIDER | {"per_response": True, "per_turn": True, "required": False},
            {"left": [1], "right": [None, 3]},
            [[None, 3], [1]],
        ),
    ],
)
def test_value_is_stored_as_label(fields, value, label):
    assert clean_values(build_questions(fields), q1=value) == {"q1": label}


@pytest.mark.parametrize(
    ("fields", "value"),
    [
        *((SLIDER, value) for value in (None, 101, 0.5, True, "5", "na", float("nan"), 10**400)),
        *((CHECKLIST, value) for value in (None, "long", ["other"], [["long"]])),
        *((TEXT, value) for value in (" ", 5, "\0", "x" * 2_001)),
        ({"points": 2}, "tie"),
        ({"points": 5}, 3),
        ({"points": 5}, "left"),
        (SLIDER | {"per_response": True}, {"left": 1}),
        (SLIDER | {"per_response": True}, [1, 2]),
        (SLIDER | {"per_response": True, "per_turn": True}, {"left": [1], "right": [2]}),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_invalid_value_is_refused(fields, value):
    with pytest.raises(InvalidAnswerError) as error:
        clean_values(build_questions(fields), q1=value)
    assert list(error.value.messages) == ["q1"]


def test_blank_optional_answer_is_not_stored():
    assert clean_values(build_questions(TEXT | {"required": False}), q1=" ") == {}


def test_condition_applies_to_each_side():
    questions = build_questions(
        CHECKLIST | {"per_response": True}, TEXT | {"per_response": True, "show_if": {"q1": "rude"}}
    )
    ticks = {"left": ["long", "rude"], "right": []}
    stored = clean_values(questions, q1=ticks, q2={"left": "Curt", "right": "Not asked"})
    assert stored["q2"] == [None, "Curt"]
    with pytest.raises(InvalidAnswerError):
        clean_values(questions, q1=ticks)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ([SLIDER | {"step": 7}], "whole steps"),
        ([SLIDER | {"choices": CHOICES}], "captions"),
        ([TEXT | {"min": 1}], "takes no min"),
        ([SLIDER, TEXT | {"show_if": {"q1": 5}}], "no fixed values"),
        ([CHECKLIST, TEXT | {"show_if": {"q1": "odd"}}], "long, rude"),
    ],
)
def test_invalid_config_is_refused(fields, message):
    with pytest.raises(UserError, match=message):
        build_questions(*fields)
