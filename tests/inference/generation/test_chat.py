"""What is sent for chat items and for topic pairs, and what is kept of the reply."""

import pytest

from core.actors import SYSTEM
from dialogues.records import ItemContent
from inference.backends.postprocessing import build_completion
from inference.backends.reasoning import MARKERS
from inference.generation.jobs import start_generation
from inference.generation.recipes import GenerationRequest, Recipe
from inference.generation.summaries import format_job_remarks
from tests.inference.generation.support import (
    create_chat_dataset,
    get_responses,
    get_texts,
    make_chat_item,
    run_generation,
)
from tests.support import samples
from tests.support.chat_server import REASONING, make_reply, play_thinking_model
from tests.support.raters import Rater

pytestmark = pytest.mark.one_database
CODE_ANSWER = "Response: here is the code:\n\n```python\nprint(1)\n```"
CHAT_ITEM = make_chat_item("Hi", "Hello!", "Print one.", system_prompt="You write Python.")
FIRST_RELEASE_RECIPE = {
    **{"model": "served", "revision": "", "trust_remote_code": False, "precision": "auto"},
    **{"template": None, "shots": 0, "plain": False, "previous": "gold", "stop": ["\n"]},
    **{"max_new_tokens": 64, "temperature": 0.0, "top_p": 1.0, "seed": 0},
}


def list_messages(request):
    return [(message["role"], message["content"]) for message in request.body["messages"]]


def test_chat_item_is_sent_as_messages_and_gets_whole_reply(chat_server, db):
    chat_server.service = lambda _: make_reply(CODE_ANSWER)
    run_generation(create_chat_dataset(CHAT_ITEM), chat_server, system_prompt="Be brief.")
    assert list_messages(chat_server.requests[0]) == [
        ("system", "Be brief.\n\nYou write Python."),
        *CHAT_ITEM.get_turns(),
    ]
    assert get_texts() == [CODE_ANSWER]


@pytest.mark.parametrize(
    ("settings", "item", "is_chat_model", "is_whole_reply"),
    [
        ({}, CHAT_ITEM._replace(target="I ski."), True, False),
        ({}, CHAT_ITEM, False, False),
        ({"mode": "turn"}, CHAT_ITEM, True, False),
        ({}, ItemContent(("Hi",)), True, False),
        ({"mode": "chat"}, ItemContent(("Hi",)), True, True),
    ],
)
def test_mode_selects_prompt(settings, item, is_chat_model, is_whole_reply):
    prompt = Recipe(**settings).build_prompt(item, is_chat_model=is_chat_model)
    assert prompt.is_whole_reply == is_whole_reply
    assert prompt.messages[-1].content.endswith("Your reply:") != is_whole_reply


def test_long_chat_loses_whole_exchanges_but_not_system_prompt():
    prompt = Recipe().build_prompt(CHAT_ITEM)
    messages = prompt.truncate(lambda messages: len(messages) < 4)
    assert messages == [("system", "You write Python."), ("user", "Print one.")]
    assert prompt.truncate(lambda _: False) is None


def test_follow_up_is_sent_after_own_reply_without_reasoning(chat_server, db):
    chat_server.service = lambda request: make_reply(f"<think>Hm.</think>On {request.last_text}")
    run_generation(create_chat_dataset(make_chat_item("tea", follow_ups=("jam",))), chat_server)
    history = [("user", "tea"), ("assistant", "On tea"), ("user", "jam")]
    assert list_messages(chat_server.requests[1]) == history
    assert list(get_responses().get().content) == [*history[1:], ("assistant", "On jam")]


def test_failed_turn_fails_whole_item(chat_server, db):
    chat_server.service = lambda request: make_reply("" if request.last_text == "jam" else "Yes")
    dataset = create_chat_dataset(make_chat_item("tea", follow_ups=("jam", "bill")))
    run_generation(dataset, chat_server)
    assert get_texts() == [] and len(chat_server.requests) == 2


def test_first_release_recipe_resumes_with_same_request(chat_server, db):
    dataset = create_chat_dataset(make_chat_item("Old"), make_chat_item("New"))
    recipe = FIRST_RELEASE_RECIPE | {"endpoint": chat_server.endpoint}
    provenance = {"recipe": recipe, "revision": "", "prompts": {}, "ran_on": []}
    system = dataset.systems.create(name="bot", source="model", provenance=provenance)
    system.responses.create(item=dataset.items.get(key="c0"), text="Kept")
    chat_server.service = lambda _: make_reply(CODE_ANSWER)
    samples.run_job(start_generation(dataset, GenerationRequest(system="bot"), SYSTEM))
    [request] = chat_server.requests
    [(role, content)] = list_messages(request)
    assert role == "user" and content.endswith("sentences.\n\nThey said: New\nYour reply:")
    assert request.settings.keys() == {"max_tokens", "temperature", "top_p", "seed"}
    assert get_texts() == ["Kept", "here is the code:"]


def test_trimming_and_usage_are_counted(chat_server, dataset):
    replies = {"0": make_reply("One. Tw", "length"), "1": make_reply("One.\nThey said: two")}
    chat_server.service = lambda request: next(
        (reply for index, reply in replies.items() if f"thing{index}" in request.last_text),
        make_reply("One.\n", reasoning_tokens=5),
    )
    job = run_generation(dataset, chat_server, limit=3)
    assert get_texts() == ["One."] * 3
    assert format_job_remarks(job) == [
        "Responses ended at a line break or another stop sequence: 1.",
        "Responses trimmed at the token budget: 1.",
        "Tokens: 30 in, 12 out (5 of reasoning).",
    ]
    run_generation(dataset, chat_server, limit=4)
    expected_usage = {"prompt_tokens": 40, "completion_tokens": 18, "reasoning_tokens": 10}
    assert dataset.systems.get(name="bot").provenance["usage"] == expected_usage


@pytest.mark.parametrize("has_opening_marker", [True, False])
def test_every_marker_separates_reasoning(has_opening_marker):
    for opening, closing in MARKERS.items():
        output = f"{opening * has_opening_marker}\nHm.\nOk.{closing}\nHello."
        completion = build_completion(output, ["\n"], "end", is_whole_reply=False)
        assert (completion.text, completion.reasoning) == ("Hello.", "Hm.\nOk.")


@pytest.mark.parametrize(
    "reply", ["Use <think> and </think>.", "Split at `</think>`.", "    x = 1"]
)
def test_whole_reply_is_unchanged(reply):
    assert build_completion(reply, [], "end", is_whole_reply=True).text == reply


def test_reasoning_reaches_no_annotator_or_release(chat_server, dataset, admin):
    chat_server.service = play_thinking_model
    run_generation(dataset, chat_server)
    study = samples.create_sample_study(dataset, systems=["bot", "good"], per_item=1)
    task = str(Rater(study.link).fetch_task())
    release = str(admin.export_archive(study.name))
    secret = REASONING.split()[-1]
    assert secret in admin.read_page("/api/v1/datasets/data/items/")
    for text in (task, release):
        assert "Hello there." in text and secret not in text
