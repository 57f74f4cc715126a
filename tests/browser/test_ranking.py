"""Comparing a list of responses in Chromium, by keyboard, mouse and touch."""

import json

from playwright.sync_api import expect

from tests.browser.test_question_types import press_keys, save_screenshot, send_answer, send_by_keys
from tests.support.browser import PHONE, check_page, click_control, start_annotating

SHORT_REPLIES = [
    "Have you tried the night train? You wake up in the mountains.",
    "I don't know.",
    "",
    "Flying is quicker, but the train goes from centre to centre, and you can take your bicycle "
    "along for a few euros.",
    "Trains are a kind of transport.",
]
LONG_REPLY = """\
### Way {number}

{paragraph}

```python
def count_words(lines):
    return Counter(word for line in lines for word in line.lower().split())  # way {number}
```

1. It reads each line **once**.
2. It keeps one count for each word.

{paragraph}"""
PARAGRAPH = "A counter is a dictionary whose missing keys count as zero, which suits this job. " * 3
LONG_REPLIES = [LONG_REPLY.format(number=number, paragraph=PARAGRAPH) for number in range(8)]


def create_study(study, replies, **config):
    systems = {f"s{index}": text for index, text in enumerate(replies)}
    rows = [{"context": f"What would you suggest, number {item}?"} | systems for item in range(3)]
    files = {"files": ("replies.jsonl", "\n".join(map(json.dumps, rows)))}
    data = {"name": study.name, "systems": list(systems)}
    study.api.post("datasets/", data=data, files=files).raise_for_status()
    return study.create("ranking", dataset=study.name, config=config)


def find_button(page, letter, name):
    row = page.get_by_role("group", name=f"Reply {letter} ·")
    return row.get_by_role("button", name=name, exact=True)


def test_short_replies_are_ranked_by_keyboard_and_mouse(study, new_page):
    practice = {"responses": ["Fine.", "Gladly!", "No."], "right": {"quality": [2, 1, 2]}}
    page = start_annotating(new_page(create_study(study, SHORT_REPLIES, practice=[practice])))
    send_by_keys(page, "1", "2", "3", "Enter")
    expect(page.locator("#feedback")).to_contain_text("B > A = C")
    press_keys(page, "Enter")
    expect(page.locator(".response-row")).to_have_count(5)
    expect(page.locator("#task [aria-pressed=true]")).to_have_count(0)

    press_keys(page, "2", "9", "3", "Backspace", "1", "2", "Enter")
    expect(page.get_by_text("Give every reply a rank")).to_be_visible()
    page.reload()
    expect(page.locator(".ranked-responses")).to_have_text("B > A = C")
    check_page(page, "ranking-short")
    answer = send_by_keys(page, "5", "4", "ArrowRight", "3", "Enter")
    assert answer == {"quality": [3, 1, 2, 5, 4]}

    expect(page.locator(".ranked-responses")).to_be_empty()
    find_button(page, "C", "4").click()
    click_control(page, "Start again")
    expect(page.locator(".ranked-responses")).to_be_empty()
    for letter, rank in zip("EDCBA", "11325", strict=True):
        find_button(page, letter, rank).click()
    assert send_by_keys(page, "Enter") == {"quality": [5, 2, 3, 1, 1]}


def test_long_replies_are_ranked_by_touch_with_a_condition(study, new_page):
    choices = [{"value": "yes"}, {"value": "no"}]
    questions = [
        {"key": "quality", "prompt": "Rank the replies."},
        {"key": "code", "prompt": "Is there any code?", "type": "choice", "choices": choices},
        {"key": "style", "prompt": "Rank the code.", "show_if": {"code": "yes"}},
    ]
    link = create_study(study, LONG_REPLIES, questions=questions)
    page = start_annotating(new_page(link, **PHONE))
    expect(page.locator(".response-row:visible")).to_have_count(8)
    for letter, rank in zip("ABCDEFGH", "81122334", strict=True):
        find_button(page, letter, rank).tap()
    expect(page.get_by_role("button", name="Send")).to_be_in_viewport()
    save_screenshot(page, "ranking-long-phone")
    page.get_by_role("button", name="yes").tap()
    expect(page.locator(".response-row:visible")).to_have_count(16)
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    page.get_by_role("button", name="no", exact=True).tap()
    answer = send_answer(page, page.get_by_role("button", name="Send").tap)
    assert answer == {"quality": [8, 1, 1, 2, 2, 3, 3, 4], "code": "no"}


def test_best_and_worst_are_chosen_by_keyboard_and_mouse(study, new_page):
    questions = [{"key": "pick", "prompt": "Which stand out?", "type": "best_worst"}]
    practice = {"responses": ["Fine.", "Gladly!", "No."], "right": {"pick": [2, 1, 2]}}
    link = create_study(study, SHORT_REPLIES, questions=questions, practice=[practice])
    page = start_annotating(new_page(link))
    answer = send_by_keys(page, "1", "1", "9", "2", "Backspace", "3", "Enter")
    assert answer == {"pick": {"best": 0, "worst": 2}}
    expect(page.locator("#feedback")).to_contain_text("Best: B · Worst: A / C")
    press_keys(page, "Enter")
    for letter, name in (("E", "Best"), ("E", "Worst"), ("B", "Best")):
        find_button(page, letter, name).click()
    check_page(page, "best-worst")
    assert send_by_keys(page, "Enter") == {"pick": {"best": 1, "worst": 4}}
