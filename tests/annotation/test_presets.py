"""The presets, and what becomes of their texts when a config replaces their questions."""

import pytest

from annotation.kinds import get_kinds, get_kinds_by_preset

YES_OR_NO = [{"value": "yes"}, {"value": "no"}]


def apply_questions(preset_name, *questions):
    kind = get_kinds_by_preset()[preset_name]
    config = kind.presets[preset_name].config
    changes = {"questions": [{"key": "own", "prompt": "Well?"} | fields for fields in questions]}
    return config, kind.apply_changes(config, changes)


@pytest.mark.parametrize(("name", "kind"), get_kinds_by_preset().items())
def test_preset_is_valid_and_keeps_its_texts(name, kind):
    config = kind.presets[name].config
    assert kind.apply_changes(config, {}) == config


def test_default_presets_are_as_released():
    defaults = {name: next(iter(kind.presets)) for name, kind in get_kinds().items()}
    assert defaults.items() >= {
        ("pairwise", "c2t2-pairwise"),
        ("rating", "likert"),
        ("strategy", "otters-strategies"),
        ("transition", "otters-collection"),
    }


@pytest.mark.parametrize(
    ("name", "question", "phrase"),
    [
        ("c2t2-pairwise", {"points": 2}, "cannot separate"),
        ("likert", {"type": "text"}, "scale"),
        ("side-by-side", {"key": "overall"}, "Much better"),
        ("side-by-side", {"points": 7}, "correct"),
        ("whole-dialogue", {}, "must pick"),
        ("direct-assessment", {"key": "overall"}, "slider"),
        ("faithfulness", {"type": "spans", "choices": YES_OR_NO}, "factual"),
    ],
)
def test_other_questions_replace_instructions(name, question, phrase):
    before, after = apply_questions(name, question)
    assert phrase in before.instructions
    assert phrase not in after.instructions
    assert after.title != before.title


@pytest.mark.parametrize(
    ("name", "question"),
    [
        ("c2t2-pairwise", {}),
        ("likert", {"choices": YES_OR_NO}),
        ("side-by-side", {"key": "overall", "points": 7}),
        ("whole-dialogue", {"points": 2}),
        ("direct-assessment", {"type": "slider"}),
    ],
)
def test_questions_of_same_form_keep_instructions(name, question):
    before, after = apply_questions(name, question)
    assert (after.title, after.instructions) == (before.title, before.instructions)
