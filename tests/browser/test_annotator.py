"""The annotator's page, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import (
    PHONE,
    check_page,
    click_control,
    expect_answer_count,
    start_annotating,
)
from tests.support.installation import Installation

PRACTICE_CONFIG = """
pass_mark = 100
[[practice]]
context = ["I keep bees."]
responses = ["Do they sting?", "Purple monkey."]
right = { appropriateness = "a" }
feedback = "Only the first is about bees."
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Installation(tmp_path_factory.mktemp("server"), is_first_use=True) as installation:
        installation.links = dict(
            re.findall(r"(demo-\w+) +(http\S+)", installation.start_server("--demo"))
        )
        installation.import_samples(3)
        yield installation


def count_answers(server, study):
    return server.run_json("report", study)["study"]["answers"]


@pytest.mark.parametrize("name", ["demo-write", "demo-label", "demo-vote", "demo-compare"])
def test_demo_study_is_accessible_small_and_fits_viewport(server, new_page, name):
    page, responses = new_page("about:blank"), {}
    page.on("response", lambda response: responses.update({response.url: response}))
    page.goto(server.links[name])
    start_annotating(page)
    assert all(url.startswith(server.url) for url in responses)
    assets = [response for url, response in responses.items() if url.endswith((".js", ".css"))]
    assert 10_000 < sum(len(asset.body()) for asset in assets) <= 100_000
    check_page(page, name)
    expect(page.locator("#task form button:visible").last).to_be_in_viewport(ratio=1)
    check_page(start_annotating(new_page(server.links[name], **PHONE)), f"{name}-phone")


def test_consent_returns_after_declining_and_reloading(server, new_page):
    page = new_page(server.create_study("declined", "rating"))
    check_page(page, "consent")
    click_control(page, "No, thank you")
    expect(page.get_by_text("That is quite all right")).to_be_visible()
    check_page(page, "declined")
    page.reload()
    start_annotating(page)


def test_keyboard_flow_needs_no_page_load(server, new_page):
    page = new_page(server.create_study("keys", "pairwise"))
    click_control(page, "I agree to take part")
    expect(page.get_by_text("What to do")).to_be_visible()
    check_page(page, "instructions")
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.evaluate("window.sameDocument = true")
    first_text = page.locator("[data-task-field=left]").inner_text()
    page.keyboard.type("12")
    expect_answer_count(page, 1)
    page.keyboard.press("u")
    expect_answer_count(page, 0)
    expect(page.locator("[data-task-field=left]")).to_have_text(first_text)
    page.keyboard.press("s")
    expect(page.locator("[data-task-field=left]")).not_to_have_text(first_text)
    for answer_count in (1, 2):
        page.keyboard.type("33")
        expect_answer_count(page, answer_count)
    assert page.evaluate("window.sameDocument")
    check_page(page, "finished")
    assert count_answers(server, "keys") == 2
    click_control(page, "Withdraw and delete my answers")
    click_control(page, "Yes, delete my answers")
    expect(page.get_by_text("You have withdrawn")).to_be_visible()
    assert count_answers(server, "keys") == 0


def test_double_click_answers_once(server, new_page):
    page = start_annotating(new_page(server.create_study("clicks", "rating")))
    check_page(page, "rating")
    page.get_by_role("button", name="Fair").first.click()
    page.get_by_role("button", name="Fair").last.dblclick(delay=150)
    expect_answer_count(page, 1)
    expect(page.locator("[aria-pressed=true]")).to_have_count(0)


def test_input_survives_reload_and_lost_connection(server, new_page):
    page = start_annotating(new_page(server.create_study("offline", "transition")))
    page.get_by_label("Your reply", exact=True).fill(
        page.locator("[data-task-field=target]").inner_text().upper()
    )
    page.get_by_label("Topics").fill("one")
    click_control(page, "Send")
    expect(page.get_by_text("That is topic B itself")).to_be_visible()
    check_page(page, "refused-text")
    page.get_by_label("Your reply", exact=True).fill("Half a thought")
    page.reload()
    expect(page.get_by_label("Your reply", exact=True)).to_have_value("Half a thought")

    page.context.set_offline(True)
    click_control(page, "Send")
    expect(page.get_by_text("Reconnecting")).to_be_visible()
    page.context.set_offline(False)
    expect_answer_count(page, 1)

    # The server stores this one, but its reply is lost and the page is reloaded.
    page.route("**/answer/", lambda route: (route.fetch(), route.abort()))
    page.get_by_label("Your reply", exact=True).fill("A second thought")
    page.get_by_label("Topics").fill("two")
    click_control(page, "Send")
    expect(page.get_by_text("Reconnecting")).to_be_visible()
    page.unroute_all(behavior="ignoreErrors")
    page.reload()
    expect_answer_count(page, 2)
    export = server.run("export", "offline")
    assert (export.count("Half a thought"), export.count("A second thought")) == (1, 1)


def test_practice_gives_feedback_and_applies_pass_mark(server, new_page):
    (server.directory / "practice.toml").write_text(PRACTICE_CONFIG)
    link = server.create_study("practice", "pairwise", "--config", "practice.toml")
    failing_page = start_annotating(new_page(link))
    failing_page.keyboard.type("33")
    expect(failing_page.get_by_text("Which is more appropriate? Reply 1")).to_be_visible()
    check_page(failing_page, "feedback")
    failing_page.keyboard.press("Enter")
    expect(failing_page.get_by_text("Thank you for trying")).to_be_visible()

    passing_page = start_annotating(new_page(link))
    passing_page.keyboard.type("31")
    expect(passing_page.get_by_text("Only the first is about bees.")).to_be_visible()
    passing_page.keyboard.press("Enter")
    passing_page.keyboard.type("11")
    expect_answer_count(passing_page, 1)
    assert count_answers(server, "practice") == 1
