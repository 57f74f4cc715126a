"""How a release describes question types and modifiers."""

import pytest

from tests.support import samples

QUESTIONS = [
    {"key": "better", "prompt": "Which is better?", "points": 5, "allow_na": True},
    {
        "key": "why",
        "prompt": "Why?",
        "type": "text",
        "required": False,
        "show_if": {"better": [-2, 2]},
    },
    {
        "key": "score",
        "prompt": "How good?",
        "type": "slider",
        "per_response": True,
        "choices": [{"value": 100, "label": "Perfect"}],
    },
    {
        "key": "faults",
        "prompt": "What is wrong?",
        "type": "multi_choice",
        "per_turn": True,
        "choices": [{"value": "rude", "label": "Rude"}],
    },
]
RULES = [
    "It may be left unanswered.",
    "only if “Which is better?” was answered: Reply 1 is much better / Reply 2 is much better.",
    "from 0 to 100, in steps of 1. The slider starts unset. It is asked of each reply.",
    "Choose all that apply. It is asked of each of the assistant’s turns.",
    *("Not applicable", "None of these", "Perfect"),
]


@pytest.mark.one_database
def test_types_and_modifiers_are_described(dataset, admin):
    samples.create_sample_study(dataset, config={"questions": QUESTIONS})
    release = admin.export_archive("trial")
    for name in ("instructions.md", "datasheet.md"):
        assert [rule for rule in RULES if rule not in release[name]] == []


@pytest.mark.one_database
def test_instructions_are_in_study_language(dataset, admin):
    strings = {"What to do": "Hva du skal gjøre", "None of these": "Ingen av disse"}
    config = {"questions": QUESTIONS, "language": "nb", "strings": strings}
    samples.create_sample_study(dataset, config=config)
    release = admin.export_archive("trial")
    assert "## Hva du skal gjøre" in release["instructions.md"]
    assert "- Ingen av disse" in release["instructions.md"]
    assert "Rude / Ingen av disse" in release["datasheet.md"]
