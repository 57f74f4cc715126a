"""The section on model judges, from files with `--judge`."""

import io
import json
import random

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from pytest import approx
from sklearn.metrics import cohen_kappa_score

from core.exceptions import UserError
from dialogues.files import InputFile
from reports.options import AgreementOptions
from reports.sources.files import build_file_report
from tests.support import samples
from tests.support.judgements import (
    PAIRWISE_COLUMNS,
    build_report_from_rows,
    export_bytes,
    parse_csv,
    render_report,
)
from tests.support.raters import complete_study

HEADER = ["item", "annotator", "label", "bot"]
PAIRWISE_HEADER = ["item", "annotator", "system_a", "system_b", "label", "bot"]
COMPARISON_OPTIONS = ["--system-a", "system_a", "--system-b", "system_b", "--choices", "1,-1,0"]


def simulate_ratings(item_count, judge_accuracy, rater_count=3):
    """Each simulated rater gives an item's true rating 80% of the time, and otherwise any."""
    rng, rows = random.Random(0), []

    def draw_rating(truth, accuracy):
        return truth if rng.random() < accuracy else rng.randint(1, 4)

    for item in range(item_count):
        vote = draw_rating(truth := rng.randint(1, 4), judge_accuracy)
        rows += [[item, rater, draw_rating(truth, 0.8), vote] for rater in range(rater_count)]
    return rows


def analyze_judge(rows, header=HEADER, **options):
    report = build_report_from_rows([header, *rows], judge=["bot"], **options)
    return report.questions["label"].judges[0]


def test_kappas_match_libraries():
    rows = simulate_ratings(60, 0.6)
    report = build_report_from_rows([HEADER, *rows], judge=["bot"], level="interval")
    question, labels = report.questions["label"], list(zip(*rows, strict=True))[2:]
    [judge] = question.judges
    assert judge.kappa == approx(cohen_kappa_score(*labels))
    assert judge.weighted_kappa == approx(cohen_kappa_score(*labels, weights="quadratic"))
    assert judge.human_percent_agreement == approx(question.percent_agreement)
    assert analyze_judge(rows).human_kappa == approx(question.fleiss_kappa)
    assert judge.ci["kappa"][0] < judge.kappa < judge.ci["kappa"][1]


@pytest.mark.parametrize(
    ("item_count", "accuracy", "rater_count", "expected", "reason"),
    [
        (300, 0.9, 3, "yes", "about as much"),
        (300, 0.3, 3, "no", "less than they do"),
        (40, 0.7, 3, "unknown", "too uncertain"),
        (29, 1, 3, "unknown", "there are 29"),
        (300, 1, 1, "unknown", "there are none"),
    ],
)
def test_stand_in_rule(item_count, accuracy, rater_count, expected, reason):
    judge = analyze_judge(simulate_ratings(item_count, accuracy, rater_count))
    assert judge.stand_in == expected and reason in judge.conclusion


def test_judge_that_often_fails_cannot_stand_in():
    rows = [[*row[:3], row[3] if row[0] % 4 else "error"] for row in simulate_ratings(300, 1)]
    judge = analyze_judge(rows)
    assert (judge.missing, judge.stand_in, judge.notes[0]) == (
        75,
        "unknown",
        "Values read as missing: 'error' (225).",
    )


def test_reversed_verdict_disqualifies():
    judge = analyze_judge(
        [[item, item, "x", "y", "a", "b"] for item in range(40)],
        PAIRWISE_HEADER,
        **PAIRWISE_COLUMNS,
    )
    assert (judge.stand_in, judge.rank_correlation) == ("no", None)
    assert "reverses people's verdict on x vs. y" in judge.conclusion


def test_figures_do_not_depend_on_system_names():
    rng = random.Random(1)
    rows = [
        [item, rater, *pair, rng.choice(["a", "a", "b", "tie"]), "aab"[item % 3]]
        for item in range(30)
        for pair in ("xy", "yz", "zx")
        for rater in "pq"
    ]
    mirror = {"a": "b", "b": "a", "tie": "tie"}
    swapped_rows = [
        [*row[:2], row[3], row[2], mirror[row[4]], mirror[row[5]]] if row[2] == "x" else row
        for row in rows
    ]
    first, second = (
        analyze_judge(votes, PAIRWISE_HEADER, **PAIRWISE_COLUMNS) for votes in (rows, swapped_rows)
    )
    assert (first.kappa, first.human_kappa) == approx((second.kappa, second.human_kappa))


def test_file_gives_orders_lengths_and_rationales():
    header = [*PAIRWISE_HEADER, "response_a", "response_b", "bot_rationale"]
    rows = [
        [1, "p", "x", "y", "b", "a", "long one", "short", "It is fuller."],
        [1, "q", "y", "x", "a", "b", "short", "long one", ""],
        [2, "p", "x", "y", "a", "a", "long one", "short", ""],
        [2, "q", "y", "x", "b", "a", "short", "long one", ""],
    ]
    judge = analyze_judge(rows, header, **PAIRWISE_COLUMNS)
    assert (judge.position_consistency, judge.percent_longer, judge.human_percent_longer) == (
        50,
        100,
        50,
    )
    assert judge.disagreements[0].rationales == {"Rationale, with x first": "It is fuller."}


def test_judge_column_is_never_a_rater():
    rows = [["item", "rater1", "rater2", "judge1"], [1, "x", "x", "y"], [2, "y", "y", "y"]]
    question = build_report_from_rows(rows, judge=["judge1"]).questions["label"]
    assert (question.annotators, question.alpha, question.judges[0].percent_agreement) == (2, 1, 50)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"judge": ["nobody"]}, "no column 'nobody'"),
        ({"judge": ["label"]}, "leaves no person"),
        ({"judge": ["bot"], "label": ["label", "item"]}, "one question"),
    ],
)
def test_invalid_judge_option_is_refused(options, message):
    with pytest.raises(UserError, match=message):
        build_report_from_rows([HEADER, *simulate_ratings(3, 1)], **options)


def test_export_takes_judge_column(dataset):
    complete_study(study := samples.create_sample_study(dataset, per_item=2))
    header, *rows = parse_csv(export_bytes(study, "csv"))
    file = InputFile("a.csv", samples.to_csv([[*header, "bot"], *([*row, "good"] for row in rows)]))
    report = build_file_report([file], AgreementOptions(judge=["bot"]))
    assert [row.judges[0].percent_agreement for row in report.questions.values()] == [100, 100]


def test_page_and_api_take_judge(admin):
    def make_upload():
        return SimpleUploadedFile("votes.csv", samples.to_csv([HEADER, *simulate_ratings(3, 1)]))

    reply = admin.post("/api/v1/agreement/", {"files": make_upload(), "judge": "bot"})
    assert json.loads(reply.getvalue())["questions"]["label"]["judges"][0]["name"] == "bot"
    url = admin.post("/agreement/", {"files": make_upload()})["Location"]
    assert "whether the judge bot could stand in" in admin.read_page(f"{url}?judge=bot")


def run_agreement(path, output_path, *options):
    arguments = [path, *COMPARISON_OPTIONS, *options, "-o", output_path]
    call_command("agreement", *map(str, arguments), stdout=io.StringIO())
    return json.loads(output_path.read_text())["questions"]["label"]


def test_mtbench_matches_reference(reference_directory, tmp_path):
    arguments = [reference_directory / "judgements/mtbench_judge.csv", tmp_path / "report.json"]
    arguments += ["--item", "item", "--item", "turn", "--cluster", "item"]
    question = run_agreement(*arguments, "--judge", "gpt4")
    assert question | {"judges": []} == run_agreement(*arguments)
    [judge] = question["judges"]
    # The reference counts one repeated answer twice.
    assert judge["compared_answers"] == 3_354
    assert judge["percent_agreement"] == approx(66.17, abs=0.025)
    assert judge["percent_agreement_without_ties"] == approx(85.63, abs=0.025)
    assert (judge["stand_in"], judge["position_consistency"]) == ("yes", None)


def test_arena_matches_reference(reference_directory, tmp_path):
    expected = {"gpt4": 55.47, "claude3_opus": 47.52, "gpt35": 40.02}
    options = ["--annotator", "", *(f"--judge={name}" for name in expected)]
    path = reference_directory / "judgements/arena_judges.csv"
    judges = run_agreement(path, tmp_path / "report.json", *options)["judges"]
    assert {row["name"]: row["percent_agreement"] for row in judges} == approx(expected, abs=0.005)
    assert not judges[0]["has_position_bias"]
    assert "position bias, choosing the response shown first in 86%" in judges[2]["conclusion"]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["a", "a"], "bot reaches 1 of those, reverses none"),
        (["tie", "tie"], "people decide none, and bot none"),
    ],
)
def test_summary_counts_only_verdicts(labels, expected):
    rows = [[item, item, "x", "y", *labels] for item in range(40)]
    rows.append([40, 40, "x", "y", "a", "a"])
    report = build_report_from_rows([PAIRWISE_HEADER, *rows], judge=["bot"], **PAIRWISE_COLUMNS)
    assert expected in " ".join(render_report(report, None).decode().split())


def test_standardized_mean_of_zero_keeps_its_rank():
    rows = [
        [item, rater, system, rating, rating]
        for item in range(3)
        for rater in "pq"
        for system, rating in (("x", 2), ("y", 3), ("z", 4))
    ]
    header = ["item", "annotator", "system", "label", "bot"]
    judge = analyze_judge(rows, header, system="system", level="interval", standardize=True)
    assert judge.rank_correlation == approx(1)
