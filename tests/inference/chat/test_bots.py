"""Adding a bot, protecting it, and a researcher's own chat with it."""

import io

import pytest
from django.core.management import call_command

from core.actors import SYSTEM
from core.exceptions import ConflictError, UserError
from core.models import Grant, Role
from corpus.schemas import SplitOptions
from corpus.splits import split_dataset
from dialogues.editing import delete_system
from dialogues.models import System
from inference.chat import trials
from inference.chat.bots import NewBot, add_bot
from inference.chat.demand import is_chat_worker_needed
from inference.generation.jobs import start_generation
from inference.generation.recipes import GenerationRequest
from inference.trained_models import delete_trained_model
from tests.inference.chat.support import create_bot_study, run_until, start_chat, wait_for_reply
from tests.inference.support import create_trained_model
from tests.support import samples
from tests.support.chat_server import make_error
from tests.support.researchers import Researcher

BOTS_PATH = "datasets/data/bots/"


@pytest.fixture
def editor(dataset):
    editor = Researcher("editor")
    Grant.objects.create(user=editor.user, dataset=dataset, role=Role.EDITOR)
    return editor


def wait_for_trial(dispatcher, researcher, path):
    run_until(dispatcher, lambda: not researcher.call_api("get", path)["pending"])
    return researcher.call_api("get", path)


@pytest.mark.parametrize(
    ("endpoint", "expected"),
    [
        *((f"http://{host}:9/v1", False) for host in ("localhost", "127.0.0.1", "[::1]")),
        *((f"https://{host}/v1", True) for host in ("models.example", "localhost.example")),
        ("", False),
    ],
)
def test_only_remote_endpoint_is_third_party(endpoint, expected):
    assert System(bot={"model": "m", "endpoint": endpoint}).uses_third_party == expected


@pytest.mark.one_database
def test_command_adds_bot_whose_endpoint_only_administrators_see(editor, admin):
    options = ["--model", "m", "--endpoint", "https://models.example/v1", "--system-prompt", "Hi"]
    call_command("system", "add", "data", "org/bot", *options, stdout=(stdout := io.StringIO()))
    assert "/datasets/data/bots/org/bot/" in stdout.getvalue()
    for path in ("/api/v1/datasets/data/", "/datasets/data/", f"/{BOTS_PATH}"):
        assert "models.example" in admin.read_page(path)
        assert "org/bot" in (page := editor.read_page(path)) and "models.example" not in page
    page = editor.read_page(f"/{BOTS_PATH}org/bot/")
    assert "Chat with org/bot" in page and "models.example" not in page


@pytest.mark.one_database
def test_invalid_bot_is_refused(editor):
    for status, expected_text, body in [
        (400, "Only an administrator", {"model": "m", "endpoint": "http://127.0.0.1:9/v1"}),
        (400, "Only an administrator", {"model": "/srv/model"}),
        (400, "scripted:good", {"model": "scripted:best"}),
        (400, "no system_prompt", {"model": "scripted:bad", "system_prompt": "Be rude."}),
        (400, "no trained model", {"model": "trained:absent"}),
        (409, "already a system", {"model": "scripted:bad", "name": "good"}),
    ]:
        reply = editor.call_api("post", BOTS_PATH, status, **{"name": "new"} | body)
        assert expected_text in reply["detail"]
    assert not System.objects.filter(source="bot").exists()


def test_bot_of_study_cannot_change(dataset):
    model = create_trained_model(dataset)
    create_bot_study(dataset, "tuned", model="trained:base")
    with pytest.raises(ConflictError, match="edit or delete the study"):
        delete_system(dataset, "tuned", SYSTEM)
    with pytest.raises(ConflictError, match="A chat study uses"):
        delete_trained_model(model, SYSTEM)
    with pytest.raises(UserError, match="comes from a bot"):
        start_generation(dataset, GenerationRequest(system="tuned", model="copy-a"), SYSTEM)


@pytest.mark.one_database
def test_system_generated_by_earlier_release_chats(dataset, dispatcher, chat_server):
    recipe = {"model": "served", "endpoint": chat_server.endpoint, "stop": ["\n"], "seed": 0}
    dataset.systems.create(name="old", source="model", provenance={"recipe": recipe})
    config = {"min_reply_seconds": 0}
    study = samples.create_sample_study(dataset, "chat", systems=["old"], config=config)
    assert wait_for_reply(dispatcher, start_chat(study)).startswith("Heard I like thing")
    with pytest.raises(ConflictError, match="another model"):
        start_generation(dataset, GenerationRequest(system="old", model="other"), SYSTEM)


def test_trial_is_private_and_rate_limited(editor, admin, dispatcher, monkeypatch):
    monkeypatch.setattr(trials, "MAX_WINDOW_MESSAGE_COUNT", 2)
    response = editor.submit_form(f"/{BOTS_PATH}", name="mine", model="scripted:good")
    path = f"{BOTS_PATH}mine/messages/"
    editor.post(f"{response.url}?item=i3", {"content": "I love <b>my garden</b>"})
    assert is_chat_worker_needed()
    editor.call_api("post", path, 409, content="Too soon")
    assert "garden" in wait_for_trial(dispatcher, editor, path)["messages"][1]["content"]
    editor.call_api("post", path, 202, content="And you?")
    assert "I own object3." in wait_for_trial(dispatcher, editor, path)["messages"][3]["content"]
    assert "<b>my garden" not in editor.read_page(response.url)
    assert admin.call_api("get", path)["messages"] == []
    editor.call_api("delete", path, 204)
    assert editor.call_api("get", path)["messages"] == []
    editor.call_api("post", path, 429, content="Clearing does not reset the limit")
    editor.call_api("delete", "datasets/data/systems/mine/", 204)


@pytest.mark.one_database
def test_trial_shows_failure(dataset, editor, admin, dispatcher, chat_server):
    add_bot(dataset, NewBot(name="remote", model="m", endpoint=chat_server.endpoint), SYSTEM)
    chat_server.service, path = lambda _: make_error("No", 401), f"{BOTS_PATH}remote/messages/"
    for researcher in (editor, admin):
        researcher.call_api("post", path, 202, content="Hello")
        error = wait_for_trial(dispatcher, researcher, path)["error"]
        assert "refused the key" in error and ("127.0.0.1" in error) == (researcher is admin)


@pytest.mark.one_database
def test_only_administrator_raises_call_limit_of_endpoint_bot(dataset, editor, admin):
    add_bot(dataset, NewBot(name="remote", model="m", endpoint="http://127.0.0.1:9/v1"), SYSTEM)
    add_bot(dataset, NewBot(name="local", model="scripted:good"), SYSTEM)
    large = {"max_model_calls": 20_001}
    body = {"kind": "chat", "dataset": "data", "systems": ["remote"]}
    reply = editor.call_api("post", "studies/", 400, name="paid", config=large, **body)
    assert "administrator" in reply["detail"]
    editor.call_api("post", "studies/", 201, name="paid", **body)
    editor.call_api("patch", "studies/paid/", 400, config=large)
    admin.call_api("patch", "studies/paid/", config=large)
    editor.call_api("patch", "studies/paid/", config={"max_turns": 9})

    body["systems"] = ["local"]
    editor.call_api("post", "studies/", 201, name="free", config=large, **body)
    editor.call_api("patch", "studies/free/", 400, systems=["local", "remote"])


@pytest.mark.one_database
def test_split_by_editor_omits_endpoint_bot(dataset, editor):
    add_bot(dataset, NewBot(name="remote", model="m", endpoint="http://127.0.0.1:9/v1"), SYSTEM)
    add_bot(dataset, NewBot(name="local", model="scripted:good"), SYSTEM)
    options = SplitOptions(kind="in-domain", shares=[1, 1, 1])
    copy = split_dataset(dataset, options, editor.user).datasets[0]
    assert [system.name for system in copy.systems.filter(source="bot")] == ["local"]
