"""The demo's finished study: its results, its marks and its refusal of real answers."""

import io
import json
from zipfile import ZipFile

import pytest
from django.core.management import call_command

from annotation.models import Study
from annotation.studies import creation, deletion, extension, renaming, states
from core.actors import SYSTEM
from core.exceptions import ConflictError, UserError
from dialogues.files import InputFile
from notifications.events.studies import iterate_study_events
from reports.exports import export_study
from reports.options import AgreementOptions, ExportOptions, ReportOptions
from reports.planning import PlanOptions, plan_study
from reports.renderers import FORMATS
from reports.scoring.scores import ScoreOptions, score_systems
from reports.sources.files import build_file_report
from reports.sources.study.report import build_study_report, write_study_report
from tests.support.raters import Rater
from webapp import demo
from webapp.management.commands.serve import build_banner


@pytest.fixture
def study(db, monkeypatch):
    """The simulated study, under a name that does not say so."""
    name = demo.simulation.DATASET_NAME
    monkeypatch.setattr(demo, "DATASETS", {name: demo.DATASETS[name]})
    monkeypatch.setattr(demo, "STUDIES", {})
    demo.install_demo()
    renaming.rename_study(study := Study.objects.get(), "renamed", SYSTEM)
    return study


def export_bytes(study, **options):
    export_study(study, ExportOptions(**options), file := io.BytesIO(), SYSTEM)
    return file.getvalue()


def test_report_has_verdicts_and_undecided_pair(study):
    report = build_study_report(study)
    assert (report.stage, report.study.answers) == ("final", report.study.wanted)
    winners = [pair.winner for pair in report.questions["appropriateness"].pairs]
    assert sorted(winners, key=str) == [None, "concise", "detailed"]


@pytest.mark.one_database
def test_every_report_format_is_marked(study):
    for format in [None, *(FORMATS.keys() - {"xlsx", "html"})]:
        write_study_report(study, ReportOptions(format=format), file := io.BytesIO(), SYSTEM)
        text = file.getvalue().decode()
        assert "Simulated: a script" in text
        if format == "json":
            assert json.loads(text)["simulated"] is True
        if format == "tex":
            assert text.count("(simulated).") == text.count(r"\caption") > 0


@pytest.mark.one_database
def test_exports_are_marked(study, tmp_path):
    answers = export_bytes(study)
    for table in (answers, export_bytes(study, rows="consensus")):
        assert b"simulated" in table.splitlines()[0]
    assert all(b"simulated-" in line for line in answers.splitlines()[1:])
    (tmp_path / "answers.csv").write_bytes(answers)
    call_command("agreement", tmp_path / "answers.csv", "-o", tmp_path / "report.json")
    assert json.loads((tmp_path / "report.json").read_text())["simulated"] is True
    archive = ZipFile(io.BytesIO(export_bytes(study, format="release")))
    for name in archive.namelist():
        if not name.startswith(("items.", "responses.", "instructions.")):  # these hold no answer
            assert b"simulated" in archive.read(name).lower(), name


@pytest.mark.one_database
def test_pages_and_listings_are_marked(study, admin):
    for path in ("/", "/studies/renamed/", "/studies/renamed/annotators/"):
        assert ">Simulated<" in admin.get(path).text
    assert admin.call_api("get", "studies/renamed/")["simulated"] is True
    call_command("list", stdout=(output := io.StringIO()))
    assert "simulated answers" in output.getvalue()
    assert any(line.endswith("/studies/renamed/report/") for line in build_banner())


def test_real_annotators_cannot_join(study):
    with pytest.raises(ConflictError, match="simulated"):
        states.change_study_state(study, "open", SYSTEM)
    with pytest.raises(ConflictError, match="simulated"):
        extension.extend_study(study, extension.ExtensionOptions(per_item=4, reopen=True), SYSTEM)
    assert Rater(study.link, join=False).post(f"join/{study.code}", consent=True).status_code == 409
    copy = creation.create_study(creation.StudyOptions(name="real", like=study.name), SYSTEM)
    assert not copy.is_simulated and Rater(copy.link).task


def test_study_is_created_once_and_can_be_deleted(study):
    demo.install_demo()
    assert Study.objects.get() == study
    deletion.delete_study(study, SYSTEM)
    assert not Study.objects.exists()
    demo.install_demo()
    assert Study.objects.get().is_simulated


@pytest.mark.one_database
def test_answers_reach_no_real_result(study, tmp_path):
    assert list(iterate_study_events(())) == []
    options = ScoreOptions(references="detailed")
    assert score_systems(study.dataset, options, SYSTEM)["human_agreement"] == []
    with pytest.raises(UserError, match="simulated"):
        plan_study(PlanOptions(pilot=study.name), SYSTEM)

    paths, answers = [tmp_path / "demo.csv", tmp_path / "real.csv"], export_bytes(study)
    paths[0].write_bytes(answers)
    paths[1].write_bytes(answers.replace(b"simulated-", b"an-"))
    with pytest.raises(UserError, match=r"demo\.csv has simulated answers"):
        build_file_report(list(map(InputFile.from_path, paths)), AgreementOptions())
