"""A right-to-left study in Chromium. It needs no font for Arabic."""

import csv
import io

from playwright.sync_api import expect

from tests.support.browser import PHONE, check_page, click_control
from tests.support.samples import to_csv

CONFIG = """\
language = "ar"
[strings]
"Start" = "<b>هيا</b>"
"(no text)" = 'فارغ "\\'
"""


def start_task(page):
    click_control(page, "أوافق على المشاركة")
    click_control(page, "<b>هيا</b>")
    expect(page.locator("#task")).to_be_visible()
    return page


def test_first_reply_is_on_the_right_and_stays_left_in_the_data(installation, new_page):
    rows = [["context", "yes", "no"]] + [[f"هل تحب الرقم {n}؟", "نعم", "لا"] for n in range(2)]
    (installation.directory / "items.csv").write_bytes(to_csv(rows))
    (installation.directory / "ar.toml").write_text(CONFIG)
    installation.run("import", "items.csv", "--dataset", "data", "--systems", "yes,no")
    installation.start_server()
    link = installation.create_study("ar", "pairwise", "--config", "ar.toml")
    page = start_task(new_page(link))
    check_page(page, "arabic")
    first, second = (page.locator(f"[data-task-field={side}]") for side in ("left", "right"))
    buttons = [page.locator(f".is-active [value={side}]") for side in ("left", "right")]
    for right_element, left_element in ((first, second), buttons):
        assert right_element.bounding_box()["x"] > left_element.bounding_box()["x"]
    script = "node => (node.replaceChildren(), getComputedStyle(node, '::after').content)"
    assert second.evaluate(script) == '"فارغ \\"\\\\"'

    chosen_systems = []
    for done_count in (1, 2):
        chosen_systems.append("yes" if first.inner_text() == "نعم" else "no")
        # The key that an Arabic layout labels with an Arabic-Indic digit, then a Latin one.
        page.dispatch_event("body", "keydown", {"key": "\u0661", "code": "Digit1"})
        page.keyboard.press("1")
        expect(page.locator("#progress-text")).to_contain_text(f"المنجَز: {done_count}")
    expect(page.locator("#finished-text")).to_contain_text("حُفظت إجابتاك.")
    check_page(start_task(new_page(link, **PHONE)), "arabic-phone")

    exported = list(
        csv.DictReader(io.StringIO(installation.run("export", "ar", "--format", "csv")))
    )
    assert sorted(row["shown_left"] for row in exported) == sorted(2 * chosen_systems)
    assert all(row[f"system_{row['label']}"] == row["shown_left"] for row in exported)
