"""Managing destinations by page, API and command, without revealing their URLs."""

import io
import sqlite3
from contextlib import closing

import pytest
from django.core.management import call_command

from core.exceptions import UserError
from notifications import transport
from notifications.backups import erase_credentials
from notifications.models import Credential, Destination
from tests.notifications.test_events import end_job
from tests.support.webhook import SECRET

PAGE = "/notifications/"


def run_command(*arguments):
    return call_command("notify", *arguments, stdout=io.StringIO())


def test_page_adds_tests_and_removes(admin, webhook):
    pages = [
        admin.post(PAGE, body, follow=True).text
        for body in (
            {"name": "a/b", "url": webhook.url, "account": "*"},
            {"name": "lab", "url": webhook.url, "account": "admin"},
            {"test": "lab"},
            {"remove": "lab"},
            {"remove": "lab"},
        )
    ]
    expected_texts = ["name must be", "JSON, for admin", "Working", "None yet", "no destination"]
    assert all(text in page for text, page in zip(expected_texts, pages, strict=True))
    assert SECRET not in "".join(pages)
    assert [message["title"] for message in webhook.messages] == ["Test from Segue"]


def test_api_reports_failed_test(admin, webhook):
    created = admin.call_api("post", "destinations/", 201, name="lab", url=webhook.url, all=True)
    assert (created["account"], created["status"]) == (None, "untested")
    admin.call_api("post", "destinations/", 409, name="lab", url=webhook.url, all=True)
    webhook.status = 404
    assert "404" in admin.call_api("post", "destinations/lab/test/", 409)["detail"]
    [listed] = admin.call_api("get", "destinations/")["results"]
    assert listed["status"] == "failing" and SECRET not in str([created, listed])


def test_command_reads_url_from_stdin(db, webhook, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{webhook.url}\n"))
    run_command("add", "lab", "--all")
    run_command("test", "lab")
    assert run_command("list") == "lab (JSON, every event): working"
    run_command("remove", "lab")
    assert not Credential.objects.exists()


@pytest.mark.parametrize(
    ("changes", "expected_text"),
    [
        ({"url": f"unknown://{SECRET}"}, "not an Apprise URL"),
        ({"url": f"json://{SECRET}\0"}, "one URL"),
        ({"url": f"syslog://?{SECRET}"}, "server itself"),
        ({"name": f"json://{SECRET}"}, "name must be"),
        ({"all": False}, "either account"),
        ({"all": False, "account": SECRET}, "active account"),
    ],
)
def test_invalid_input_is_not_quoted(admin, webhook, changes, expected_text):
    body = {"name": "lab", "url": webhook.url, "all": True} | changes
    detail = admin.call_api("post", "destinations/", 400, **body)["detail"]
    assert expected_text in detail and SECRET not in detail
    assert not Destination.objects.exists()


def test_option_that_reads_a_file_is_refused(webhook, tmp_path):
    (path := tmp_path / "template.json").write_text("{}")
    url = f"workflows://127.0.0.1:{webhook.server_port}/workflow/signature"
    assert transport.load_plugin(url)
    with pytest.raises(UserError, match="read a file"):
        transport.load_plugin(f"{url}?template={path}")


def test_erasing_credentials_overwrites_them(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "backup")) as database, database:
        database.execute("PRAGMA secure_delete=OFF")
        database.execute("CREATE TABLE notifications_credential (url)")
        database.executemany("INSERT INTO notifications_credential VALUES (?)", [[SECRET]] * 999)
    erase_credentials(path)
    assert SECRET.encode() not in path.read_bytes()


def test_restored_destination_is_silent_until_added_again(admin, webhook, dataset):
    webhook.add_destination()
    Credential.objects.all().delete()
    end_job(dataset, "failed")
    assert webhook.run_sweep() == [] and "Needs URL" in admin.read_page(PAGE)
    admin.call_api("post", "destinations/hook/test/", 409)
    webhook.add_destination()
    assert webhook.run_sweep() == [] and Destination.objects.get().status == "untested"
