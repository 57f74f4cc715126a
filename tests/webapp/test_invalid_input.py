"""Oversized, misspelt and unusual input."""

import json
import os
import sqlite3
import subprocess
from contextlib import closing

import pytest

from dialogues.models import Item
from tests.formats.test_format_1 import read_member
from tests.support import samples
from tests.support.installation import Installation


def test_oversized_json_body_gets_detail(admin):
    assert "2.5 MiB" in admin.call_api("post", "studies/", 400, name="x" * 3_000_000)["detail"]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (f"datasets/data/items/?search={'x' * 60_000}", "limit is 1,000"),
        ("datasets/data/items/?serach=x", "takes: search, page, page_size"),
        ("studies/trial/export/?row=all", "takes: format, rows"),
        ("studies/?page_size=ten", "page_size must be a whole number"),
    ],
    ids=["long search", "unknown parameter", "unknown export parameter", "page size"],
)
def test_invalid_query_gets_detail(admin, dataset, path, expected):
    samples.create_sample_study(dataset)
    assert expected in admin.call_api("get", path, 400)["detail"]


@pytest.mark.parametrize("path", ["nothing/", "tasks/nothing/"])
def test_unknown_api_path_gets_detail(admin, path):
    assert "no such path" in admin.call_api("get", path, 404)["detail"]


@pytest.mark.parametrize("search", ["ZÜGE", "züge (a+)", "ПОЕЗД"])
def test_search_ignores_case_beyond_ascii(admin, dataset, search):
    Item.objects.filter(key="i1").update(context=["Züge (a+) поезд"])
    assert admin.get("/api/v1/datasets/data/items/", {"search": search}).json()["count"] == 1


def test_non_utf8_file_name_imports_into_postgresql(tmp_path, postgres_url):
    (path := tmp_path / os.fsdecode(b"caf\xe9.csv")).write_bytes(b"context,ours\nHi,Hello\n")
    installation = Installation(tmp_path, SEGUE_DATABASE_URL=postgres_url)
    assert "1 item " in installation.run("import", path, "--dataset", "d", "--systems", "ours")


def test_backup_with_non_utf8_file_name_restores_into_postgresql(tmp_path, postgres_url):
    (tmp_path / "backup").write_bytes(read_member("segue.sqlite3"))
    provenance = json.dumps({"files": [{"name": os.fsdecode(b"caf\xe9.csv")}]})
    with closing(sqlite3.connect(tmp_path / "backup")) as database, database:
        database.execute("UPDATE annotation_system SET provenance = ? WHERE id = 1", [provenance])
    installation = Installation(tmp_path, SEGUE_DATABASE_URL=postgres_url)
    installation.run("restore", "backup")
    assert "good 6" in installation.run("list")


def test_export_into_closed_pipe_prints_no_traceback(installation):
    # Identical responses tie without an answer, and their rows exceed the pipe's buffer.
    rows = [[f"Turn {index}", "x" * 5_000, "x" * 5_000] for index in range(40)]
    (installation.directory / "items.csv").write_bytes(
        samples.to_csv([["context", "one", "two"], *rows, ["Last", "a", "b"]])
    )
    installation.run("import", "items.csv", "--dataset", "data", "--systems", "one,two")
    installation.create_study("vote", "pairwise")
    command = f"{installation.program} export vote --consensus | head -1; echo $PIPESTATUS"
    result = subprocess.run(["bash", "-c", command], env=installation.env, capture_output=True)
    _, exit_status = result.stdout.splitlines()
    assert (exit_status, result.stderr) == (b"1", b"")
