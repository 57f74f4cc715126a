"""Generation against the quirks of real services, as `tests.support.chat_server` imitates them."""

from functools import partial

import pytest

from core.exceptions import UserError
from core.validation import validate_model
from inference.generation.failures import get_failures
from inference.generation.prompts import load_default_template
from inference.generation.recipes import Recipe
from inference.generation.summaries import format_job_remarks
from tests.inference.generation.support import (
    create_chat_dataset,
    get_responses,
    get_texts,
    make_chat_item,
    run_generation,
)
from tests.support import chat_server as services
from tests.support.chat_server import FLAGGED_WORD, REASONING, make_error, make_reply

pytestmark = pytest.mark.one_database
ALL_SETTINGS = {"max_new_tokens": 99, "temperature": 0, "top_p": 0.5, "seed": 7}


@pytest.fixture
def chats(db):
    return create_chat_dataset(make_chat_item("Hi"), make_chat_item(f"A {FLAGGED_WORD} topic"))


def list_failures(dataset):
    return [(failure.item.key, failure.cause) for failure in get_failures(dataset)]


def test_unset_settings_are_not_sent(chat_server, dataset):
    run_generation(dataset, chat_server)
    assert [request.settings for request in chat_server.requests] == [{}] * 6


@pytest.mark.parametrize(
    ("service", "expected_settings", "refused_field"),
    [
        (
            services.play_openai_reasoning,
            {"max_completion_tokens": 99, "top_p": 0.5, "seed": 7},
            "temperature",
        ),
        (services.play_gemini, {"max_tokens": 99, "temperature": 0, "top_p": 0.5}, "seed"),
        (services.play_mistral, {"max_tokens": 99, "temperature": 0, "top_p": 0.5}, "seed"),
        (services.play_claude, {"max_tokens": 99, "temperature": 0, "seed": 7}, "top_p"),
    ],
)
def test_refused_field_is_adapted_and_recorded(
    chat_server, chats, service, expected_settings, refused_field
):
    chat_server.service = service
    job = run_generation(chats, chat_server, **ALL_SETTINGS)
    assert len(get_texts()) == 2
    assert chat_server.requests[-1].settings.keys() == expected_settings.keys()
    assert chats.systems.get().provenance["sent"] == [
        {"settings": expected_settings, "refused": [refused_field], "responses": 2}
    ]
    assert f"not used: {refused_field}." in " ".join(format_job_remarks(job))


def test_refused_field_is_learned_once(chat_server, dataset, settings):
    settings.SEGUE_ENDPOINT_CONCURRENCY, chat_server.service = 1, services.play_gemini
    run_generation(dataset, chat_server, seed=1)
    assert len(chat_server.requests) == 1 + 6


def test_value_out_of_range_fails_job(chat_server, chats):
    chat_server.service = lambda _: make_error("It must be at most 2.", param="temperature")
    job = run_generation(chats, chat_server, temperature=5)
    assert job.state == "failed" and "at most 2" in job.error
    assert not chats.systems.exists()


def test_extra_fields_pass_through(chat_server, chats):
    extra = {"reasoning_effort": "low", "chat_template_kwargs": {"enable_thinking": False}}
    run_generation(chats, chat_server, extra=extra)
    assert [request.settings for request in chat_server.requests] == [extra] * 2


def test_refused_extra_field_fails_job(chat_server, chats):
    chat_server.service = services.play_mistral
    job = run_generation(chats, chat_server, extra={"reasoning_efort": "low"})
    assert "refused the extra field reasoning_efort" in job.error


@pytest.mark.parametrize("extra", [{"messages": []}, {"stream": True}, {"x": float("nan")}])
def test_invalid_extra_field_is_rejected(extra):
    with pytest.raises(UserError, match="extra"):
        validate_model(Recipe, {"endpoint": "http://127.0.0.1/v1", "extra": extra})


@pytest.mark.parametrize("mode", ["chat", "turn"])
@pytest.mark.parametrize("empty_content", ["", None])
def test_budget_spent_on_reasoning_is_failure(chat_server, chats, empty_content, mode):
    chat_server.service = partial(services.play_thinking_model, empty_content=empty_content)
    assert run_generation(chats, chat_server, max_new_tokens=64, mode=mode).state == "done"
    assert get_texts() == []
    assert list_failures(chats) == [("c0", "token_limit"), ("c1", "token_limit")]


def test_refusal_is_failure_with_its_text(chat_server, chats):
    chat_server.service = services.play_openai_refusal
    run_generation(chats, chat_server)
    assert get_texts() == ["Heard Hi"] and list_failures(chats) == [("c1", "refused")]
    assert get_failures(chats).get().message == "I will not answer that."


def test_azure_filter_fails_only_its_item(chat_server, chats):
    chat_server.service = services.play_azure
    job = run_generation(chats, chat_server, endpoint=f"{chat_server.endpoint}?api-version=2025-01")
    assert job.state == "done"
    assert get_texts() == ["Heard Hi"] and list_failures(chats) == [("c1", "filtered")]


@pytest.mark.parametrize(
    ("response", "expected_cause"),
    [
        (make_reply("Partly wri", "content_filter"), "filtered"),
        (make_reply("A sentence. And half of", "length"), "token_limit"),
        (make_reply(" \n"), "empty"),
        (make_error("This image is invalid."), "rejected"),
        (make_error("The context length is exceeded."), "too_long"),
        (make_error("The max_tokens or model output limit was reached."), "token_limit"),
        (make_error("Flagged by moderation.", 200), "filtered"),
    ],
)
def test_unusable_reply_fails_only_its_item(chat_server, chats, response, expected_cause):
    chat_server.service = lambda request: (
        make_reply("Yo") if request.last_text == "Hi" else response
    )
    run_generation(chats, chat_server)
    assert get_texts() == ["Yo"] and list_failures(chats) == [("c1", expected_cause)]


def test_instruction_survives_silent_truncation(chat_server, dataset):
    chat_server.service = services.play_ollama
    run_generation(dataset, chat_server, limit=1)
    assert get_texts() == [load_default_template("transition").instruction]


def test_system_prompt_is_merged_if_role_is_refused(chat_server, db):
    chat_server.service = services.play_no_system_role
    run_generation(create_chat_dataset(make_chat_item("Hi", system_prompt="Rhyme.")), chat_server)
    assert chat_server.requests[-1].body["messages"] == [
        {"role": "user", "content": "Rhyme.\n\nHi"}
    ]


THINKING_PARTS = [
    {"type": "thinking", "thinking": [{"type": "text", "text": REASONING}]},
    {"type": "text", "text": "Hello there."},
]


@pytest.mark.parametrize(
    "service",
    [services.play_deepseek_r1, services.play_thinking_model, lambda _: make_reply(THINKING_PARTS)],
)
def test_reasoning_is_stored_apart(chat_server, dataset, service):
    chat_server.service = service
    run_generation(dataset, chat_server, limit=1)
    response = get_responses().get()
    assert (response.text, response.details) == ("Hello there.", {"reasoning": REASONING})


def test_unclosed_reasoning_is_not_trimmed_into_reply(chat_server, dataset):
    chat_server.service = services.play_deepseek_r1
    run_generation(dataset, chat_server, max_new_tokens=64, limit=3)
    assert get_texts() == [] and len(chat_server.requests) == 3 + 1
    assert {failure.reasoning for failure in get_failures(dataset)} == {REASONING}


def test_cut_off_turn_of_model_without_reasoning_is_trimmed(chat_server, dataset):
    chat_server.service = lambda request: (
        make_reply("Fine. And then", "length") if request.budget == 4 else make_reply("OK")
    )
    run_generation(dataset, chat_server, max_new_tokens=4, limit=2)
    assert get_texts() == ["Fine."] * 2


def test_stop_sequence_in_unclosed_reasoning_does_not_end_whole_reply(chat_server, chats):
    chat_server.service = services.play_deepseek_r1
    run_generation(chats, chat_server, max_new_tokens=64, stop=["\n"])
    assert get_texts() == []


@pytest.mark.parametrize(
    "probe_reply", [make_error("Invalid request"), make_reply("", "content_filter")]
)
def test_inconclusive_probe_fails_only_ambiguous_items(chat_server, dataset, probe_reply):
    chat_server.service = lambda request: (
        make_reply(REASONING, "length") if request.budget == 64 else probe_reply
    )
    run_generation(dataset, chat_server, max_new_tokens=64, limit=2)
    assert [cause for _, cause in list_failures(dataset)] == ["token_limit"] * 2
    assert [request.budget for request in chat_server.requests] == [64, 64, 2_000]


def test_named_key_variable_is_sent(chat_server, chats, monkeypatch):
    monkeypatch.setenv("SEGUE_API_KEY_OTHER", "other-key")
    run_generation(chats, chat_server, key_variable="SEGUE_API_KEY_OTHER")
    assert chat_server.requests[0].headers["Authorization"] == "Bearer other-key"


def test_unset_key_variable_has_no_fallback(chat_server, chats):
    job = run_generation(chats, chat_server, key_variable="SEGUE_API_KEY_UNSET")
    assert "SEGUE_API_KEY_UNSET is not set" in job.error and not chat_server.requests


@pytest.mark.parametrize("name", ["SEGUE_SECRET_KEY", "OPENAI_API_KEY", "sk-pasted-key"])
def test_other_variable_is_rejected_unquoted(name):
    with pytest.raises(UserError, match="starts with SEGUE_API_KEY_") as error:
        validate_model(Recipe, {"endpoint": "http://127.0.0.1/v1", "key_variable": name})
    assert name not in str(error.value)


def test_key_in_query_is_rejected():
    with pytest.raises(ValueError, match="SEGUE_API_KEY"):
        Recipe(endpoint="http://127.0.0.1/v1?api-version=1&key=secret")


@pytest.mark.parametrize(
    "output",
    [
        "<think></think>\n<think>Secret.</think>\nHello there.",
        "Your reply: <think>Secret.</think> Hello there.",
        'Secret: say "hello"</think>Hello there.',
        "analysisSecret.assistantfinalHello there.",
    ],
)
def test_irregular_reasoning_is_stored_apart(chat_server, dataset, output):
    chat_server.service = lambda _: make_reply(output)
    run_generation(dataset, chat_server, limit=1)
    response = get_responses().get()
    assert response.text == "Hello there." and "Secret" in response.details["reasoning"]


def test_server_error_stops_job_only_if_no_prompt_succeeds(chat_server, chats, settings):
    error = make_error("It crashed.", 500)._replace(headers={"Retry-After": "0"})
    settings.SEGUE_ENDPOINT_CONCURRENCY, chat_server.service = 1, lambda _: error
    assert "HTTP 500" in run_generation(chats, chat_server).error
    chat_server.service = lambda request: make_reply("Yo") if request.last_text == "Hi" else error
    assert run_generation(chats, chat_server).state == "done"
    assert get_texts() == ["Yo"] and list_failures(chats) == [("c1", "rejected")]
