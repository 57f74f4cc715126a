"""Marking spans in Chromium, by mouse, touch and keyboard. What was marked is what is exported."""

import json
import os
from pathlib import Path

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

MARKDOWN_REPLY = (
    "👩‍🔬 The **owl** is an owl &amp; a cafe\u0301 guest: see [owl](https://example.org/owl).\n"
    "\n"
    "1. البومة تعيش على **المريخ** منذ زمن\n"
    "2. Its wings span \\*$x^2$ metres\n"
    "\n"
    "| Bird | Home |\n|---|---|\n| owl | Mars |\n"
    "\n"
    "```python\nowl = 'python'\n```"
)
CHINESE_REPLY = "𠮷田说：猫头鹰生活在火星上。它们晚上睡觉。"
DIALOGUE = [
    {"role": "assistant", "content": "🦉 Owls live on **Mars**. They hunt at noon."},
    {"role": "user", "content": "Really, on Mars?"},
    {"role": "assistant", "content": "Yes, on Mars."},
]
ERRORS_QUESTION = """
[[questions]]
key = "errors"
prompt = "Which words are mistaken?"
type = "spans"
choices = [
    { value = "wrong", label = "Wrong", definition = "It is plainly false." },
    { value = "vague", label = "Vague", definition = "It cannot be checked." },
]
"""
STYLE_QUESTION = """
[[questions]]
key = "style"
prompt = "Which words read badly?"
type = "spans"
choices = [{ value = "clumsy", label = "Clumsy" }]
per_turn = true
per_response = true
"""
PRACTICE = """
[[practice]]
context = ["Where do owls live?"]
responses = ["🦉 Owls live on Mars, and they hunt mice at night."]
right = { errors = ["wrong: on Mars"] }
"""
# Returns points just inside both ends of the `occurrence`-th `text` that an element displays.
FIND_POINTS = """(element, [text, occurrence]) => {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT), positions = [];
  while (walker.nextNode()) for (let i = 0; i < walker.currentNode.length; i++) positions.push([walker.currentNode, i]);
  const start = element.textContent.split(text, occurrence + 1).join(text).length;
  return [start, start + text.length - 1].map((index, isEnd) => {
    const [node, offset] = positions[index], range = new Range();
    range.setStart(node, offset);
    range.setEnd(node, offset + 1);
    const { left, right, top, bottom } = range.getBoundingClientRect();
    const isRightToLeft = /\\p{Script=Arabic}/u.test(node.data[offset]);
    return [Boolean(isEnd) === isRightToLeft ? left + 1 : right - 1, (top + bottom) / 2];
  });
}"""  # noqa: E501


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Installation(tmp_path_factory.mktemp("spans")) as installation:
        responses = {"markdown": MARKDOWN_REPLY, "chinese": CHINESE_REPLY, "a": DIALOGUE}
        responses["b"] = [*DIALOGUE[:2], {"role": "assistant", "content": "Yes, on Mars!"}]
        record = {"id": "owls", "context": "Tell me about owls.", **responses}
        (installation.directory / "items.jsonl").write_text(json.dumps(record))
        systems = ",".join(responses)
        installation.run("import", "items.jsonl", "--dataset", "data", "--systems", systems)
        installation.start_server()
        yield installation


def create_study(server, name, kind, config, systems):
    (server.directory / "study.toml").write_text(config)
    return server.create_study(name, kind, "--config", "study.toml", "--systems", systems)


def read_export(server, name):
    """Return the rows, after checking that each span's offsets cut out its text."""
    server.run("export", name, "--format", "jsonl", "--output", f"{name}.jsonl")
    lines = (server.directory / f"{name}.jsonl").read_text().splitlines()
    rows = list(map(json.loads, lines))
    for row in rows:
        source = row.get("turn_text") or row["response"]
        assert all(source[span["start"] : span["end"]] == span["text"] for span in row["label"])
    return rows


def list_marks(row):
    return [(span["text"], span["category"]) for span in row["label"]]


def find_points(page, text, occurrence=0, field="response"):
    return page.locator(f"[data-task-field={field}]").evaluate(FIND_POINTS, [text, occurrence])


def drag_over(page, text, **location):
    start, end = find_points(page, text, **location)
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=2)
    page.mouse.up()


def choose_in_menu(page, label):
    page.get_by_role("group", name="Mark as").get_by_role("button", name=label).click()


def press_keys(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def save_viewport(page, name):
    if directory := os.environ.get("SEGUE_TEST_SHOTS"):
        page.screenshot(path=Path(directory) / f"{name}.png")


def test_offsets_survive_markdown_emoji_and_right_to_left_text(server, new_page):
    link = create_study(server, "markdown", "rating", ERRORS_QUESTION, "markdown")
    page = start_annotating(new_page(link))
    expect(page.locator(".bubble-response table")).to_be_visible()
    for text, occurrence in [("owl", 1), ("owl", 2), ("owl", 4), ("'python'", 0)]:
        drag_over(page, text, occurrence=occurrence)
        choose_in_menu(page, "Wrong")
    for text in ["تعيش على المريخ منذ", "an owl &amp; a cafe\u0301", "*x2 metres"]:
        drag_over(page, text)
        page.keyboard.press("2")
    page.mouse.click(*find_points(page, "Mars")[1])
    save_viewport(page, "spans-menu")
    choose_in_menu(page, "Vague")
    page.get_by_label("Category of “Mars”").select_option("wrong")
    page.mouse.click(*find_points(page, "Bird")[0])
    press_keys(page, "1")
    click_control(page, "Remove “Bird”")
    page.reload()  # the draft keeps the marks
    expect(page.locator(".span-list li")).to_have_count(8)
    save_viewport(page, "spans-markdown")
    press_keys(page, "ArrowRight 1 Enter")
    expect_answer_count(page, 1)

    (row,) = read_export(server, "markdown")
    assert row["response"] == MARKDOWN_REPLY
    assert list_marks(row) == [
        ("👩‍🔬", "wrong"),
        ("an owl &amp; a cafe\u0301", "vague"),
        ("owl", "wrong"),
        ("owl", "wrong"),
        ("تعيش على **المريخ** منذ", "vague"),
        ("\\*$x^2$ metres", "vague"),
        ("owl", "wrong"),
        ("Mars", "wrong"),
        ("'python'", "wrong"),
    ]
    starts = [span["start"] for span in row["label"] if span["text"] == "owl"]
    assert starts == [MARKDOWN_REPLY.index(text) for text in ("owl &", "owl]", "owl |")]


def test_practice_and_text_without_spaces_by_touch(server, new_page):
    link = create_study(server, "chinese", "rating", ERRORS_QUESTION + PRACTICE, "chinese")
    page = start_annotating(new_page(link, **PHONE))
    click_control(page, "Send")
    expect(page.get_by_role("alert")).to_contain_text("Please answer this question")
    click_control(page, "Nothing to mark")
    click_control(page, "Send")
    expect(page.locator("#feedback")).to_contain_text("“on Mars” (Wrong)")
    expect(page.locator(".span-expected")).to_have_text("on Mars")
    click_control(page, "Continue")
    for point in find_points(page, "生活在火星"):
        page.touchscreen.tap(*point)
    expect(page.locator(".span-selection")).to_have_text("生活在火星")
    check_page(page, "spans-phone")
    page.get_by_role("group", name="Mark as").get_by_role("button", name="Vague").tap()
    page.locator(".span-mark").tap()
    page.get_by_role("group", name="Mark as").get_by_role("button", name="Wrong").tap()
    # A long press makes the browser's own selection. This one ends inside a surrogate pair.
    select_start = """leaf => getSelection().setBaseAndExtent(leaf, 0, leaf.firstChild, 1)"""
    page.locator(".span-leaf").evaluate(select_start)
    page.get_by_role("group", name="Mark as").get_by_role("button", name="Vague").tap()
    click_control(page, "Send")
    expect_answer_count(page, 1)
    (row,) = read_export(server, "chinese")
    assert list_marks(row) == [("𠮷", "vague"), ("生活在火星", "wrong")]


def test_two_questions_on_both_dialogues_by_keyboard(server, new_page):
    config = f"{ERRORS_QUESTION}per_response = true\n{STYLE_QUESTION}"
    link = create_study(server, "turns", "pairwise", config, "a,b")
    page = start_annotating(new_page(link))
    left_system = "b" if "!" in page.locator("[data-task-field=left]").inner_text() else "a"
    # Enter does not leave a selection that has no category.
    press_keys(page, "ArrowRight " * 4 + "Shift+ArrowRight Enter")
    expect(page.get_by_text("Choose a category for the selected words")).to_be_visible()
    # The cursor goes on from a mark, and skips the user's turn.
    press_keys(page, "1 ArrowRight ArrowDown 2 ArrowRight 2 ArrowRight 1 Backspace Enter Enter")
    press_keys(page, "ArrowLeft Shift+ArrowUp Shift+ArrowUp Enter")
    drag_over(page, "Really", field="left")
    expect(page.get_by_role("group", name="Mark as")).to_be_hidden()
    page.mouse.click(*find_points(page, "Mars", field="left")[0])
    expect(page.get_by_role("group", name="Mark as")).to_contain_text("Clumsy")
    check_page(page, "spans-dialogues")
    save_viewport(page, "spans-dialogues-viewport")
    press_keys(page, "Escape Enter Enter Enter Enter Enter Enter")
    expect_answer_count(page, 1)

    marked_rows = [row for row in read_export(server, "turns") if row["label"]]
    assert {row["system"] for row in marked_rows} == {left_system}
    assert list(map(list_marks, marked_rows)) == [
        [("on **Mars", "wrong"), ("They hunt at noon.", "vague"), ("Yes", "vague")],
        [("🦉 Owls live on **Mars**. They hunt at noon", "clumsy")],
    ]
