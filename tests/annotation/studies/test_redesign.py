"""Changing a study's design and name."""

from datetime import timedelta
from importlib import import_module
from unittest.mock import patch

import pytest
from django.apps import apps
from django.core.management import call_command
from django.utils import timezone

from annotation import maintenance
from annotation.assignment import task_creation
from annotation.models import Answer, Study
from annotation.permissions import filter_study_sections
from annotation.studies import design, rebuilding
from annotation.studies.extension import ExtensionOptions, extend_study
from annotation.studies.redesign import StudyEdit, redesign_study
from annotation.studies.renaming import rename_study
from core.actors import SYSTEM
from core.exceptions import ConflictError, UserError
from core.models import Grant, Job, Role
from dialogues.models import Response
from tests.crowd.helpers import publish_link
from tests.support import samples
from tests.support.raters import Rater, complete_study
from tests.support.researchers import Researcher

EDIT_PAGE = "/studies/trial/edit/"


@pytest.fixture
def researcher(db):
    return Researcher("admin", is_superuser=True)


def edit_study(study, **changes):
    return redesign_study(study, StudyEdit(**changes), SYSTEM)


def list_slots(study):
    fields = ("task__item", "number", "permutation_index", "queue_position", "schedule_index")
    return list(study.slots.order_by("pk").values_list(*fields))


def interrupt_redesign(study, **changes):
    """Stop a redesign when all its tasks are stored, but the study is still rebuilding."""
    with (
        patch.object(design, "resolve_text_format", side_effect=SystemExit),
        pytest.raises(SystemExit),
    ):
        edit_study(study, **changes)
    study.refresh_from_db()


def expire_heartbeats():
    Study.objects.update(updated_at=timezone.now() - timedelta(minutes=1))


@pytest.mark.parametrize("options", [{}, {"sequential": True, "cap": 6}])
def test_redesign_equals_creation(study, options):
    options = {"sample": 4, "per_item": 2, "seed": 9, "inference": "panel"} | options
    link, invitation = study.link, samples.invite_annotator(study, "Ada")
    edit_study(study, name="final", **options)
    expected = samples.create_sample_study(study.dataset, name="expected", **options)
    assert list_slots(study) == list_slots(expected)
    assert (study.stopping_rule, study.task_count) == (expected.stopping_rule, expected.task_count)
    assert (study.name, study.link, study.inference) == ("final", link, "panel")
    assert Rater(invitation.link).answer_tasks()


def test_command_keeps_omitted_options(study, capsys):
    call_command("edit", "trial", "--sample", "3", "--sequential", "--goal", "best")
    call_command("edit", "trial", "--no-sequential", "--per-item", "2")
    assert "Saved trial: 3 tasks, 2 answers each." in capsys.readouterr().out
    assert not study.comparisons.exists()


@pytest.mark.parametrize(
    "invalid", [{"systems": ["absent"]}, {"name": "taken"}, {"config": {"questions": []}}]
)
def test_invalid_change_alters_nothing(study, invalid):
    samples.create_sample_study(study.dataset, name="taken", sample=1)
    row, slots = Study.objects.values().get(pk=study.pk), list_slots(study)
    with pytest.raises(UserError):
        edit_study(study, **{"name": "new", "sample": 2, "config": {"title": "New"}} | invalid)
    assert (Study.objects.values().get(pk=study.pk), list_slots(study)) == (row, slots)


def test_task_on_screen_cannot_be_answered(study):
    rater = Rater(study.link)
    edit_study(study, sample=3)
    assert rater.submit_answer().status_code == 409
    assert not Answer.objects.exists()
    rater.fetch_task()
    assert len(rater.answer_tasks()) == 3


def test_answer_during_planning_prevents_redesign(study):
    rater = Rater(study.link)
    with (
        patch.object(design, "require_tasks", side_effect=lambda *_: rater.submit_answer()),
        pytest.raises(ConflictError, match="has answers"),
    ):
        edit_study(study, sample=3)
    assert (study.tasks.count(), study.answers.count()) == (10, 1)


def test_patch_after_answer_changes_only_name_and_timeout(study, researcher):
    Rater(study.link).submit_answer()
    researcher.call_api("patch", "studies/trial/", 409, name="new", sample=3)
    reply = researcher.call_api("patch", "studies/trial/", name="new", per_item=1, lease_seconds=5)
    assert (reply["name"], reply["lease_seconds"], reply["redesignable"]) == ("new", 5, False)


def test_only_counted_batch_prevents_redesign(study):
    publish_link(study, rehearse=True)
    edit_study(study, sample=6)
    publish_link(study)
    with pytest.raises(ConflictError, match="offered to a crowd"):
        edit_study(study, sample=3)


def test_sweep_finishes_interrupted_redesign(study):
    rater = Rater(study.link)
    interrupt_redesign(study, sample=3)
    assert (rater.fetch_task(), rater.last_reply["state"]) == (None, "paused")
    for attempt in (
        lambda: edit_study(study, sample=2),
        lambda: extend_study(study, ExtensionOptions(per_item=2), SYSTEM),
        lambda: publish_link(study),
    ):
        with pytest.raises(ConflictError, match="being rebuilt"):
            attempt()
    expire_heartbeats()
    maintenance.run_sweep()
    rater.fetch_task()
    assert len(rater.answer_tasks()) == 3


def test_repeated_command_finishes_interrupted_redesign(study):
    interrupt_redesign(study, sample=3)
    expire_heartbeats()
    edit_study(study, sample=3)
    assert (study.is_rebuilding, study.task_count) == (False, 3)


def test_outdated_plan_adds_no_tasks(study):
    specs_by_item = design.plan_tasks(study)
    edit_study(Study.objects.get(), sample=3)
    with pytest.raises(ConflictError, match="changed elsewhere"):
        task_creation.add_tasks(study, specs_by_item)
    assert study.tasks.count() == 3


@pytest.mark.parametrize("is_sequential", [False, True])
def test_study_without_eligible_items_can_be_viewed(dataset, researcher, is_sequential):
    study = samples.create_sample_study(dataset, sequential=is_sequential)
    Response.objects.update(is_erased=True)
    rebuilding.begin_rebuild(study)
    rebuilding.rebuild_in_order([study])
    assert (study.is_rebuilding, study.task_count) == (False, 0)
    for page in ("", "edit/", "report/", "try/"):
        assert researcher.get(f"/studies/trial/{page}").status_code == 200
    assert Rater(study.link).task is None


def test_unedited_page_changes_nothing(dataset, researcher):
    options = {"systems": ["poor", "good"], "lease_seconds": 90, "sequential": True, "sample": 4}
    samples.create_sample_study(dataset, **options)
    row = Study.objects.values().get()
    assert researcher.submit_form(EDIT_PAGE).status_code == 302
    assert Study.objects.values().get() == row


def test_outdated_page_is_refused(study, researcher):
    outdated_form = researcher.read_form(EDIT_PAGE)
    assert researcher.submit_form(EDIT_PAGE, sample=3).status_code == 302
    assert "edited elsewhere" in researcher.post(EDIT_PAGE, outdated_form | {"sample": 4}).text
    form = researcher.read_form(EDIT_PAGE)
    Rater(study.link).submit_answer()
    assert "no longer change" in researcher.post(EDIT_PAGE, form | {"sample": 5}).text
    assert researcher.submit_form(EDIT_PAGE, name="new").url == "/studies/new/"
    assert study.tasks.count() == 3


def test_new_items_need_dataset_access(dataset):
    member = Researcher("member")
    samples.create_sample_study(dataset, name="pilot", sample=1)
    study = samples.create_sample_study(dataset, sample=2, exclude_items_of=["pilot"])
    Grant.objects.create(user=member.user, study=study, role=Role.EDITOR)
    member.call_api("patch", "studies/trial/", 400, sample=6)
    assert member.submit_form(EDIT_PAGE, per_item=5).status_code == 302
    Grant.objects.create(user=member.user, dataset=dataset, role=Role.VIEWER)
    reply = member.call_api("patch", "studies/trial/", sample=6, exclude_items_of=[])
    assert reply["wanted"] == 5 * 5  # the unreadable pilot's item is still excluded


@pytest.mark.parametrize("kind", ["pairwise", "transition"])
def test_rebuild_on_grown_dataset_needs_dataset_access(dataset, kind):
    member = Researcher("member")
    study = samples.create_sample_study(dataset, kind)
    Grant.objects.create(user=member.user, study=study, role=Role.EDITOR)
    samples.create_dataset(count=2, start=6)
    member.call_api("patch", "studies/trial/", 400, per_item=5)
    assert study.tasks.count() == 6


def test_page_loaded_before_extension_is_refused(dataset, researcher):
    study = samples.create_sample_study(dataset, sample=2)
    values = researcher.read_form(EDIT_PAGE)
    extend_study(study, ExtensionOptions(items=5), SYSTEM)
    response = researcher.post(EDIT_PAGE, values | {"minutes": 20})
    assert b"edited elsewhere" in response.content
    assert study.tasks.count() == 5


def test_study_being_rebuilt_cannot_be_excluded(dataset):
    pilot = samples.create_sample_study(dataset, name="pilot", sample=2)
    with patch.object(design, "write_tasks", side_effect=SystemExit), pytest.raises(SystemExit):
        edit_study(pilot, sample=3)
    with pytest.raises(ConflictError, match="'pilot' are being rebuilt"):
        samples.create_sample_study(dataset, exclude_items_of=["pilot"])


def test_transition_rename_renames_its_system(dataset):
    writing = samples.create_sample_study(dataset, "transition", "writing", sample=2, per_item=1)
    complete_study(writing)
    options = {"systems": ["good"], "against": "writing", "sequential": True}
    comparison = samples.create_sample_study(dataset, **options)
    with pytest.raises(ConflictError, match="already a system"):
        rename_study(writing, "good", SYSTEM)
    rename_study(writing, "people", SYSTEM)
    comparison.refresh_from_db()
    assert (comparison.systems, comparison.baseline_system) == (["people", "good"], "people")
    assert comparison.comparisons.get().system_a == "people"
    extend_study(writing, ExtensionOptions(items=3), SYSTEM)
    complete_study(writing)
    assert dataset.systems.get(name="people").responses.count() == 3


def test_job_sections_follow_renames(dataset):
    member = Researcher("member")
    private = samples.create_sample_study(dataset, name="private", sample=1)
    own = samples.create_sample_study(dataset, name="own", sample=1, actor=member.user)
    job = Job(dataset=dataset, created_at=timezone.now())
    rename_study(private, "other", SYSTEM)
    rename_study(own, "private", member.user)
    sections = [{"study": "private", "score": 1}, {"study": "own", "score": 2}]
    assert filter_study_sections(member.user, job, sections) == [{"study": "private", "score": 2}]


def test_migration_derives_sizes(dataset):
    samples.create_sample_study(dataset, sample=4, sequential=True)
    Study.objects.update(sample_size=None)
    import_module("annotation.migrations.0013_study_design").derive_sizes(apps, None)
    assert Study.objects.values_list("sample_size", "requested_cap").get() == (4, 12)
