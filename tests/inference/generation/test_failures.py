"""Listing and retrying failed items, by command, API and page."""

import io

import pytest
from django.core.management import call_command

from core.actors import SYSTEM
from core.exceptions import ConflictError, UserError
from core.models import Job, Role
from dialogues.deletion import delete_dataset
from inference.generation.failures import get_failures
from inference.management.commands import generate
from inference.models import FailedItem
from tests.inference.generation.support import get_texts, run_generation
from tests.support import samples
from tests.support.chat_server import make_error, make_reply, play_thinking_model
from tests.support.researchers import Researcher


def think_about_first_item(request):
    return play_thinking_model(request) if "thing0" in request.last_text else make_reply("Yes.")


@pytest.fixture
def failed_job(chat_server, dataset):
    """The first of three items has failed, and three more were not requested."""
    chat_server.service = think_about_first_item
    return run_generation(dataset, chat_server, max_new_tokens=100, limit=3)


@pytest.fixture
def run_command(chat_server, dataset, monkeypatch):
    monkeypatch.setattr(generate, "wait_for_job", samples.run_job)

    def run_generate(*options):
        source = "--model", "served", "--endpoint", chat_server.endpoint
        stdout = io.StringIO()
        call_command("generate", "data", "--system", "bot", *source, *options, stdout=stdout)
        return stdout.getvalue()

    return run_generate


def test_command_reports_and_retries_failure(chat_server, run_command):
    chat_server.service = think_about_first_item
    output = run_command("--max-new-tokens", "100", "--extra", "reasoning_effort=low")
    assert "bot has 5 responses" in output and "i0: cut off by the token budget" in output
    assert len(chat_server.requests) == 6
    assert "Failed" not in run_command("--max-new-tokens", "1000")
    assert chat_server.requests[6].settings == {"max_tokens": 1000, "reasoning_effort": "low"}
    assert len(chat_server.requests) == 7 and get_texts()[0] == "Hello there."


def test_command_fails_if_most_items_fail(chat_server, run_command):
    chat_server.service = play_thinking_model
    with pytest.raises(UserError, match="larger --max-new-tokens"):
        run_command("--max-new-tokens", "100")
    # A system with no response can change any setting.
    assert "has 6 responses" in run_command("--max-new-tokens", "1000", "--temperature", "1")


def test_api_lists_and_retries_failure(failed_job, admin, dataset):
    [failure] = admin.call_api("get", "datasets/data/failures/")["results"]
    assert (failure["system"], failure["item"], failure["cause"]) == ("bot", "i0", "token_limit")
    body = {"system": "bot", "retry_failed": True, "max_new_tokens": 1000}
    job = admin.call_api("post", "datasets/data/generate/", 202, **body)
    samples.run_job(Job.objects.get(pk=job["id"]))
    assert get_texts() == ["Hello there.", "Yes.", "Yes."] and not FailedItem.objects.exists()
    sent = dataset.systems.get(name="bot").provenance["sent"]
    assert [(e["settings"]["max_tokens"], e["responses"]) for e in sent] == [(100, 2), (1000, 1)]


def test_page_lists_and_retries_failure(failed_job, admin):
    url = f"/datasets/data/generate/{failed_job.pk}/"
    assert "Failed items: 1 (cut off by the token budget: 1)." in admin.read_page(url)
    assert "can only raise" in admin.submit_form(url, retry="", max_new_tokens="50").text
    response = admin.submit_form(url, retry="", max_new_tokens="1000")
    samples.run_job(Job.objects.latest("pk"))
    assert len(get_texts()) == 3 and "Failed items" not in admin.read_page(response.url)


def test_retry_changes_no_other_setting(failed_job, chat_server, dataset):
    with pytest.raises(ConflictError, match="another temperature"):
        run_generation(dataset, chat_server, max_new_tokens=1000, temperature=1)


def test_excessive_budget_can_be_lowered(failed_job, chat_server, dataset):
    chat_server.service = lambda _: make_error("max_tokens exceeds the context length.")
    run_generation(dataset, chat_server, max_new_tokens=100_000, retry_failed=True)
    chat_server.service = play_thinking_model
    run_generation(dataset, chat_server, max_new_tokens=1000, retry_failed=True)
    assert len(get_texts()) == 3


def test_budget_is_fixed_without_failures(chat_server, dataset):
    run_generation(dataset, chat_server, max_new_tokens=100, limit=1)
    with pytest.raises(ConflictError, match="another max_new_tokens"):
        run_generation(dataset, chat_server, max_new_tokens=1000)


@pytest.fixture
def editor(dataset):
    researcher = Researcher("editor")
    dataset.grants.create(user=researcher.user, role=Role.EDITOR)
    return researcher


def test_editor_cannot_retry_endpoint(failed_job, editor):
    url = f"/datasets/data/generate/{failed_job.pk}/"
    assert "Only an administrator" in editor.post(url, {"retry": ""}).text
    assert Job.objects.count() == 1


def test_server_message_is_for_administrators(chat_server, dataset, editor, admin):
    error = make_error("Blocked on secret-host.", code="content_filter")
    chat_server.service = lambda _: error
    job = run_generation(dataset, chat_server, limit=1)
    for url in ("/api/v1/datasets/data/failures/", f"/datasets/data/generate/{job.pk}/"):
        assert "secret-host" in admin.read_page(url)
        assert "filter" in (page := editor.read_page(url)) and "secret-host" not in page


def test_deleted_item_is_no_failure(failed_job, dataset, admin):
    admin.call_api("delete", "datasets/data/items/i0/")
    assert not get_failures(dataset).exists()


def test_dataset_deletion_removes_failures(failed_job, dataset):
    delete_dataset(dataset, SYSTEM)
    assert not FailedItem.objects.exists()


def test_study_restricts_items(chat_server, dataset, run_command):
    study = samples.create_sample_study(dataset, sample=2)
    assert "bot has 2 responses" in run_command("--study", study.name)
    responses = dataset.systems.get(name="bot").responses
    assert set(responses.values_list("item")) == set(study.tasks.values_list("item"))


def test_unshared_study_is_not_found(dataset, editor):
    study = samples.create_sample_study(dataset)
    body = {"system": "bot", "model": "copy-a", "study": study.name}
    assert "no study" in editor.call_api("post", "datasets/data/generate/", 400, **body)["detail"]
