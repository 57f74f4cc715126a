"""Importing and exporting a judge's votes, by function, command, page and API."""

import io
import itertools
import random
from dataclasses import asdict

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from sklearn.metrics import cohen_kappa_score

from core.actors import SYSTEM
from core.exceptions import UserError
from dialogues.files import InputFile
from inference.judges.models import Judge
from reports.judges.schemas import VoteImportOptions
from reports.judges.vote_files import export_votes, import_votes
from reports.sources.study.report import build_study_report
from tests.support import samples
from tests.support.chat_server import ChatServer, make_reply
from tests.support.judgements import export_bytes, parse_csv
from tests.support.judges import (
    ONE_QUESTION,
    get_judge_report,
    import_rows,
    make_verdict,
    run_judge,
)
from tests.support.raters import complete_study

HEADER = ["item", "system_a", "system_b", "label"]
VOTES = [HEADER, ["i0", "good", "poor", "a"], ["i1", "good", "poor", "tie"]]


@pytest.fixture
def study(dataset):
    return samples.create_sample_study(dataset, config=ONE_QUESTION)


def run_command(*arguments):
    call_command("judge", "trial", *map(str, arguments), stdout=(output := io.StringIO()))
    return output.getvalue()


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ([HEADER, ["i0", "poor", "good", "B"]], {}),
        ([HEADER, ["i0", "good", "poor", "ａ."]], {}),
        ([HEADER, ["I0", "Poor", "GOOD", "Good"]], {}),
        ([HEADER, ["i0", "poor", "good", "-1.0"]], {"choices": ["1,-1,0"]}),
        ([[*HEADER, "shown_left"], ["i0", "good", "poor", "right", "poor"]], {}),
        ([["id", "model_a", "model_b", "winner"], ["i0", "poor", "good", "model_b"]], {}),
        ([["item", "better"], ["i0", "a"], ["i0", "a"]], {}),
    ],
)
def test_vote_names_the_same_winner(study, rows, options):
    judge, notes = import_rows(study, rows, **options)
    assert (list(judge.votes.values_list("label", flat=True)), notes) == (["a"], [])


def test_unusable_rows_are_counted(study):
    rows = [*VOTES, ["i2", "good", "poor", "error"], ["i3", "good", "poor", ""]]
    _, notes = import_rows(study, [*rows, ["i9", "good", "poor", "a"], ["i4", "good", "x", "a"]])
    assert len(notes) == 3 and "'error' (1)" in notes[-1]
    judge = get_judge_report(study)
    assert (judge.items, judge.missing, judge.pairs[0].tie) == (2, 2, 1)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([*VOTES, ["i0", "good", "poor", "b"]], "row 4: it has another vote than row 2"),
        ([HEADER, ["i0", "good", "poor", "1"]], "no usable vote.*--choices"),
        ([["item", "score"], ["i0", "a"]], "--label"),
        ([["name", "label"], ["i0", "a"]], "no column 'item'"),
        (
            [["item", "label", "response_a"], ["i0", "a", "Another text"]],
            "not the one in the study",
        ),
    ],
)
def test_invalid_file_keeps_existing_judge(study, rows, message):
    import_rows(study, VOTES)
    with pytest.raises(UserError, match=message):
        import_rows(study, rows, replace=True)
    assert Judge.objects.get().votes.count() == 2


def test_ratings_are_read_by_value_or_title(dataset):
    study = samples.create_sample_study(dataset, "rating", per_item=2)
    complete_study(study)
    rows = [[f"i{n}", *cells] for n in range(6) for cells in (["good", "5.0"], ["poor", "Poor"])]
    with pytest.raises(UserError, match="which question"):
        import_rows(study, [["item", "system", "label"], *rows])
    import_rows(study, [["item", "system", "label"], *rows], question="naturalness")
    judge = get_judge_report(study, "naturalness")
    assert (judge.percent_agreement, [row.mean for row in judge.systems]) == (100, [5, 2])


def test_export_imports_as_same_judge(dataset):
    questions = [
        {"key": "grade", "prompt": "Grade?", "points": 7},
        {
            "key": "each",
            "prompt": "Each?",
            "type": "choice",
            "per_response": True,
            "per_turn": True,
        },
    ]
    study = samples.create_sample_study(dataset, config={"questions": questions})

    def play_judge(request):
        if "thing0" in request.last_text:
            return make_reply("Unsure.")
        index = sum(request.last_text.encode()) % 5
        answer = "ABCFG"[index] if "Grade?" in request.last_text else index + 1
        return make_verdict(request, answer, "=1+1, I think")

    with ChatServer() as server:
        judge = run_judge(study, server, play_judge)
    for format in ("csv", "xlsx", "jsonl"):
        export_votes(judge, format, file := io.BytesIO(), SYSTEM)
        options = VoteImportOptions(name=format)
        copy, _ = import_votes(
            study, InputFile(f"votes.{format}", file.getvalue()), options, SYSTEM
        )
        assert copy.votes.filter(rationale="=1+1, I think").count() == 30
    for question in build_study_report(study).questions.values():
        original, *copies = (
            asdict(row) | {"name": "", "conclusion": ""} for row in question.judges
        )
        assert original["items"] and copies == [original] * 3


def test_command_imports_lists_exports_and_deletes(study, tmp_path):
    (path := tmp_path / "votes.csv").write_bytes(samples.to_csv(VOTES))
    assert "bot: 2 votes." in run_command("--name", "bot", "--file", path)
    assert run_command() == "bot (votes.csv, done): 2 votes.\n"
    for arguments, message in (
        (["--file", path], "--replace"),
        (["--file", path, "--limit", 1], "--limit goes with --model"),
        (["--delete"], "--yes"),
    ):
        with pytest.raises(UserError, match=message):
            run_command("--name", "bot", *arguments)
    run_command("--name", "bot", "--export", "-o", tmp_path / "out.jsonl")
    assert len((tmp_path / "out.jsonl").read_text().splitlines()) == 2
    run_command("--name", "bot", "--delete", "--yes")
    assert "has no judge" in run_command()


def test_page_and_api_import_votes(admin, study):
    def make_upload():
        return SimpleUploadedFile("votes.csv", samples.to_csv(VOTES))

    reply = admin.post("/api/v1/studies/trial/judges/", {"name": "bot", "files": make_upload()})
    assert (reply.status_code, reply.json()["votes"]) == (201, 2)
    url, body = "/studies/trial/judges/", {"action": "import", "votes-name": "bot"}
    page = admin.post(url, body | {"votes-file": make_upload()}).text
    assert "add “Replace a judge of that name”" in page
    admin.post(url, body | {"votes-file": make_upload(), "votes-replace": "on"})
    assert admin.call_api("get", "studies/trial/judges/")["count"] == Judge.objects.count() == 1
    assert "i1" in admin.read_page(f"{url}?votes=bot&format=csv")
    assert "Votes of bot" in admin.read_page("/studies/trial/report/")


def test_relabelled_answer_export_gives_agreement_and_no_consistency(db):
    dataset, rng = samples.create_dataset(systems=("good", "poor", "other")), random.Random(1)
    study = samples.create_sample_study(dataset, per_item=2, config=ONE_QUESTION)
    complete_study(study, lambda _: {"better": rng.choice(["left", "right", "tie"])})
    header, *cells = parse_csv(export_bytes(study, "csv"))
    rows = [dict(zip(header, row, strict=True)) for row in cells]
    votes = {row["task"]: rng.choice(["a", "b", "tie"]) for row in rows}
    import_rows(
        study, [header, *([*(row | {"label": votes[row["task"]]}).values()] for row in rows)]
    )
    judge, mirror = get_judge_report(study), {"a": "b", "b": "a", "tie": "tie"}
    pairs = [(row["label"], votes[row["task"]]) for row in rows]
    pairs += [(mirror[human], mirror[vote]) for human, vote in pairs]
    human_pairs = [
        (first["label"], second["label"])
        for first, second in itertools.combinations(rows, 2)
        if first["task"] == second["task"]
    ]
    for name, label_pairs in {
        "percent_agreement": pairs,
        "percent_agreement_without_ties": [pair for pair in pairs if "tie" not in pair],
        "human_percent_agreement": human_pairs,
    }.items():
        expected = 100 * sum(a == b for a, b in label_pairs) / len(label_pairs)
        assert getattr(judge, name) == pytest.approx(expected)
    assert judge.kappa == pytest.approx(cohen_kappa_score(*zip(*pairs, strict=True)))
    # `shown_left` is each annotator's order, and the judge voted once.
    assert judge.position_consistency is None
