"""The upload page: its suggestions, its preview and its settings."""

import json
from unittest.mock import Mock

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from dialogues.importers import table
from dialogues.models import Dataset
from tests.dialogues.samples import import_file, list_responses


def upload_pairs(admin, topic):
    files = [
        SimpleUploadedFile("source.csv", f"1,{topic},B\n".encode()),
        SimpleUploadedFile("target.csv", b"1,to b\n"),
    ]
    return admin.post("/upload/", {"files": files})["Location"]


def count_items_by_dataset():
    return {dataset.name: dataset.items.count() for dataset in Dataset.objects.all()}


def test_upload_prefills_free_name(admin):
    for topic in ("train", "test"):
        admin.submit_form(upload_pairs(admin, topic))
    assert count_items_by_dataset() == {"otters": 1, "otters-2": 1}


@pytest.mark.parametrize(("options", "item_count"), [({}, 1), ({"is_addition": "on"}, 2)])
def test_upload_adds_to_dataset_only_on_request(admin, options, item_count):
    admin.submit_form(upload_pairs(admin, "train"))
    admin.submit_form(upload_pairs(admin, "test"), dataset="otters", **options)
    assert count_items_by_dataset() == {"otters": item_count}


def upload_text(admin, name, text, query=""):
    file = SimpleUploadedFile(name, text if isinstance(text, bytes) else text.encode())
    return admin.post(f"/upload/{query}", {"files": file})["Location"]


def test_preview_stores_nothing_and_import_renames_system(admin):
    rows = "Round 1, May;;\nSaid;model;Reply\nHi you.;m1;Oh, hello.\nHi you.;m2;Go away.\n"
    url = upload_text(admin, "long.csv", rows)
    preview = admin.submit_form(url, preview="", **{"rename-m1": "ours"}).context["preview"]
    assert (preview.item_count, preview.system_counts) == (1, [("ours", 1), ("m2", 1)])
    assert not Dataset.objects.exists()
    admin.submit_form(url, **{"rename-m1": "ours", "rename-removed": "ignored"})
    expected = [("m2", "Go away."), ("ours", "Oh, hello.")]
    assert sorted(list_responses("system__name", "text")) == expected


def test_reading_settings_resolve_error(admin):
    url = upload_text(admin, "a.csv", "x|y\nq|ours\nUn café|Oui, oui\n".encode("cp1252"))
    assert "not UTF-8" in str(admin.get(url).context["error"])
    admin.submit_form(f"{url}?encoding=cp1252&separator=pipe&header_row=2")
    assert list_responses("item__context", "text") == [(["Un café"], "Oui, oui")]


def test_nested_path_becomes_column(admin):
    import_file("items.csv", "qid,prompt\n1,Hi.\n2,Tea?\n", id="qid", context="prompt")
    answers = [{"qid": qid, "out": {"text": text}} for qid, text in ((2, "No tea."), (1, "Oh hi."))]
    url = upload_text(admin, "ours.json", json.dumps(answers), "?dataset=data")
    assert 'value="out.text"' in admin.read_page(url)
    url += "&path=out.text"
    assert "by the column &#x27;qid&#x27;" in admin.read_page(url)
    admin.submit_form(url)
    assert list_responses("text") == ["Oh hi.", "No tea."]


def test_replacement_is_offered_for_other_items(admin):
    import_file("wrong.csv", "context,ours\nHi.,old\n", systems=["ours"])
    url = upload_text(admin, "right.csv", "context,ours\nGood day.,a new one\n", "?dataset=data")
    assert 'name="write_mode"' in admin.read_page(url)
    admin.submit_form(url, write_mode="replace")
    assert list_responses("text") == ["a new one"]


@pytest.mark.parametrize(("mode", "expected"), [("replace", ["new"]), ("add", ["old", "new"])])
def test_existing_system_asks_and_keeps_upload(admin, mode, expected):
    import_file("items.csv", "context,ours\nHi.,old\n", systems=["ours"])
    url = upload_text(admin, "ours.txt", "new\n", "?dataset=data")
    assert 'name="write_mode"' in admin.submit_form(url, column0="response").text
    assert list_responses("text") == ["old"]
    admin.submit_form(url, write_mode=mode)
    assert list_responses("text") == expected


def test_confirmation_converts_rows_once(admin, monkeypatch):
    url = upload_text(admin, "items.csv", "context,ours\nHi.,Oh hello.\n")
    monkeypatch.setattr(table, "read_records", read_records := Mock(wraps=table.read_records))
    admin.post(url, {"dataset": "data", "column0": "context", "column1": "system"})
    assert list_responses("text") == ["Oh hello."]
    assert read_records.call_count == 1


def test_imported_upload_explains_why_it_is_gone(admin):
    url = upload_pairs(admin, "train")
    admin.submit_form(url)
    response = admin.get(url)
    assert response.status_code == 404
    assert "already been imported" in response.text


def test_input_beside_instruction_is_not_suggested_as_system(admin):
    rows = "instruction,input,ours\nTranslate this text.,Good morning.,Guten Morgen.\n"
    admin.submit_form(upload_text(admin, "a.csv", rows))
    assert list_responses("system__name", "item__knowledge") == [("ours", "Good morning.")]
