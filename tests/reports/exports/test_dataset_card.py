"""A release archive, as `datasets` and `segue import` read it. Annotators are simulated."""

import json
import random

import pytest
import yaml
from django.core.management import call_command

from core.actors import SYSTEM
from dialogues.files import InputFile
from dialogues.imports import ImportOptions, import_files
from dialogues.models import Dataset, Item
from tests.support import question_matrix, samples
from tests.support.answers import create_study
from tests.support.chats import ChatRater, create_chat_study
from tests.support.raters import Rater, complete_study

pytestmark = [pytest.mark.django_db, pytest.mark.one_database]


@pytest.fixture(autouse=True)
def skip_charts(monkeypatch):
    """They take most of an archive's time, and no table depends on them."""
    monkeypatch.setattr("reports.renderers.html.render_chart", lambda chart: (b"", b""))


@pytest.fixture
def load_dataset(tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    return lambda directory, *name: datasets.load_dataset(
        str(directory), *name, split="train", cache_dir=str(tmp_path / "cache")
    )


def export_release(study, tmp_path):
    call_command("export", study.name, "--format", "release", "-o", tmp_path / "release")
    return tmp_path / "release"


def read_lines(path):
    return list(map(json.loads, path.read_bytes().splitlines()))


def read_card(directory):
    _, header, body = (directory / "README.md").read_text().split("---\n", 2)
    return yaml.safe_load(header), body


def create_answered_study(kind):
    if kind == "chat":
        ChatRater((study := create_chat_study()).link).complete_tasks({"alpha": 1, "beta": 2})
        return study
    dataset, rng = question_matrix.create_dialogues(item_count=3), random.Random(0)
    # Only the last item has roles.
    Item.objects.filter(key="2").update(roles=["assistant"])
    if kind == "transition":
        complete_study(study := samples.create_sample_study(dataset, kind, per_item=1))
        return study
    questions = question_matrix.list_questions(kind, allow_na=True)
    study = create_study(dataset, kind, *questions, per_item=1)
    Rater(study.link).answer_tasks(lambda task: question_matrix.draw_answer(study, task, rng), 12)
    return study


@pytest.mark.parametrize(
    "kind", ["pairwise", "rating", "strategy", "ranking", "transition", "chat"]
)
def test_datasets_loads_every_table(kind, tmp_path, load_dataset, monkeypatch):
    monkeypatch.setattr("reports.exports.tables.BATCH_ROW_COUNT", 1)
    directory = export_release(create_answered_study(kind), tmp_path)
    rows, expected_rows = load_dataset(directory).to_list(), read_lines(directory / "answers.jsonl")
    assert len(rows) == len(expected_rows) > 0
    for row, expected in zip(rows, expected_rows, strict=True):
        label = expected.pop("label")
        assert row.items() >= expected.items()
        labels = [value for name, value in row.items() if name.startswith("label")]
        is_topics = row["question"] == "topics"
        assert ("\n".join(label) if is_topics else label) in labels or str(label) == row["label"]
    for name in ("items", "responses"):
        if expected_rows := read_lines(directory / f"{name}.jsonl"):
            assert load_dataset(directory, name).to_list() == expected_rows


def test_card_has_users_text_only_as_escaped_markdown(tmp_path, load_dataset):
    name = "--- x: [a](b) <img src=c>"
    rows = [["context", name, "plain"], *([f"c{i}", f"smooth {i}", f"curt {i}"] for i in range(3))]
    file = InputFile("items.csv", samples.to_csv(rows))
    import_files([file], ImportOptions(name="data", systems=rows[0][1:]), SYSTEM)
    complete_study(study := samples.create_sample_study(Dataset.objects.get(), name="null"))
    header, body = read_card(directory := export_release(study, tmp_path))
    assert header.keys() == {"tags", "configs"} and "null" not in str(header)
    assert r"\[a\](b) &lt;img" in body and "<img" not in body
    assert set(load_dataset(directory)["study"]) == {"null"}


def test_card_omits_a_table_without_rows(dataset, tmp_path, load_dataset):
    directory = export_release(samples.create_sample_study(dataset), tmp_path)
    assert [row["config_name"] for row in read_card(directory)[0]["configs"]] == [
        "items",
        "responses",
    ]
    assert len(load_dataset(directory, "items")) == 6


@pytest.mark.parametrize("extension", ["jsonl", "parquet"])
def test_import_reads_roles_of_released_items(dataset, tmp_path, extension):
    roles = ["user", "user", "assistant"]
    dataset.items.filter(key="i3").update(context=["Hi", "Anyone?", "Yes"], roles=roles)
    directory = export_release(samples.create_sample_study(dataset), tmp_path)
    call_command("import", directory / f"items.{extension}", "--dataset", "copy")
    original, copy = (
        list(row.items.order_by("key").values_list("key", "context", "roles", "metadata"))
        for row in Dataset.objects.order_by("pk")
    )
    assert copy == original


@pytest.mark.parametrize("roles", ["teacher", ["user", "assistant"], ["teacher"]])
def test_other_roles_column_stays_metadata(roles):
    file = InputFile("items.jsonl", json.dumps({"context": ["Hi"], "roles": roles}).encode())
    import_files([file], ImportOptions(name="data"), SYSTEM)
    item = Item.objects.get()
    assert item.roles is None and "roles" in item.metadata
