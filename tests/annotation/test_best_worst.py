"""The best_worst question type, from the annotator API to the report."""

import pytest

from annotation.quality.analyzer import QualityAnalyzer
from tests.support.rankings import create_ranking_study, get_qualities, make_texts
from tests.support.raters import Rater, complete_study
from tests.support.reports import assert_export_repeats_report

pytestmark = pytest.mark.django_db
CONFIG = {"questions": [{"key": "pick", "prompt": "Which?", "type": "best_worst"}]}


def choose_extremes(task):
    qualities = get_qualities(task)
    best, worst = qualities.index(min(qualities)), qualities.index(max(qualities))
    return {"pick": {"best": best, "worst": worst}}


def test_choice_is_validated_and_stored_by_response():
    study = create_ranking_study(make_texts(4, 1), config=CONFIG)
    rater = Rater(study.link)
    pairs = [(0, 0), (0, 4), (-1, 0), (0, None), (True, 0), ("0", 1)]
    for value in [*({"best": best, "worst": worst} for best, worst in pairs), {"best": 0}, [0, 1]]:
        assert "the worst" in rater.submit_answer({"pick": value}).json()["pick"][0]
    rater.answer_tasks(choose_extremes)
    assert study.answers.get().values == {"pick": ["best", "middle", "middle", "worst"]}


@pytest.mark.parametrize(
    ("best", "worst", "is_passed"), [(1, 2, True), (1, 3, True), (0, 2, False)]
)
def test_practice_accepts_any_response_of_an_extreme_rank(best, worst, is_passed):
    exercise = {"responses": list("abcd"), "right": {"pick": [2, 1, 3, 3]}}
    study = create_ranking_study(make_texts(3, 1), config=CONFIG | {"practice": [exercise]})
    reply = Rater(study.link).submit_answer({"pick": {"best": best, "worst": worst}})
    assert reply.json()["feedback"]["passed"] == is_passed


@pytest.mark.parametrize("is_attentive", [True, False])
def test_generated_check_fails_if_unrelated_response_is_best(is_attentive):
    study = create_ranking_study(make_texts(4, 4), config=CONFIG | {"auto_checks": "pick"})

    def choose_answer(task):
        topic = task["context"][0].rstrip(".").split()[-1]
        order = sorted(range(4), key=lambda index: topic not in task["responses"][index])
        best, worst = (order[0], order[-1]) if is_attentive else (order[-1], order[0])
        return {"pick": {"best": best, "worst": worst}}

    Rater(study.link).answer_tasks(choose_answer)
    assert study.answers.get(status="check").is_passed == is_attentive


def test_middle_responses_count_as_neither_in_report_and_export():
    rows = [*make_texts(4, 2), ["0 a", "1 b", "1 b", "0 a"], ["0 all"] * 4]
    study = create_ranking_study(rows, config=CONFIG, per_item=2)
    complete_study(study, choose_extremes)
    question = assert_export_repeats_report(study).questions["pick"]
    counts = {
        (pair.a, pair.b): (pair.win, pair.tie, pair.neither, pair.lose) for pair in question.pairs
    }
    assert [counts["s0", "s1"], counts["s1", "s2"], counts["s2", "s3"]] == [
        (6, 2, 0, 0),
        (0, 4, 4, 0),
        (4, 2, 0, 2),
    ]
    assert any("were not ordered" in note for note in question.notes)
    assert QualityAnalyzer(study).build_summary().agreement[0].percent == 100
