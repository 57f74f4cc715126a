"""Every question type in one study, from practice to release. Raters are simulated."""

import random

import pytest

from tests.support import samples
from tests.support.question_matrix import create_dialogues, draw_answer, list_questions
from tests.support.raters import Rater
from tests.support.reports import assert_export_repeats_report


@pytest.mark.parametrize(
    ("kind", "modifiers"),
    [("pairwise", {"per_response": True, "per_turn": True}), ("ranking", {"required": False})],
)
def test_export_repeats_report(admin, kind, modifiers):
    config = {"questions": list_questions(kind, allow_na=True, **modifiers)}
    options = {"systems": ["s_a", "s&b"]} if kind == "pairwise" else {}
    study = samples.create_sample_study(
        create_dialogues(), kind, config=config, per_item=2, **options
    )
    rng = random.Random(1)
    for _ in range(2):
        Rater(study.link).answer_tasks(lambda task: draw_answer(study, task, rng))
    assert_export_repeats_report(study, ["csv"])
    assert admin.export_rows(study.name, "consensus")
    for page in ("", "answers/", "annotators/", "disagreements/"):
        assert admin.get(f"/studies/{study.name}/{page}").status_code == 200
