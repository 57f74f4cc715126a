"""The answer table, the release archive and the OTTers layout."""

import io
import json
import random
from dataclasses import asdict
from zipfile import ZipFile

import pytest
from django.http import Http404

from annotation.participants import statuses
from core.actors import SYSTEM
from core.exceptions import UserError
from dialogues.files import InputFile
from dialogues.imports import ImportOptions, import_files
from dialogues.models import Response
from reports.exports import export_study
from reports.options import AgreementOptions, ExportOptions
from reports.sources.files import build_file_report
from reports.sources.study.report import build_study_report
from tests.support import samples
from tests.support.judgements import export_bytes, parse_csv
from tests.support.raters import Rater, choose_expected, complete_study
from tests.support.reports import read_member_text

pytestmark = pytest.mark.django_db
CHOICES = {
    "pairwise": ["left", "right", "tie"],
    "rating": [1, 2, 4, 5],
    "strategy": ["bridging", "off_task"],
}
RELEASE_FILES = {"items.jsonl", "responses.jsonl", "answers.csv", "report.html"}
RELEASE_FILES |= {"instructions.md", "methods.md", "datasheet.md"}


def create_noisy_study(kind):
    """Return a complete study with identical texts, an exclusion and an invited annotator."""
    dataset = samples.create_dataset(count=12, systems=["good", "poor", "other"])
    Response.objects.filter(item__key="i3").update(text="the same")
    study, rng = samples.create_sample_study(dataset, kind), random.Random(1)

    def choose_answer(task):
        expected = choose_expected(task)
        return {key: rng.choice([value, value, *CHOICES[kind]]) for key, value in expected.items()}

    pseudonym = complete_study(study, choose_answer)[0].pseudonym
    participant = statuses.find_participant(study, pseudonym)
    statuses.exclude_participant(participant, "A private reason", SYSTEM)
    Rater(samples.invite_annotator(study, "Ada Lovelace").link).answer_tasks(choose_answer)
    return study


def build_report_from_export(study, format, rows="counted"):
    file = InputFile(f"answers.{format}", export_bytes(study, format, rows=rows))
    return build_file_report([file], AgreementOptions())


def get_figures(report):
    return {
        name: asdict(question) | {"disputed": len(question.disputed)}
        for name, question in report.questions.items()
    }


@pytest.mark.parametrize("kind", CHOICES)
def test_export_reproduces_study_figures(kind):
    study = create_noisy_study(kind)
    expected = get_figures(build_study_report(study))
    for format, rows in {
        "csv": "counted",
        "jsonl": "all",
        "xlsx": "counted",
        "parquet": "all",
    }.items():
        assert get_figures(build_report_from_export(study, format, rows)) == expected


def test_export_of_running_study_gives_no_verdict(dataset):
    study = samples.create_sample_study(dataset)
    Rater(study.link).answer_tasks()
    assert build_report_from_export(study, "csv").questions["naturalness"].pairs[0].p is None


def test_formula_text_is_escaped_in_csv_only(dataset):
    study, text = samples.create_sample_study(dataset, "transition"), '=HYPERLINK("x"),\n"so"'
    Rater(study.link).submit_answer({"text": text, "topics": ["a"]})
    assert json.loads(export_bytes(study, "jsonl").splitlines()[0])["label"] == text
    assert "'" + text in parse_csv(export_bytes(study, "csv"))[1]


def test_export_requires_role(dataset, owner):
    with pytest.raises(Http404):
        export_study(samples.create_sample_study(dataset), ExportOptions(), io.BytesIO(), owner)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "pdf"}, "no format 'pdf'"),
        ({"rows": "some"}, "no choice of rows 'some'"),
        ({"format": "release", "worker_ids": True}, "always holds the same data"),
    ],
)
def test_invalid_export_options_are_rejected(options, message):
    with pytest.raises(UserError, match=message):
        ExportOptions(**options)


@pytest.mark.parametrize("kind", ["pairwise", "rating", "transition"])
def test_release_is_complete_and_has_no_secret(kind):
    if kind == "transition":
        study = samples.create_sample_study(samples.create_dataset(), kind)
    else:
        study = create_noisy_study(kind)
    complete_study(study)
    archive = ZipFile(io.BytesIO(export_bytes(study, "release")))
    texts = {name: read_member_text(archive, name) for name in archive.namelist()}
    assert set(texts) >= RELEASE_FILES
    assert "TO FILL IN" in texts["datasheet.md"]
    assert f"We collected {study.answers.filter_counted().count()} answers" in texts["methods.md"]
    assert "sha256" in texts["study.json"] or kind == "transition"
    for secret in (study.code, "Lovelace", "private reason"):
        assert not any(secret in text for text in texts.values())


def test_otters_export_can_be_imported(dataset):
    complete_study(study := samples.create_sample_study(dataset, "transition", per_item=2))
    archive = ZipFile(io.BytesIO(export_bytes(study, "otters")))
    files = [InputFile(name, archive.read(name)) for name in archive.namelist()]
    summary = import_files(files, ImportOptions(name="copy", format="otters"), SYSTEM)
    assert (summary.item_count, summary.response_counts["human"]) == (6, 12)
