"""The statistics of each question type, from a study and from its export. Raters are simulated."""

import csv
import io
import json
import random
from collections import defaultdict
from statistics import fmean

import krippendorff
import pytest
from nltk.metrics.agreement import AnnotationTask

from core.actors import SYSTEM
from core.exceptions import UserError
from dialogues.files import InputFile
from dialogues.imports import ImportOptions, import_files
from dialogues.models import Dataset
from reports import renderers
from reports.builder import build_document
from reports.options import AgreementOptions
from reports.sources.files import build_file_report
from reports.sources.study.report import build_study_report
from reports.summary import build_summary
from tests.support.raters import complete_study
from tests.support.reports import assert_export_repeats_report, export_study
from tests.support.samples import create_dataset, create_sample_study, to_csv

pytestmark = pytest.mark.django_db
ERRORS = ["vague", "rude", "wrong"]


def make_question(key, values=(), **fields):
    choices = [{"value": value} for value in values]
    return {"key": key, "prompt": f"{key}?", "choices": choices, **fields}


def run_study(kind, questions, choose_answer, dataset=None, **settings):
    dataset = dataset or create_dataset(count=8)
    study = create_sample_study(dataset, kind, config={"questions": questions}, **settings)
    complete_study(study, choose_answer)
    return study


def read_export(study):
    return list(map(json.loads, export_study(study, "jsonl").data.splitlines()))


def compute_alpha(rows, level, convert=float):
    units = defaultdict(dict)
    for row in rows:
        units[row["task"]][row["annotator"]] = convert(row["label"])
    annotators = {row["annotator"] for row in rows}
    data = [[unit.get(name, float("nan")) for unit in units.values()] for name in annotators]
    return krippendorff.alpha(data, level_of_measurement=level)


def render_report(report, format):
    file = io.BytesIO()
    renderers.write_document(build_document(report), format, file)
    renderers.write_document(build_summary(report), "text", io.BytesIO())
    return file.getvalue().decode()


def test_slider_has_means_differences_and_interval_alpha():
    rng = random.Random(1)

    def choose_answer(task):
        return {"score": (30 if "smooth" in task["response"] else -20) + rng.randrange(40) / 2}

    questions = [make_question("score", type="slider", min=-50, max=50, step=0.5)]
    study = run_study("rating", questions, choose_answer)
    report = assert_export_repeats_report(study)
    question, rows = report.questions["score"], read_export(study)
    good_mean = fmean(row["label"] for row in rows if row["system"] == "good")
    assert question.systems[0].mean == pytest.approx(good_mean)
    assert question.systems[0].z_mean > 0 and question.differences[0].significant
    assert question.alpha == pytest.approx(compute_alpha(rows, "interval"))
    assert question.labels == [] and list(question.alpha_by_level) == ["interval"]
    assert "of the time" not in " ".join(report.findings)


@pytest.mark.parametrize("fields", [{"allow_na": True}, {"values": [1, 2, 3, "na"]}])
def test_not_applicable_is_missing(fields):
    def choose_answer(task):
        is_missing = "thing0" in task["response"]
        return {"fit": "na" if is_missing else 3 if "smooth" in task["response"] else 1}

    study = run_study("rating", [make_question("fit", **fields)], choose_answer)
    question = assert_export_repeats_report(study).questions["fit"]
    assert [(row.mean, row.items) for row in question.systems] == [(3, 7), (1, 7)]
    assert (question.not_applicable, question.answers) == (6, 42)


def test_not_applicable_choice_is_missing_among_categories():
    questions = [make_question("tone", ["warm", "cold", "na"], allow_na=True)]
    study = run_study(
        "strategy", questions, lambda task: {"tone": "na" if "curt" in task["response"] else "warm"}
    )
    question = assert_export_repeats_report(study, ["csv"]).questions["tone"]
    assert (question.not_applicable, question.answers) == (16, 16)


def test_checklist_has_rates_tests_and_masi_alpha():
    rng = random.Random(2)

    def choose_answer(task):
        errors = [label for label in ("vague", "wrong") if rng.random() < 0.4]
        return {"errors": errors + ["rude"] * ("curt" in task["response"])}

    def compute_masi_distance(first, second):
        if first == second:
            return 0
        weight = 2 / 3 if first <= second or second <= first else 1 / 3
        return 1 - weight * len(first & second) / len(first | second)

    questions = [make_question("errors", ERRORS, type="multi_choice")]
    study = run_study("rating", questions, choose_answer, create_dataset(count=12))
    report = assert_export_repeats_report(study)
    question, rows = report.questions["errors"], read_export(study)
    rates = {row.system: row.labels[1].percent for row in question.systems}
    assert rates == pytest.approx({"good": 0, "poor": 100})
    assert [row.label for row in question.differences if row.panel_significant] == ["rude"]
    data = [(row["annotator"], row["task"], frozenset(row["label"])) for row in rows]
    assert question.alpha == pytest.approx(AnnotationTask(data, compute_masi_distance).alpha())
    expected_alpha = compute_alpha(rows, "nominal", lambda labels: float("vague" in labels))
    assert question.by_label[0].alpha == pytest.approx(expected_alpha)
    assert "Rates by system" in render_report(report, "tex")


def test_graded_preference_does_not_depend_on_sides_or_names():
    rng = random.Random(3)

    def choose_answer(task):
        side = ("smooth" in task["right"]) - ("smooth" in task["left"])
        grade = side * rng.choice([1, 2, 2]) if side else rng.choice([-1, 0, 1])
        return {"better": grade, "why": f"Grade {grade} <b>"}

    questions = [make_question("better", points=5), make_question("why", type="text")]
    dataset = create_dataset(count=6, systems=("poor", "good", "other"))
    study = run_study("pairwise", questions, choose_answer, dataset)
    report = assert_export_repeats_report(study)
    question = report.questions["better"]
    rows = [row for row in read_export(study) if row["question"] == "better"]
    grades = {"a2": 2, "a1": 1, "tie": 0, "b1": -1, "b2": -2}
    for pair in question.pairs:
        pair_rows = [row for row in rows if (row["system_a"], row["system_b"]) == (pair.a, pair.b)]
        assert pair.mean_strength == pytest.approx(fmean(grades[row["label"]] for row in pair_rows))
        assert pair.alpha == pytest.approx(compute_alpha(pair_rows, "ordinal", grades.get))
        if "good" in (pair.a, pair.b):
            assert (pair.win, pair.lose) == ((18, 0) if pair.a == "good" else (0, 18))
    mirrored = [row | {"task": -row["task"], "label": -grades[row["label"]]} for row in rows]
    both = mirrored + [row | {"label": grades[row["label"]]} for row in rows]
    assert question.alpha == pytest.approx(compute_alpha(both, "ordinal"))

    [text, *_] = report.questions["why"].texts
    assert text.text.startswith("Grade") and " vs. " in text.votes["better"][0]
    assert "Grade 2 &lt;b&gt;" in render_report(report, "html")
    assert "Strength" in render_report(report, "tex")


def test_comparison_can_rate_each_side_and_ask_about_the_task():
    def choose_answer(task):
        scores = {side: 5 if "smooth" in task[side] else 2 for side in ("left", "right")}
        return {"better": max(scores, key=scores.get), "quality": scores, "sure": "yes"}

    questions = [
        make_question("better", points=2),
        make_question("quality", type="choice", per_response=True),
        make_question("sure", ["yes", "no"], type="choice"),
        make_question("why", type="text", show_if={"sure": "no"}),
    ]
    report = assert_export_repeats_report(run_study("pairwise", questions, choose_answer), ["csv"])
    better, quality, sure = (report.questions[key] for key in ("better", "quality", "sure"))
    assert (better.pairs[0].win, quality.pairs, sure.pairs, sure.systems) == (24, [], [], [])
    assert [(row.system, row.mean) for row in quality.systems] == [("good", 5), ("poor", 2)]
    assert (quality.items, quality.differences[0].difference, sure.answers) == (16, 3, 24)


def create_dialogues():
    """Item `n` has `n + 1` assistant turns."""
    records = [
        {"id": index, "context": "Hello", "group": f"g{index % 2}"}
        | {
            system: [
                {"role": role, "content": f"{system} {role} {index}.{turn}"}
                for turn in range(index + 1)
                for role in ("user", "assistant")
            ][1:]
            for system in ("good", "poor")
        }
        for index in range(3)
    ]
    file = InputFile("chats.jsonl", "\n".join(map(json.dumps, records)).encode())
    import_files([file], ImportOptions(name="chats", systems=["good", "poor"]), SYSTEM)
    return Dataset.objects.get(name="chats")


def test_turns_are_units_of_agreement_and_responses_have_equal_weight():
    def choose_answer(task):
        turn_count = task["response"].count("assistant")
        return {"fit": [turn_count] * turn_count}

    questions = [make_question("fit", per_turn=True)]
    study = run_study("rating", questions, choose_answer, create_dialogues())
    question = assert_export_repeats_report(study).questions["fit"]
    assert (question.items, [row.mean for row in question.systems]) == (12, [2, 2])
    assert all(row["turn_text"].endswith(f".{row['turn'] - 1}") for row in read_export(study))
    groups = build_study_report(study, by="group").groups
    assert [group.questions["fit"].items for group in groups.values()] == [8, 4]


def test_edited_checklist_export_names_the_row():
    questions = [make_question("errors", ERRORS, type="multi_choice")]
    study = run_study("rating", questions, lambda task: {"errors": ["rude"]}, per_item=1)
    rows = list(csv.reader(io.StringIO(export_study(study).data.decode("utf-8-sig"))))
    rows[3][rows[0].index("label")] = "boring"
    with pytest.raises(UserError, match=r"row 4: 'boring' in 'errors' has a category"):
        build_file_report([InputFile("edited.csv", to_csv(rows))], AgreementOptions())
