"""The new-study page, its preview, and the demo's use of every preset."""

import json
import re

import pytest

from annotation.kinds import get_kinds_by_preset
from annotation.models import Study
from annotation.quality.preflight import list_warnings
from dialogues.models import Item
from tests.support import samples
from webapp import demo

NEW_STUDY_URL = "/datasets/data/new-study/"


def read_previewed_task(admin, dataset_name, query):
    page = admin.read_page(f"/datasets/{dataset_name}/new-study/preview/?{query}")
    return json.loads(re.search(r'id="previewed-task"[^>]*>(.*?)</script>', page)[1])


@pytest.mark.parametrize(
    ("preset", "reason"),
    [
        ("faithfulness", "Needs items with a knowledge column."),
        ("whole-dialogue", "Needs responses that are lists of messages."),
        ("ranking", "Needs responses from 3 systems."),
    ],
)
def test_unsupported_preset_says_why(admin, dataset, preset, reason):
    page = admin.read_page(f"{NEW_STUDY_URL}?preset={preset}")
    card = re.search(rf'value="{preset}".*?</label>', page, re.DOTALL)[0]
    assert "disabled" in card
    assert reason in card


def test_language_is_stored_and_copied(admin, dataset):
    admin.submit_form(NEW_STUDY_URL, name="first", preset="likert", language="ja")
    admin.submit_form(f"{NEW_STUDY_URL}?like=first", name="second")
    assert [study.config.language for study in Study.objects.all()] == ["ja", "ja"]


def test_preview_shows_first_suitable_item_and_stores_nothing(admin, dataset):
    Item.objects.filter(key="i3").update(knowledge="A fact")
    task = read_previewed_task(admin, "data", "preset=faithfulness&systems=poor")
    assert (task["knowledge"], task["response"]) == ("A fact", "a curt reply on thing3")
    assert read_previewed_task(admin, "data", "preset=likert")["context"] == ["I like thing0."]
    assert not Study.objects.exists()


def test_preview_can_be_framed_only_by_same_origin(admin, dataset):
    response = admin.get(f"{NEW_STUDY_URL}preview/?preset=likert&language=ar")
    assert "frame-ancestors 'self';" in response["Content-Security-Policy"]
    assert 'lang="ar" dir="rtl"' in response.text


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("preset=nothing", "There is no preset"),
        ("preset=side-by-side&systems=good", "at least 2"),
        ("preset=likert&language=%3F", "language tag"),
        ("preset=faithfulness", "makes a task"),
    ],
)
def test_impossible_preview_says_why(admin, query, message):
    samples.create_dataset()
    assert message in admin.read_page(f"{NEW_STUDY_URL}preview/?{query}")


def test_demo_shows_every_preset_without_warnings(admin):
    demo.install_demo()
    assert {preset for _, preset, _ in demo.STUDIES.values()} == set(get_kinds_by_preset())
    for name, (dataset_name, preset, _) in demo.STUDIES.items():
        assert not list_warnings(Study.objects.get(name=name))
        assert read_previewed_task(admin, dataset_name, f"preset={preset}")
        assert admin.read_form(f"/datasets/{dataset_name}/new-study/?preset={preset}")[
            "preset"
        ] == [preset]


@pytest.mark.parametrize(
    ("preset", "message"),
    [("faithfulness", "12 of the tasks have no knowledge"), ("whole-dialogue", "single replies")],
)
def test_unsupported_preset_warns_until_instructions_change(dataset, preset, message):
    study = samples.create_sample_study(dataset, None, preset=preset)
    assert message in " ".join(list_warnings(study))
    config = {"instructions": "Judge by the conversation."}
    assert not list_warnings(
        samples.create_sample_study(dataset, None, "own", preset=preset, config=config)
    )
