"""A page that was loaded before another edit saves only the fields that its user changed."""

import pytest
from django.utils.datastructures import MultiValueDict

from annotation.forms.design import EditForm
from annotation.models import Study
from annotation.studies import rebuilding
from annotation.studies.redesign import StudyEdit, redesign_study
from annotation.studies.renaming import rename_study
from core.actors import SYSTEM
from tests.annotation.studies.test_updates import EXERCISE
from tests.support import samples
from tests.support.chats import create_bot
from tests.support.researchers import FormParser


def save_despite_conflict(admin, url, values):
    response = admin.post(url, values)
    assert "edited elsewhere" in response.text
    assert admin.post(url, FormParser(response.text).values).status_code == 302


def test_edit_page_keeps_timeout_and_design(admin, study):
    stale_form = admin.read_form(url := "/studies/trial/edit/")
    admin.submit_form(url, minutes=45, per_item=4, sequential="on")
    save_despite_conflict(admin, url, stale_form | {"name": "renamed"})
    study.refresh_from_db()
    assert (study.name, study.lease_seconds, study.answers_per_task) == ("renamed", 2_700, 4)
    assert study.stopping_rule


@pytest.mark.parametrize(
    ("page", "other_edit", "own_edit"),
    [
        ("wording", {"instructions": "Newer", "show_knowledge": True}, {"title": "Mine"}),
        ("checks", {"check_every": 7}, {"pass_mark": 33}),
        ("wording/language", {"strings": {"Skip": "Pass"}}, {"language": "de"}),
        ("chat", {"max_turns": 9}, {"max_message_length": 77}),
    ],
)
def test_config_page_keeps_other_settings(admin, dataset, page, other_edit, own_edit):
    create_bot(dataset, "talker")
    study = samples.create_sample_study(dataset, "chat" if page == "chat" else "pairwise")
    stale_form = admin.read_form(url := f"/studies/trial/{page}/")
    admin.call_api("patch", "studies/trial/", config=other_edit)
    save_despite_conflict(admin, url, stale_form | own_edit)
    study.refresh_from_db()
    expected = other_edit | own_edit
    assert study.config.model_dump(include=set(expected)) == expected


@pytest.mark.parametrize("kind", ["pairwise", "rating", "strategy"])
def test_instructions_page_keeps_questions(admin, dataset, kind):
    study = samples.create_sample_study(dataset, kind)
    stale_form = admin.read_form(url := "/studies/trial/wording/")
    admin.submit_form(url, **{"questions-0-prompt": "Newer?"})
    save_despite_conflict(admin, url, stale_form | {"title": "Mine"})
    study.refresh_from_db()
    assert (study.config.title, study.config.questions[0].prompt) == ("Mine", "Newer?")


def test_checks_page_keeps_exercises(admin, dataset):
    study = samples.create_sample_study(dataset, config={"checks": [EXERCISE]})
    stale_form = admin.read_form(url := "/studies/trial/checks/")
    admin.submit_form(url, **{"checks-0-context": "Newer"})
    save_despite_conflict(admin, url, stale_form | {"check_every": 7})
    study.refresh_from_db()
    assert (study.config.check_every, *study.config.checks[0].context) == (7, "Newer")


def test_rename_during_request_is_kept(admin, study):
    data = MultiValueDict(admin.read_form("/studies/trial/edit/") | {"minutes": ["45"]})
    form = EditForm(data, study, SYSTEM, has_design=True)
    assert form.is_valid()
    rename_study(Study.objects.get(), "renamed", SYSTEM)
    redesign_study(study, form.get_changes(), SYSTEM)
    assert (study.name, study.lease_seconds) == ("renamed", 2_700)


def test_timeout_changed_during_rebuild_is_kept(study, monkeypatch):
    plan_rebuild = rebuilding.plan_rebuild

    def plan_with_concurrent_edit(*arguments):
        redesign_study(Study.objects.get(), StudyEdit(lease_seconds=45), SYSTEM)
        return plan_rebuild(*arguments)

    monkeypatch.setattr(rebuilding, "plan_rebuild", plan_with_concurrent_edit)
    redesign_study(study, StudyEdit(sample=2), SYSTEM)
    assert (study.sample_size, study.lease_seconds) == (2, 45)


def test_page_of_renamed_study_does_not_edit_its_successor(admin, study):
    stale_form = admin.read_form(url := "/studies/trial/edit/")
    rename_study(study, "pilot", SYSTEM)
    samples.create_sample_study(study.dataset)
    assert "Not saved" in admin.post(url, stale_form | {"minutes": 45}).text
    assert not Study.objects.filter(lease_seconds=2_700).exists()


def test_field_that_page_lacks_is_kept_and_emptied_field_is_cleared(admin, dataset):
    study = samples.create_sample_study(dataset, config={"strings": {"Skip": "Pass"}})
    stale_form = admin.read_form(url := "/studies/trial/wording/language/")
    [skip_name] = [name for name, values in stale_form.items() if values == ["Pass"]]
    plural_forms = {"few": "{count} few", "other": "{count} other"}
    expected = {"One more message before you can rate": plural_forms}
    config = {"language": "ru", "strings": {"Skip": "Pass"} | expected}
    admin.call_api("patch", "studies/trial/", config=config)
    save_despite_conflict(admin, url, stale_form | {skip_name: ""})
    study.refresh_from_db()
    assert study.config.strings == expected
