"""Exports, releases and exclusions of studies with each question type. Raters are simulated."""

from dataclasses import asdict
from statistics import stdev

import pytest

from annotation.participants import statuses
from annotation.participants.retraction import erase_responses
from core.actors import SYSTEM
from core.exceptions import UserError
from dialogues.files import InputFile
from dialogues.models import Response
from reports.options import AgreementOptions
from reports.sources.files import build_file_report
from reports.sources.study.report import build_study_report
from tests.support import rankings, samples
from tests.support.answers import add_answers, create_study, make_question
from tests.support.chats import ChatRater, create_chat_study
from tests.support.judgements import render_report
from tests.support.raters import Rater
from tests.support.reports import assert_export_repeats_report, export_study

pytestmark = pytest.mark.django_db
MARK = {"start": 2, "end": 8, "category": "wrong"}


def rank_in_display_order(index, responses):
    return {"order": "na" if index == 0 else list(range(1, len(responses) + 1))}


def prefer_left(index, responses):
    return {"order": "na" if index == 0 else "left"}


@pytest.mark.parametrize(
    ("kind", "strategy"), [("pairwise", prefer_left), ("ranking", rank_in_display_order)]
)
def test_overlapping_exports_count_ties_and_missing_answers_once(kind, strategy):
    dataset = rankings.import_texts([["x", "x", "x"], ["x", "x", "y"], *["uuv", "uvw", "uvv"]])
    study = create_study(dataset, kind, make_question("order", allow_na=True), per_item=2)
    add_answers(study, strategy, strategy)
    expected = build_study_report(study).questions["order"]
    file = export_study(study, "jsonl")
    for files in ([export_study(study), file], [InputFile("twice.jsonl", file.data * 2)]):
        question = build_file_report(files, AgreementOptions()).questions["order"]
        assert asdict(question) | {"notes": []} == asdict(expected) | {"notes": []}


@pytest.mark.parametrize(
    ("value", "settings"),
    [
        (5, [{"type": "slider", "max": 10}, {"type": "slider"}]),
        (2, [{"points": 7}, {"points": 5}]),
        (["a"], [{"type": "multi_choice", "choices": choices} for choices in ("a b", "a")]),
        (2, [{"type": "choice", "choices": choices} for choices in ("1 2 3", "1 2 3 4 5")]),
        ("b", [{"type": "choice", "choices": choices} for choices in ("a b c", "a b")]),
        ("b", [{"type": "choice", "choices": c, "level": "ordinal"} for c in ("a b c", "b a c")]),
    ],
)
def test_exports_with_different_scales_are_not_pooled(dataset, value, settings):
    files = []
    for number, fields in enumerate(settings):
        question = make_question("fit", **fields)
        study = create_study(dataset, "pairwise", question, name=f"s{number}", per_item=1)
        add_answers(study, lambda index, responses: {"fit": value})
        files.append(InputFile(f"{number}.csv", export_study(study).data))
    with pytest.raises(UserError, match="'fit' has several scales"):
        build_file_report(files, AgreementOptions())


def test_exports_with_reordered_nominal_choices_are_pooled(dataset):
    files = []
    for number, choices in enumerate(["yes no", "no yes"]):
        question = make_question("fit", "choice", choices)
        study = create_study(dataset, "pairwise", question, name=f"s{number}", per_item=1)
        add_answers(study, lambda index, responses: {"fit": "yes"})
        files.append(InputFile(f"{number}.csv", export_study(study).data))
    assert build_file_report(files, AgreementOptions()).questions["fit"].answers == 12


@pytest.mark.parametrize("per_item", [1, 2])
def test_chat_export_repeats_ranking_of_bots(per_item):
    study = create_chat_study(per_item=per_item)
    for offset in range(per_item):
        ChatRater(study.link).complete_tasks({"alpha": 20 + offset, "beta": 70 + offset})
    ranking = assert_export_repeats_report(study, ["csv", "parquet"]).questions["overall"].ranking
    assert [row.system for row in ranking] == ["beta", "alpha"]
    report = build_file_report([export_study(study)], AgreementOptions())
    assert b"Ranking: overall" in render_report(report, "text")


def test_ranking_export_has_the_texts_of_a_disputed_task():
    dataset = rankings.import_texts(rankings.make_texts(3, 2))
    questions = make_question("sure", "choice", "yes no"), make_question("order")
    study = create_study(dataset, "ranking", *questions, per_item=2)
    add_answers(
        study,
        lambda index, responses: {"sure": "yes", "order": [1, 2, 3]},
        lambda index, responses: {"sure": "no", "order": [1, 2, 3]},
    )
    assert_export_repeats_report(study, ["csv"])


def test_marks_do_not_quote_the_placeholder_of_an_erased_response(dataset, admin):
    study = create_study(dataset, "rating", make_question("errors", "spans", "wrong"), per_item=1)
    add_answers(study, lambda index, responses: {"errors": [MARK]})
    erase_responses(Response.objects.filter(system__name="poor"))
    report = assert_export_repeats_report(study, ["jsonl"])
    assert [row.text for row in report.questions["errors"].marked_texts] == ["smooth"]
    assert "wrong: 2 to 8" in admin.read_page(f"/studies/{study.name}/answers/")


def test_undo_deletes_free_texts(dataset):
    questions = make_question("fit"), make_question("why", "text")
    rater = Rater((study := create_study(dataset, "rating", *questions)).link)
    [task] = rater.answer_tasks(lambda task: {"fit": 2, "why": "I am Ada"}, limit=1)
    assert rater.undo_answer(task).status_code == 200
    assert study.answers.get().values == {"fit": "2"}


def test_exclusion_note_covers_ratings_of_each_side():
    def rate_sides(good_score):
        return lambda index, responses: {
            "fit": {
                side: good_score if "smooth" in text else 3
                for side, text in zip(("left", "right"), responses, strict=True)
            }
        }

    dataset, question = (
        samples.create_dataset(count=8),
        make_question("fit", "choice", per_response=True),
    )
    study = create_study(dataset, "pairwise", question, per_item=2, inference="panel")
    _, excluded = add_answers(study, rate_sides(5), rate_sides(1))
    statuses.exclude_participant(excluded, "Contrary", SYSTEM)
    Rater(study.link).answer_tasks(lambda task: rate_sides(3)(0, [task["left"], task["right"]]))
    report = build_study_report(study)
    assert report.exclusions.changed_verdicts == ["good vs. poor on fit: neither would win"]


def test_methods_describe_rankings_sliders_and_spans(dataset, admin):
    questions = make_question("score", "slider"), make_question("errors", "spans", "wrong")
    study = create_study(dataset, "rating", *questions, per_item=2)
    add_answers(study, *[lambda index, responses: {"score": index, "errors": [MARK]}] * 2)
    text = admin.export_archive(study.name)["methods.md"]
    assert "On score, interval alpha was 1.000" in text
    assert "On errors, character F1 was 1.000" in text

    dataset = rankings.import_texts(rankings.make_texts(3, 2))
    study = create_study(dataset, "ranking", make_question("ends", "best_worst"), name="ends")
    add_answers(study, lambda index, responses: {"ends": {"best": 0, "worst": 1}})
    text = admin.export_archive(study.name)["methods.md"]
    assert "Every two responses on a screen" in text and "were not ordered" in text
    assert "&#x27;" not in text


@pytest.mark.parametrize(
    ("type", "choices"), [("multi_choice", "na rude"), ("spans", "NA"), ("choice", "yes Na")]
)
def test_choice_that_would_be_confused_with_not_applicable_is_refused(dataset, type, choices):
    with pytest.raises(UserError, match="has allow_na and a choice"):
        create_study(dataset, "strategy", make_question("fit", type, choices, allow_na=True))


def test_z_scores_pool_only_questions_with_the_same_range(dataset):
    def rate(index, responses):
        is_good = "smooth" in responses[0]
        return {"fit": 4 if is_good else 2, "score": 90 if is_good else 70}

    questions = make_question("fit"), make_question("score", "slider")
    study = create_study(dataset, "rating", *questions, per_item=1)
    add_answers(study, rate)
    expected = 1 / stdev([-1, 1] * 6)
    for question in assert_export_repeats_report(study, ["csv"]).questions.values():
        assert [row.z_mean for row in question.systems] == pytest.approx([expected, -expected])


def test_release_has_the_json_lines_export(dataset, admin):
    questions = make_question("tags", "multi_choice", "a b"), make_question("bad", "spans", "wrong")
    study = create_study(dataset, "rating", *questions, per_item=1)
    add_answers(study, lambda index, responses: {"tags": ["a", "b"], "bad": [MARK]})
    released = admin.export_archive(study.name)["answers.jsonl"]
    assert released == export_study(study, "jsonl").data.decode()
