"""Parquet exports. Annotators are simulated."""

import io
import json
import random

import pyarrow
import pytest
from django.core.management import call_command
from pyarrow import parquet

from reports.exports import answers
from tests.support import question_matrix, rankings, samples
from tests.support.answers import add_answers, create_study, make_question
from tests.support.judgements import export_bytes
from tests.support.raters import Rater
from tests.support.reports import assert_export_repeats_report

pytestmark = pytest.mark.django_db
MARK = {"start": 2, "end": 8, "category": "wrong"}


def read_table(study, **options):
    return parquet.ParquetFile(io.BytesIO(export_bytes(study, "parquet", **options))).read()


@pytest.mark.parametrize(
    ("settings", "value", "expected"),
    [
        ({"type": "choice", "choices": "-1 0 1"}, -1, -1),
        ({"type": "choice", "choices": "01 02"}, "01", "01"),
        ({"type": "choice", "choices": "inf 1"}, "1", "1"),
        ({"type": "slider"}, 70, 70),
        ({"type": "slider", "max": 1, "step": 0.1}, 1, 1.0),
        ({"type": "text"}, "=1+1", "=1+1"),
        ({"type": "multi_choice", "choices": "a b"}, [], []),
        ({"type": "spans", "choices": "wrong"}, [MARK], [MARK | {"text": "smooth"}]),
    ],
)
def test_label_has_the_type_of_its_question(dataset, settings, value, expected):
    study = create_study(dataset, "strategy", make_question("q", **settings), systems=["good"])
    add_answers(study, lambda index, responses: {"q": value})
    row = read_table(study).to_pylist()[0]
    assert repr(row["label"]) == repr(expected)
    assert (row["context"], type(row["task"]), row["seconds"]) == (["I like thing0."], int, 9.0)
    assert_export_repeats_report(study, ["parquet"])


@pytest.mark.parametrize(
    ("type", "value", "expected"),
    [("ranking", [2, 1], {1, 2}), ("best_worst", {"best": 0, "worst": 1}, {"best", "worst"})],
)
def test_ranks_are_numbers_and_extremes_are_text(type, value, expected):
    dataset = rankings.import_texts(rankings.make_texts(3, 2))
    study = create_study(dataset, "ranking", make_question("q", type))
    add_answers(study, lambda index, responses: {"q": [*value, 3] if type == "ranking" else value})
    assert set(read_table(study)["label"].to_pylist()) >= expected


def test_mixed_labels_are_text_beside_typed_columns(dataset):
    questions = [
        make_question("fit", allow_na=True),
        make_question("tags", "multi_choice", "a b"),
        make_question("why", "text"),
    ]
    study = create_study(dataset, "rating", *questions, per_item=1)
    add_answers(
        study,
        lambda index, responses: {"fit": 4 if index else "na", "tags": ["a", "b"], "why": "7"},
    )
    table = read_table(study).select(["label", "label_number", "label_choices"])
    assert [tuple(row.values()) for row in table.to_pylist()[:4]] == [
        ("na", None, None),
        ("a\nb", None, ["a", "b"]),
        ("7", None, None),
        ("4", 4, None),
    ]
    row = read_table(study, rows="consensus").to_pylist()[3]
    assert (row["label_choices"], row["basis"]) == (["a", "b"], "one answer")


def test_consensus_has_means_and_no_label_for_unanswered_tasks(dataset):
    study = create_study(dataset, "rating", make_question("score", "slider"), per_item=2)
    table = read_table(study, rows="consensus")
    assert table["label"].type == pyarrow.float64() and table["label"].null_count == len(table)
    add_answers(study, lambda *_: {"score": 1}, lambda *_: {"score": 2})
    row = read_table(study, rows="consensus").to_pylist()[0]
    assert (row["label"], row["votes"]) == (1.5, ["1", "2"])


@pytest.mark.parametrize(
    ("kind", "modifiers"),
    [
        ("pairwise", {"per_response": True}),
        ("pairwise", {"required": False}),
        ("rating", {"per_turn": True}),
        ("ranking", {"allow_na": True}),
    ],
)
def test_agreement_repeats_report_of_every_question_type(kind, modifiers, monkeypatch):
    dataset, rng = question_matrix.create_dialogues(item_count=3), random.Random(0)
    questions = question_matrix.list_questions(kind, **modifiers)
    study = create_study(dataset, kind, *questions, per_item=2, systems=["s_a", "s&b", "c"])
    for _ in range(2):
        Rater(study.link).answer_tasks(lambda task: question_matrix.draw_answer(study, task, rng))
    expected_csv = export_bytes(study, "csv")
    monkeypatch.setattr(answers, "BATCH_ROW_COUNT", 5)
    monkeypatch.setattr("reports.exports.parquet.ROW_GROUP_BYTES", 1)
    assert_export_repeats_report(study, ["parquet"])
    assert export_bytes(study, "csv") == expected_csv
    assert parquet.ParquetFile(io.BytesIO(export_bytes(study, "parquet"))).num_row_groups > 1


def test_command_api_and_page_write_the_same_table(admin, tmp_path):
    study = samples.create_sample_study(question_matrix.create_dialogues(2), sequential=True)
    Rater(study.link).answer_tasks()
    call_command("export", "trial", "-o", path := tmp_path / "a.parquet", "--metadata", "group")
    table = parquet.read_table(path)
    lines = export_bytes(study, "jsonl", metadata=["group"]).splitlines()
    assert table.to_pylist() == list(map(json.loads, lines)) != []
    assert "?format=parquet" in admin.read_page("/studies/trial/export/")
    for prefix in ("/api/v1", ""):
        response = admin.get(f"{prefix}/studies/trial/export/?format=parquet&metadata=group")
        assert "trial-answers.parquet" in response["Content-Disposition"]
        assert response.getvalue() == path.read_bytes()
