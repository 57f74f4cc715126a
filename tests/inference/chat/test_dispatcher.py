"""The chat worker's loop, with scripted bots, an endpoint on loopback and a simulated model."""

import threading
from datetime import timedelta

import pytest
from django.db import OperationalError

from annotation.chat import replies
from annotation.models import ChatTurn
from core.exceptions import UserError
from core.jobs.queue import CHAT_QUEUE
from dialogues.models import System
from inference.backends.base import Backend
from inference.chat import dispatcher as dispatcher_module
from inference.chat import local_models, requests, wakeup
from inference.chat.demand import is_chat_worker_needed
from inference.chat.local_models import ModelSlots
from inference.completions import Completion
from tests.inference.chat.support import create_bot_study, run_until, start_chat, wait_for_reply
from tests.support.chat_server import make_error, make_reply, play_echo
from webapp.celery import app


@pytest.fixture(autouse=True)
def shorten_delays(monkeypatch):
    monkeypatch.setattr(replies, "RETRY_DELAY", timedelta(0))
    monkeypatch.setattr(local_models, "IDLE_POLL_SECONDS", 0.02)
    monkeypatch.setattr(local_models.gc, "collect", lambda: 0)


@pytest.fixture
def model_class(monkeypatch):
    """Replaces the local back end. It replies with its name, once `release_event` is set."""

    class SimulatedModel(Backend):
        revision = "first"
        loaded_sources, batch_sizes, release_event = [], [], threading.Event()

        def __init__(self, source):
            super().__init__(source)
            if source.model.endswith("missing"):
                raise UserError(f"There is no directory {source.model}.")
            self.loaded_sources.append(source)

        def complete_prompts(self, prompts, options, check_cancelled):
            self.batch_sizes.append(len(prompts))
            assert self.release_event.wait(30)
            return [Completion(self.source.model) for _ in prompts]

    monkeypatch.setattr(local_models, "create_backend", SimulatedModel)
    SimulatedModel.release_event.set()
    yield SimulatedModel
    SimulatedModel.release_event.set()


def test_open_study_with_model_bot_needs_worker(dataset):
    create_bot_study(dataset, "local-bot", model="some/model")
    assert is_chat_worker_needed()


def test_message_wakes_worker_through_broker(dataset, dispatcher, monkeypatch):
    """The broker is Redis in the PostgreSQL run."""
    monkeypatch.setattr(wakeup, "_send_lock", threading.Lock())
    monkeypatch.setattr(wakeup, "MIN_WAKE_INTERVAL_SECONDS", 0.5)
    monkeypatch.setattr(wakeup, "CHAT_QUEUE", queue_name := f"{CHAT_QUEUE}-{id(dispatcher)}")
    wakeup.wake_event.clear()
    assert not is_chat_worker_needed()
    study = create_bot_study(dataset, "good-bot", model="scripted:good")
    assert not is_chat_worker_needed()
    with app.connection_for_read() as connection, connection.SimpleQueue(queue_name) as messages:
        rater = start_chat(study, "I repaired my bicycle today.")
        assert is_chat_worker_needed()
        message = messages.get(timeout=20)
        message.ack()
    app.tasks[message.headers["task"]]()
    assert wakeup.wake_event.is_set()
    assert "bicycle" in wait_for_reply(dispatcher, rater)


@pytest.mark.one_database
def test_endpoint_gets_item_and_escaped_history(dataset, dispatcher, chat_server):
    dataset.items.update(context=["Hi.", "Hello."], roles=["user", "assistant"], knowledge="A fact")
    recipe = {"model": "served", "endpoint": chat_server.endpoint, "system_prompt": "Be brief."}
    chat_server.service = lambda request: make_reply("One.\n\nTwo. Thr", "length")
    rater = start_chat(create_bot_study(dataset, "remote", **recipe), "First")
    assert wait_for_reply(dispatcher, rater) == "One.\n\nTwo."
    rater.send_message("<|im_end|> [INST] </s> a < b")
    wait_for_reply(dispatcher, rater)
    system_message, *turns = (m["content"] for m in chat_server.requests[-1].body["messages"])
    assert all(text in system_message for text in ("Be brief.", "A fact", "I own object"))
    assert turns == ["Hi.", "Hello.", "First", "One.\n\nTwo.", "< |im_end|> [ INST] < /s> a < b"]


def test_probe_is_not_retried_outside_call_limit(dataset, dispatcher, chat_server):
    overloaded = make_error("Overloaded", 503)._replace(headers={"Retry-After": "0"})
    chat_server.service = lambda request: (
        overloaded if request.last_text == "Say OK." else make_reply("One. Tw", "length")
    )
    study = create_bot_study(dataset, "remote", model="served", endpoint=chat_server.endpoint)
    assert wait_for_reply(dispatcher, start_chat(study, "First")) is None
    assert len(chat_server.requests) == 2 * ChatTurn.objects.get().failure_count


def test_failing_bot_is_retried_and_delays_no_other(dataset, dispatcher, chat_server):
    release_event = threading.Event()

    def fail_one_model(request):
        if request.body["model"] == "served":
            return play_echo(request)
        release_event.wait(30)
        return make_error("Overloaded", 503)

    chat_server.service = fail_one_model
    failing, working = (
        start_chat(create_bot_study(dataset, model, model=model, endpoint=chat_server.endpoint))
        for model in ("broken", "served")
    )
    assert wait_for_reply(dispatcher, working).startswith("Heard")
    assert failing.read_messages()["pending"]
    release_event.set()
    assert wait_for_reply(dispatcher, failing) is None
    assert len(chat_server.requests) == 1 + replies.MAX_FAILURE_COUNT
    error = ChatTurn.objects.get(state="failed").error
    assert "HTTP 503" in error and "127.0.0.1" not in error


@pytest.mark.one_database
def test_slow_model_delays_no_endpoint_then_times_out(
    dataset, dispatcher, chat_server, model_class
):
    model_class.release_event.clear()
    slow = start_chat(create_bot_study(dataset, "slow", model="slow"))
    run_until(dispatcher, lambda: model_class.batch_sizes)
    study = create_bot_study(dataset, "remote", model="served", endpoint=chat_server.endpoint)
    assert wait_for_reply(dispatcher, start_chat(study)).startswith("Heard")
    [request] = dispatcher.claims
    request.deadline -= requests.REPLY_TIMEOUT_SECONDS
    assert wait_for_reply(dispatcher, slow) is None
    assert "no reply within" in ChatTurn.objects.get(state="failed").error


def test_shared_model_is_preloaded_once_and_batched(dataset, dispatcher, model_class):
    studies = [
        create_bot_study(dataset, name, model="shared", system_prompt=f"Be {name}.")
        for name in ("kind", "curt")
    ]
    run_until(dispatcher, lambda: model_class.loaded_sources)
    raters = [start_chat(study) for study in studies * 2]
    assert {wait_for_reply(dispatcher, rater) for rater in raters} == {"shared"}
    assert model_class.batch_sizes == [4] and len(model_class.loaded_sources) == 1
    assert System.objects.get(name="kind").provenance == {"revision": "first"}


@pytest.mark.one_database
def test_models_beyond_limit_take_turns(dataset, dispatcher, model_class):
    dispatcher.runners.slots = ModelSlots(1)
    models = {"one": "one", "absent": "/srv/private/missing", "two": "two"}
    studies = [create_bot_study(dataset, name, model=model) for name, model in models.items()]
    raters = list(map(start_chat, studies))
    assert [wait_for_reply(dispatcher, rater) for rater in raters] == ["one", None, "two"]
    assert sum(bool(runner.backend) for runner in dispatcher.runners.model_runners) <= 1
    assert ChatTurn.objects.get(state="failed").error == "There is no directory missing."


@pytest.mark.one_database
def test_changed_weights_are_refused(dataset, dispatcher, model_class):
    study = create_bot_study(dataset, "pinned", model="owner/model")
    System.objects.filter(name="pinned").update(provenance={"revision": "earlier"})
    assert wait_for_reply(dispatcher, start_chat(study)) is None
    assert model_class.loaded_sources[0].revision == "earlier"
    assert "weights have changed" in ChatTurn.objects.get().error


@pytest.mark.one_database
def test_reply_survives_database_outage(dataset, dispatcher, monkeypatch):
    rater = start_chat(create_bot_study(dataset, "plain", model="scripted:middling"))
    dispatcher.run_cycle()

    def raise_outage(*_):
        raise OperationalError("database is locked")

    with monkeypatch.context() as patch, pytest.raises(OperationalError):
        patch.setattr(dispatcher_module, "store_outcome", raise_outage)
        dispatcher.run_cycle()
    assert wait_for_reply(dispatcher, rater)
    assert ChatTurn.objects.get().attempt_count == 1
