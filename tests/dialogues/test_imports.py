"""Importing each file type, and the atomicity and idempotence of an import."""

import io
import json

import openpyxl
import pytest

from core.exceptions import UserError
from dialogues import storage
from dialogues.models import Dataset, Item
from tests.dialogues.samples import import_file, list_responses
from tests.support.samples import to_csv

pytestmark = pytest.mark.django_db

ROWS = [
    ["id", "context", "target", "ours"],
    ["007", 'She said "hi",\nthen left.', "Café; tea", "NA"],
    ["7", "42", "I ski.", "=1+1"],
]
FIELDS = ("item__key", "item__context", "item__target", "text")
EXPECTED_RESPONSES = [
    ("007", ['She said "hi",\nthen left.'], "Café; tea", "NA"),
    ("7", ["42"], "I ski.", "=1+1"),
]
OBJECTS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]


def build_workbook(rows):
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        workbook.active.append(row)
    for cell in (cell for row in workbook.active for cell in row if cell.data_type == "f"):
        cell.data_type = "s"
    workbook.save(file)
    return file.getvalue()


VARIANTS = {
    "clean.csv": to_csv(ROWS, lineterminator="\n"),
    "windows.csv": b"\xef\xbb\xbf" + to_csv(ROWS, lineterminator="\n").replace(b"\n", b"\r\n"),
    "semicolons.csv": to_csv(ROWS, delimiter=";"),
    "tabs.tsv": to_csv(ROWS, delimiter="\t"),
    "blank-rows.csv": to_csv([[], ROWS[0], ["", "", "", ""], ROWS[1], [], ROWS[2], []]),
    "title.csv": to_csv([["Pairs, second round"], [], *ROWS]),
    "header.CSV": to_csv([[" ID ", "Topic A", "TOPIC_B ", "Ours"], *ROWS[1:]]),
    "list.json": OBJECTS,
    "wrapped.json": "\n " + json.dumps({"version": 1, "data": OBJECTS}) + "\n",
    "lines.jsonl": "\n\n".join(map(json.dumps, OBJECTS)),
    "lines.json": "\n".join(map(json.dumps, OBJECTS)),
    "book.xlsx": build_workbook([["Pairs"], [], *ROWS]),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_file_variant_is_stored_once(name):
    for _ in range(2):
        import_file(name, VARIANTS[name], systems=["ours"])
        assert list_responses(*FIELDS) == EXPECTED_RESPONSES


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.csv", b"id,context\n1,one\n1,two\n", "row 3: the id '1' has different text in row 2"),
        ("a.csv", b"id,context\n1,one, two\n", "row 2: it has 3 cells"),
        ("a.csv", b'id,context\n1,"open\n2,b\n', "quote"),
        ("a.csv", b"id,prompt\n1,a\n", "Its columns are: id, prompt"),
        ("a.csv", "context\nCafé\n".encode("latin-1"), "row 2: this is not UTF-8"),
        ("a.png", b"\x89PNG\r\n\x1a\n\0", "a.png: this is an image"),
        ("a.csv.gz", b"\x1f\x8b\x08\0", "a.csv.gz: this is compressed"),
        ("a.csv", b"", "no rows"),
        ("a.jsonl", b'{"context": "a"}\n{oops\n', "row 2: this is not valid JSON"),
        ("a.json", b"[" * 100_000, "nested too deeply"),
        ("a.xlsx", b"not a zip", "not a readable XLSX"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_invalid_file_is_rejected_with_cause(name, data, message):
    with pytest.raises(UserError, match=message):
        import_file(name, data)
    assert not Dataset.objects.exists()


@pytest.mark.parametrize("format", ["wow", "holle", "personachat", "anlg"])
def test_wrong_format_is_rejected(format):
    with pytest.raises(UserError, match=r"other\.json"):
        import_file("other.json", [{"context": "Hello"}], format=format)
    assert not Dataset.objects.exists()


def test_failed_write_rolls_back_import(monkeypatch):
    import_file("clean.csv", VARIANTS["clean.csv"], systems=["ours"])
    monkeypatch.setattr(storage, "record_source_files", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        import_file("more.csv", "context,ours\nnew,text\n", systems=["ours"])
    assert (list_responses(*FIELDS), Item.objects.count()) == (EXPECTED_RESPONSES, 2)


def test_item_key_ignores_unicode_composition():
    import_file("a.csv", "context\nUn caf\u00e9 noir\n")
    assert import_file("b.jsonl", '[\n{"context": "Un cafe\u0301\xa0noir"}\n]').item_count == 0


def test_summary_uses_singular_for_count_of_one():
    summary = import_file("a.csv", "id,context,ours\n1,,\n", systems=["ours"])
    assert summary.format_lines(include_systems=False) == [
        "Imported 1 item and 1 response into data.",
        "1 response is empty.",
        "1 row has an empty context.",
    ]
