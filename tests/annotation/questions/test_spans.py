"""The `spans` question type: validation, export, and the rule for exercises."""

import pytest

from annotation.config import StudyConfig
from annotation.kinds import get_kind
from annotation.questions import parts
from annotation.questions.spans import MAX_SPAN_COUNT
from core.exceptions import InvalidAnswerError, UserError
from dialogues.messages import Message, format_response_text

REPLY = "🦉 Owls hunt at night. They can turn their heads all the way round, and they live on Mars."
DIALOGUE = (
    Message("system", "Be brief."),
    Message("assistant", "Owls live on Mars.\nTruly."),
    Message("user", "Are you sure?"),
    Message("assistant", "No, they live in barns."),
)
QUESTION = {
    "key": "errors",
    "prompt": "Mark the errors",
    "type": "spans",
    "choices": [{"value": "wrong"}, {"value": "vague"}],
}


def build_question(kind="rating", practice=(), **fields):
    changes = {"questions": [QUESTION | fields], "practice": list(practice)}
    config = get_kind(kind).apply_changes(StudyConfig(title="T", instructions="I"), changes)
    return get_kind(kind).build_questions(config)[0]


def mark(passage, category="wrong", text=REPLY):
    start = text.index(passage)
    return {"start": start, "end": start + len(passage), "category": category}


def clean_spans(value, response=REPLY, **fields):
    display = get_kind("rating").get_display([response])
    return parts.clean_values([build_question(**fields)], display, {"errors": value})["errors"]


def test_overlapping_spans_are_sorted_without_duplicates_or_text():
    spans = [mark("on Mars"), mark("live on", "vague"), mark("on Mars") | {"text": "on Mars"}]
    assert clean_spans(spans) == [mark("live on", "vague"), mark("on Mars")]


def test_empty_list_is_an_answer():
    assert clean_spans([]) == []
    assert build_question().format_label([], REPLY) == "nothing marked"


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (None, "Nothing to mark"),
        ("Mars", "Nothing to mark"),
        ([[0, 4]], "start, end and category"),
        ([mark("Mars", "rude")], "wrong, vague"),
        ([mark("Mars") | {"start": True}], "integers"),
        ([mark("Mars") | {"start": 4, "end": 4}], "start before end"),
        ([mark("Mars") | {"start": -1}], f"0 to {len(REPLY)}"),
        ([mark("Mars.") | {"end": len(REPLY) + 1}], f"0 to {len(REPLY)}"),  # a UTF-16 offset
        ([mark("Mars")] * (MAX_SPAN_COUNT + 1), f"at most {MAX_SPAN_COUNT}"),
    ],
)
def test_invalid_value_is_refused(value, message):
    with pytest.raises(InvalidAnswerError) as caught:
        clean_spans(value)
    assert message in caught.value.messages["errors"]


def test_only_assistant_turns_of_a_transcript_can_be_marked():
    transcript = format_response_text(DIALOGUE)
    spans = [mark(DIALOGUE[index].content, text=transcript) for index in (1, 3)]
    assert clean_spans(spans, DIALOGUE) == spans
    for passage in ("sure", "Assistant", "Truly.\n\nUser"):
        with pytest.raises(InvalidAnswerError):
            clean_spans([mark(passage, text=transcript)], DIALOGUE)


def test_export_adds_text_until_the_response_is_erased():
    question, label = build_question(), [mark("🦉 Owls")]
    assert question.export_label(label, REPLY) == [mark("🦉 Owls") | {"text": "🦉 Owls"}]
    assert question.export_label(label, "") == [mark("🦉 Owls") | {"text": ""}]
    assert question.format_label(label, REPLY) == "wrong: “🦉 Owls”"
    assert question.format_label(label, None) == "wrong: 0 to 6"


@pytest.mark.parametrize(
    ("expected", "label", "is_passed"),
    [
        (["live on Mars"], [mark("live on Mars", "vague")], True),
        (["wrong: live on Mars"], [mark("on Mars")], True),
        (["wrong: live on Mars"], [mark("and they live on Mars.")], True),
        (["wrong: live on Mars"], [mark("live on Mars", "vague")], False),
        (["live on Mars"], [mark("Mars")], False),
        (["live on Mars", "all the way round"], [mark("live on Mars")], False),
        (["live on Mars"], [], False),
        (["live on Mars"], [mark(REPLY)], False),
        ([REPLY[7:]], [mark(REPLY)], False),
        ([], [], True),
        ([], [mark("🦉")], False),
    ],
)
def test_exercise_rule(expected, label, is_passed):
    question = build_question(practice=[{"responses": [REPLY], "right": {"errors": expected}}])
    display = get_kind("rating").get_display([REPLY])
    assert parts.is_passed(question, label, expected, display) is is_passed


@pytest.mark.parametrize("per_turn", [False, True])
@pytest.mark.parametrize(
    ("passage", "message"),
    [("Venus", "exact quotations"), ("hey", "occurs 2 times"), (REPLY, "marking everything")],
)
def test_invalid_passage_is_refused(passage, message, per_turn):
    with pytest.raises(UserError, match=message):
        exercise = {"responses": [REPLY], "right": {"errors": [passage]}}
        build_question(practice=[exercise], per_turn=per_turn)


def test_passage_is_expected_only_in_the_response_that_has_it():
    responses, expected = ["Owls are birds.", REPLY], ["on Mars"]
    exercise = {"responses": responses, "right": {"errors": expected}}
    question = build_question("pairwise", [exercise], per_response=True)
    display = get_kind("pairwise").get_display(responses)
    assert parts.is_passed(question, [[], [mark("on Mars")]], expected, display)
    assert not parts.is_passed(question, [[mark("Owls")], [mark("on Mars")]], expected, display)


def test_question_needs_a_category():
    with pytest.raises(UserError, match="at least one choice"):
        build_question(choices=[])
