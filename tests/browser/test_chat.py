"""A chat task in Chromium, with replies from the real worker."""

import threading

import pytest
from playwright.sync_api import expect

from tests.support.browser import (
    PHONE,
    check_page,
    click_control,
    expect_answer_count,
    start_annotating,
)
from tests.support.chat_server import ChatServer, make_error, make_reply

QUESTIONS = [
    {"key": "fit", "prompt": "Does it fit?", "per_turn": True},
    {"key": "overall", "prompt": "Overall?", "type": "slider"},
]
CONFIG = {"min_turns": 2, "max_turns": 3, "min_reply_seconds": 0, "questions": QUESTIONS}
can_reply = threading.Event()


def play_bot(request):
    can_reply.wait(30)
    if "break" in request.last_text:
        return make_error("secret-model is down", 404)
    return make_reply(f"**Heard** {request.last_text.splitlines()[-1]}")


@pytest.fixture(scope="module")
def bot(api_server):
    with ChatServer(play_bot) as server:
        arguments = ["--model", "secret-model", "--endpoint", server.endpoint]
        api_server.run("system", "add", "data", "secret-bot", *arguments)
        yield server


@pytest.fixture
def link(bot, study):
    can_reply.set()
    return study.create("chat", config=CONFIG)


def send_message(page, text):
    page.get_by_label("Your message").fill(text)
    page.keyboard.press("Enter")


def expect_reply_count(page, count):
    expect(page.locator(".turn-assistant")).to_have_count(count)


def test_chat_by_keyboard_survives_reload_and_second_tab(new_page, study, link):
    page = start_annotating(new_page(link))
    expect(page.locator("#chat-status")).to_have_text("2 more messages before you can rate")
    can_reply.clear()
    page.locator(".live-chat").focus()
    page.keyboard.type("sunny <b>day")  # S and U are shortcuts in other tasks
    page.keyboard.press("Enter")
    expect(page.locator("[data-typing]")).to_be_visible()
    page.keyboard.type("Half writ")
    page.reload()
    expect(page.locator(".turn-user")).to_contain_text("sunny <b>day")
    expect(page.get_by_label("Your message")).to_have_value("Half writ")
    can_reply.set()
    expect(page.locator(".turn-assistant strong")).to_have_text("Heard")

    other_tab = page.context.new_page()
    other_tab.goto(link)
    expect_reply_count(other_tab, 1)
    send_message(other_tab, "Second")
    expect_reply_count(other_tab, 2)
    other_tab.close()
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect_reply_count(page, 2)
    check_page(page, "chat")
    assert "secret" not in page.content()

    page.get_by_label("Your message").fill("")
    page.keyboard.press("Control+Enter")
    page.keyboard.type("45")
    click_control(page, "Keep chatting")
    send_message(page, "Third")
    expect(page.get_by_role("button", name="Rate this chat")).to_be_focused()
    page.keyboard.press("Enter")
    page.reload()
    expect(page.locator("fieldset")).to_have_count(4)
    page.keyboard.type("370")
    check_page(page, "chat-questions")
    page.keyboard.press("Enter")
    expect_answer_count(page, 1)
    expect_reply_count(page, 0)
    assert study.list_labels() == ["4", "5", "3", 70]


def test_failing_bot_lets_annotator_move_on_on_a_phone(new_page, study, link):
    page = start_annotating(new_page(link, **PHONE))
    expect(page.locator("[data-empty-hint]")).to_be_visible()
    page.get_by_label("Your message").fill("Please break")
    page.get_by_role("button", name="Send").first.tap()
    expect(page.locator("#chat-status")).to_contain_text("counts as done")
    check_page(page, "chat-failed-phone")
    assert "secret" not in page.content()
    click_control(page, "Move on")
    expect_answer_count(page, 1)
    expect(page.locator("[data-empty-hint]")).to_be_visible()
    study.post("close")
    send_message(page, "Anyone there?")
    expect(page.get_by_role("heading", name="This study has closed")).to_be_visible()
