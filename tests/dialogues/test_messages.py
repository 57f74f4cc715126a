"""Items with roles or no turns, and responses of several messages, in the later stages."""

import io
import json
from zipfile import ZipFile

import pytest

from core.actors import SYSTEM
from corpus.description import LinkedCorpus
from corpus.schemas import SplitOptions
from corpus.splits import split_dataset
from dialogues.files import InputFile
from dialogues.markup.html import render_text
from dialogues.messages import Message
from dialogues.models import Dataset, Response
from dialogues.records import ItemContent, ItemRecord
from dialogues.storage import store_records
from inference.generation.jobs import enqueue_generation
from inference.generation.prompts import Template
from inference.generation.recipes import Recipe
from reports.scoring.scores import load_texts
from reports.sources.study.report import build_study_report
from tests.support import samples
from tests.support.judgements import export_bytes
from tests.support.raters import Rater

CHAT = ItemContent(("Hello.", "Any tea?"), roles=("user", "user"), system_prompt="Be a waiter.")
CONTINUATION = (
    Message("system", "You are Model Nine."),
    Message("assistant", "Green."),
    Message("user", "Is it hot?"),
    Message("assistant", "Very."),
)


def store_items(*contents, response=CONTINUATION):
    file = InputFile("chats.jsonl", b"")
    records = [
        ItemRecord(file, 1, f"c{index}", content, [("bot", response)])
        for index, content in enumerate(contents)
    ]
    store_records("chats", records, SYSTEM)
    return Dataset.objects.get(name="chats")


def parse_json_lines(data):
    return [json.loads(line) for line in data.splitlines()]


def test_transcript_omits_system_message(db):
    store_items(CHAT)
    response = Response.objects.get()
    assert response.text == "Assistant: Green.\n\nUser: Is it hot?\n\nAssistant: Very."
    assert response.content == CONTINUATION


def test_prompt_has_system_prompt_and_real_speakers():
    prompt = Recipe(model="m", template=Template(prompt="{dialogue}")).build_prompt(CHAT)
    assert prompt.messages == [("user", "Be a waiter.\n\nThey said: Hello.\nThey said: Any tea?")]


@pytest.mark.parametrize("context", [(), CHAT.context])
def test_prompt_is_truncated_with_any_number_of_turns(context):
    item = CHAT._replace(context=context, roles=CHAT.roles[: len(context)], knowledge="k" * 99)
    prompt = Recipe(model="m", template=Template(prompt="{knowledge}")).build_prompt(item)
    [message] = prompt.truncate(lambda messages: len(messages[0].content) <= 12)
    assert message.content == "Be a \n\nkkkkk"


def test_follow_ups_are_answered_on_own_history(db):
    dataset = store_items(CHAT._replace(follow_ups=("cake?", "bill?")), ItemContent(()), CHAT)
    samples.run_job(enqueue_generation(dataset, "echo", Recipe(model="copy-a")))
    dialogue, *replies = [
        response.content
        for response in Response.objects.filter(system__name="echo").order_by("item")
    ]
    assert [text for _, text in dialogue] == ["Any tea?", "cake?", "Cake?", "bill?", "Bill?"]
    assert [role for role, _ in dialogue] == ["assistant", "user"] * 2 + ["assistant"]
    assert replies == ["Any tea?"]


def test_metrics_read_only_assistant_turns(db):
    dataset = store_items(ItemContent(()))
    [texts] = load_texts(dataset, "bot").values()
    assert list(texts.values()) == ["Green.\n\nVery."]
    assert LinkedCorpus(dataset, list(dataset.systems.all()), None).texts == ["Green.\n\nVery."]


def test_split_separates_items_without_turns_and_keeps_messages(db):
    dataset = store_items(*[ItemContent((), system_prompt="Chat.")] * 20)
    splits = split_dataset(dataset, SplitOptions(kind="in-domain"), SYSTEM).datasets
    response = Response.objects.filter(system__dataset=splits[-1]).first()
    assert (response.content, response.item.system_prompt) == (CONTINUATION, "Chat.")


@pytest.mark.parametrize("is_shown", [False, True])
def test_exports_have_roles_and_only_shown_system_prompts(db, is_shown):
    config = {"show_system_prompt": is_shown}
    study = samples.create_sample_study(store_items(CHAT), "rating", config=config)
    Rater(study.link).answer_tasks(lambda task: {"naturalness": "3", "appropriateness": "4"})
    archive = ZipFile(io.BytesIO(export_bytes(study, "release")))
    [item], [response], [answer, _] = (
        parse_json_lines(archive.read(f"{name}.jsonl"))
        for name in ("items", "responses", "answers")
    )
    assert item["roles"] == answer["roles"] == ["user", "user"]
    assert [message["content"] for message in response["messages"]] == [
        "Green.",
        "Is it hot?",
        "Very.",
    ]
    contents = b"".join(map(archive.read, archive.namelist()))
    assert (b"Be a waiter." in contents, b"Model Nine" in contents) == (is_shown, False)


def test_disputed_item_names_speakers_and_keeps_code(db):
    response = (Message("assistant", "```\nbrew()\n```"), *CONTINUATION[2:])
    study = samples.create_sample_study(store_items(CHAT, response=response), "rating")
    for label in "15":
        Rater(study.link).submit_answer({"naturalness": label, "appropriateness": label})
    [item] = build_study_report(study).questions["naturalness"].disputed
    context, transcript = item.texts.values()
    assert context == "User: Hello.\n\nUser: Any tea?"
    assert "<code>brew()" in render_text(transcript, "markdown")
