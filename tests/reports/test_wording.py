"""Grammar and length of the text that reports generate."""

import pytest
from django.core.management import call_command

from core.actors import SYSTEM
from core.exceptions import ConflictError
from corpus import description as describing
from corpus import description_document as corpus_layout
from corpus import leakage
from corpus.schemas import DescriptionOptions
from inference.generation import jobs
from inference.generation.recipes import Recipe
from reports.document import Paragraph, Table
from reports.exports.release_texts import render_texts
from reports.options import ScoreOptions
from reports.scoring.scores import score_systems
from reports.scoring.tables import build_scores_document
from reports.sources.study.report import build_study_report
from reports.summary import build_summary
from tests.support import samples
from tests.support.judgements import PAIRWISE_COLUMNS, build_report_from_rows

CRITERIA = ["overall", "fluency", "coherence", "relevance", "interest", "safety"]


def create_votes(criteria):
    rows = [
        [
            item,
            rater,
            "x",
            "y",
            *("ab"[(item * rater + index) % 4 == 0] for index in range(len(criteria))),
        ]
        for item in range(12)
        for rater in range(8)
    ]
    return [["item", "annotator", "system_a", "system_b", *criteria], *rows]


def get_prose(document):
    return " ".join(block.text for block in document.blocks if isinstance(block, Paragraph))


def test_scores_use_singular_for_one_item(db):
    scores = score_systems(
        samples.create_dataset(count=1), ScoreOptions(systems=["poor"], references="good"), SYSTEM
    )
    assert get_prose(build_scores_document(scores)).startswith("1 item, ")


def test_corpus_description_uses_singular_for_one_item(db):
    description = describing.describe_corpus(
        samples.create_dataset(count=1), DescriptionOptions(systems=["good"]), SYSTEM
    )
    assert "1 utterance for 1 item," in get_prose(
        corpus_layout.build_description_document(description)
    )


def test_leakage_uses_singular_for_one_item(db):
    datasets = [samples.create_dataset(name, count=1) for name in ("train", "test")]
    assert "They also share 1 item." in get_prose(leakage.build_leakage_document(datasets))


def test_finding_uses_overall_as_adverb():
    report = build_report_from_rows(
        create_votes(CRITERIA[:2]), label=CRITERIA[:2], **PAIRWISE_COLUMNS
    )
    assert [finding.partition(",")[0] for finding in report.findings] == ["Overall", "On fluency"]


def test_recipe_conflict_lists_settings_with_one_conjunction():
    with pytest.raises(ConflictError, match="another model, top_p and seed"):
        jobs.require_same_recipe("m", {}, Recipe(model="x", top_p=0.5, seed=1))


@pytest.fixture
def run_agreement(tmp_path, capfd):
    (tmp_path / "votes.csv").write_bytes(samples.to_csv(create_votes(CRITERIA)))
    options = [
        "--system-a=system_a",
        "--system-b=system_b",
        *(f"--label={name}" for name in CRITERIA),
    ]

    def run_command(*arguments):
        call_command("agreement", tmp_path / "votes.csv", *options, *arguments)
        return capfd.readouterr().out

    return run_command


def test_default_output_summarizes_six_criteria(run_agreement):
    lines = run_agreement().splitlines()
    assert len(lines) <= 70
    assert all(any(line.startswith(f"  {name}  ") for line in lines) for name in CRITERIA)
    assert "--format text" in lines[-1]


def test_text_format_keeps_detail_tables(run_agreement):
    assert run_agreement("--format", "text").count("Cohen's kappa: ") == len(CRITERIA)


def test_summary_merges_means_into_one_table():
    rows = [["item", "annotator", "system", "p", "q"], [1, "a", "x", 1, 4], [1, "a", "y", 2, 3]]
    report = build_report_from_rows(rows, label=["p", "q"], system="system", level="interval")
    table = next(block for block in build_summary(report).blocks if isinstance(block, Table))
    assert table.rows == [["y", 2, 3], ["x", 1, 4]]


def test_methods_list_criteria_with_one_conjunction(dataset):
    questions = [{"key": key, "prompt": "Which?"} for key in CRITERIA]
    study = samples.create_sample_study(dataset, config={"questions": questions})
    assert (
        "(“Which?”), interest (“Which?”) and safety"
        in render_texts(study, build_study_report(study), [])["methods.md"]
    )
