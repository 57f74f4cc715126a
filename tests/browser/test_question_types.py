"""Sliders, checklists, texts, modifiers, flags and the questionnaire, in Chromium."""

import json
import os
from pathlib import Path

from playwright.sync_api import expect

from tests.support.browser import (
    PHONE,
    check_page,
    click_control,
    expect_answer_count,
    start_annotating,
)


def make_choices(*labels):
    return [{"value": label.split()[0].lower(), "label": label} for label in labels]


GRADED = {"key": "better", "prompt": "Which reply is better?", "points": 7}
RATIONALE = {"key": "why", "prompt": "Why do you think so?", "type": "text"}
SLIDER = {
    "key": "score",
    "prompt": "How good is it?",
    "type": "slider",
    "choices": [
        {"value": value, "label": label}
        for value, label in {0: "Makes no sense", 50: "Acceptable", 100: "Flawless"}.items()
    ],
}
CHECKLIST = {
    "key": "faults",
    "prompt": "What is wrong with it?",
    "type": "multi_choice",
    "choices": make_choices("Rude", "Repeats itself", "Ignores what the user said", "Untrue"),
}
YES_NO = {
    "key": "true",
    "type": "choice",
    "prompt": "Is it true?",
    "choices": make_choices("Yes", "No"),
}


def open_study(study, new_page, questions, kind="pairwise", device=None, dataset="data", **config):
    link = study.create(kind, dataset=dataset, config={"questions": questions} | config)
    return start_annotating(new_page(link, **device or {}))


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def send_answer(page, send):
    """Return the values that `send` made the page submit, once the server has accepted them."""
    with page.expect_response("**/answer/") as response:
        send()
    assert response.value.ok, response.value.text()
    return response.value.request.post_data_json["answer"]


def send_by_keys(page, *keys):
    return send_answer(page, lambda: press_keys(page, *keys))


def save_screenshot(page, name):
    if directory := os.environ.get("SEGUE_TEST_SHOTS"):
        page.screenshot(path=Path(directory) / f"{name}-viewport.png", animations="disabled")


def test_rationale_survives_slips_reload_and_undo(study, new_page):
    page = open_study(study, new_page, [GRADED, RATIONALE | {"allow_na": True}])
    field = page.get_by_role("textbox", name="Why")
    page.keyboard.type("2natural")
    press_keys(page, "Shift+Enter", "s", "Escape", "s")
    expect(page.get_by_text("Skip this task and discard")).to_be_visible()
    press_keys(page, "s", "Enter", "n")
    expect(field).to_have_value("")
    press_keys(page, "n", "Backspace", "1")
    expect(field).to_have_value("natural\ns")
    check_page(page, "graded-rationale")
    field.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    page.reload()
    expect(field).to_have_value("natural\ns")
    assert send_by_keys(page, "Enter", "Enter") == {"better": "-3", "why": "natural\ns"}
    expect_answer_count(page, 1)

    page.keyboard.type("7Unfinished")
    press_keys(page, "Escape", "u", "Tab", "Enter")
    expect(field).to_have_value("natural\ns")
    assert send_by_keys(page, "4", "Enter") == {"better": "0", "why": "natural\ns"}
    expect(field).to_have_value("Unfinished")


def test_slider_and_checklist_by_keyboard_and_mouse(study, new_page):
    page = open_study(study, new_page, [SLIDER, CHECKLIST], "rating")
    slider = page.get_by_role("slider")
    expect(slider).to_have_attribute("aria-valuetext", "Not set")
    press_keys(page, "Enter")
    expect(page.get_by_text("Please answer this question.")).to_be_visible()
    save_screenshot(page, "slider-unset")
    press_keys(page, "7", "9", "Backspace", "2", "ArrowLeft", "ArrowLeft", "Enter", "1", "3", "2")
    press_keys(page, "Backspace")
    check_page(page, "slider-checklist")
    assert send_by_keys(page, "Enter") == {"score": 70, "faults": ["rude", "ignores"]}
    expect_answer_count(page, 1)

    slider.click()  # on the hidden thumb, which fires no input event
    for name in ("Rude", "None of these"):
        click_control(page, name)
    assert send_by_keys(page, "Enter") == {"score": 50, "faults": []}
    expect_answer_count(page, 2)

    press_keys(page, "1", "0", "0", ".", "5", "Enter", "Tab", "Enter", "Control+Enter")
    expect(page.get_by_text("Choose a number from 0 to 100")).to_be_visible()
    assert send_by_keys(page, "8", "Control+Enter") == {"score": 8, "faults": ["rude"]}


def test_conditions_and_scales_send_with_last_key(study, new_page):
    scales = [
        {"key": key, "prompt": f"How {key} is it?", "choices": [{"value": n} for n in values]}
        for key, values in {"likely": range(11), "kind": range(-5, 6)}.items()
    ]
    reason = {"key": "fault", "prompt": "Why not?", "choices": CHECKLIST["choices"]}
    questions = [YES_NO | {"allow_na": True}, reason | {"show_if": {"true": "no"}}, *scales]
    page = open_study(study, new_page, questions, "rating")
    press_keys(page, "2", "4", "1", "0")
    save_screenshot(page, "scales")
    page.set_viewport_size(PHONE["viewport"])
    check_page(page, "scales-phone")
    expected = {"true": "no", "fault": "untrue", "likely": "10", "kind": "-4"}
    assert send_by_keys(page, "-", "4") == expected
    expect_answer_count(page, 1)
    press_keys(page, "1", "Shift+Tab", "n")
    assert send_by_keys(page, "0", "0") == {"true": "na", "likely": "0", "kind": "0"}


def test_thirty_questions_keep_reply_in_view(study, new_page):
    questions = [YES_NO | {"key": f"q{number}"} for number in range(30)]
    page = open_study(study, new_page, questions, "rating", PHONE)
    page.keyboard.type("1" * 29)
    for selector in (".is-active", ".bubble-response"):
        expect(page.locator(selector)).to_be_in_viewport(ratio=0.99)
    save_screenshot(page, "thirty-phone")
    page.keyboard.type("1")
    expect_answer_count(page, 1)
    press_keys(page, "u")
    expect(page.get_by_text("30 of 30 answered")).to_be_visible()
    assert list(send_by_keys(page, "2", "2", "Control+Enter").values())[:3] == ["no", "no", "yes"]


def upload_dialogues(study, dataset_name="stories"):
    def make_dialogue(name):
        texts = [
            f"Part {number} of {name}. " + "It goes on for a while. " * 22 for number in (1, 2)
        ]
        turns = [("assistant", texts[0]), ("user", "And then?"), ("assistant", texts[1])]
        return [{"role": role, "content": content} for role, content in turns]

    row = {"context": "Tell me a story.", "one": make_dialogue("one"), "two": make_dialogue("two")}
    files = {"files": ("stories.jsonl", json.dumps(row))}
    data = {"name": dataset_name, "systems": ["one", "two"]}
    study.api.post("datasets/", data=data, files=files).raise_for_status()


def test_parts_go_by_side_and_turn(study, new_page):
    upload_dialogues(study)
    repeated = {"per_turn": True, "per_response": True}
    questions = [YES_NO | repeated, SLIDER | repeated, GRADED]
    page = open_study(study, new_page, questions, dataset="stories")
    titles = [f"Reply {side} · Turn {turn}" for side in (1, 2) for turn in (1, 1, 2, 2)]
    expect(page.locator(".part-title:visible")).to_have_text(titles)
    press_keys(page, "1", "1", "Enter", "2")
    expect(page.locator("[data-task-field=left] .is-subject")).to_contain_text("Part 2")
    subject, panel = (page.locator(name).bounding_box() for name in (".is-subject", ".questions"))
    assert 0 < subject["y"] < subject["y"] + subject["height"] < panel["y"]
    save_screenshot(page, "turns")
    press_keys(page, "2", "Enter", "2", "3", "Enter", "1", "4", "Enter", "5")
    save_screenshot(page, "turns-end")
    assert send_by_keys(page, "Enter") == {
        "true": {"left": ["yes", "no"], "right": ["no", "yes"]},
        "score": {"left": [1, 2], "right": [3, 4]},
        "better": "1",
    }

    phone = start_annotating(new_page(page.url, **PHONE))
    phone.get_by_role("button", name="Yes").last.tap()
    expect(phone.locator("[data-task-field=right] .is-subject .overline")).to_be_in_viewport()
    slider = phone.locator(".is-active input")
    slider.tap(position={"x": 5, "y": 20})
    expect(slider).to_have_attribute("aria-valuetext", "0")
    save_screenshot(phone, "turns-phone")
    check_page(phone, "turns-phone")
    phone.get_by_role("button", name="Next question").tap()
    expect(phone.locator(".is-active")).to_contain_text("Which reply is better?")


def test_practice_feedback_covers_each_type(study, new_page):
    expected = {"better": "a", "score": [60, 80], "faults": ["rude", "untrue"], "true": "na"}
    practice = {"context": ["I keep bees."], "responses": ["Go away.", "No."], "right": expected}
    questions = [
        GRADED | {"points": 2},
        SLIDER | {"per_response": True},
        CHECKLIST,
        YES_NO | {"allow_na": True},
        RATIONALE | {"required": False},
    ]
    page = open_study(study, new_page, questions, practice=[practice])
    press_keys(page, "2", "5", "Enter", "6", "Enter", "0", "Enter", "1", "Enter")
    expect(page.locator("#feedback li")).to_have_text(
        [
            "Which reply is better? Reply 1",
            "How good is it? From 60 to 80",
            "What is wrong with it? Rude and Untrue",
            "Is it true? Not applicable",
        ]
    )
    check_page(page, "feedback-types")


def test_edited_question_drops_only_its_draft(study, new_page):
    page = open_study(study, new_page, [SLIDER, RATIONALE], "rating")
    page.keyboard.type("55\nWorth keeping")
    study.patch(config={"questions": [CHECKLIST | {"key": "score"}, RATIONALE | {"prompt": "So?"}]})
    press_keys(page, "Enter")
    click_control(page, "Start")
    field = page.get_by_role("textbox", name="So?")
    for _ in range(6):
        if field.input_value():
            break
        with page.expect_response("**/skip/"):
            press_keys(page, "s")
        expect(page.locator("#task form")).to_have_attribute("aria-busy", "false")
    expect(field).to_have_value("Worth keeping")
    expect(page.locator("[aria-pressed=true]")).to_have_count(0)


def test_questionnaire_precedes_tasks_that_can_be_flagged(study, new_page):
    questionnaire = [
        YES_NO | {"key": "native", "prompt": "Is English your first language?"},
        RATIONALE | {"prompt": "Which language is?", "show_if": {"native": "no"}},
    ]
    page = new_page(study.create("pairwise", config={"questionnaire": questionnaire}))
    click_control(page, "I agree to take part")
    expect(page.get_by_role("heading", name="A few questions about you")).to_be_visible()
    page.keyboard.type("2Faroese")
    page.reload()
    expect(page.get_by_role("textbox")).to_have_value("Faroese")
    check_page(page, "questionnaire")
    click_control(page, "Continue")
    click_control(page, "Start")

    press_keys(page, "f", "Enter")
    expect(page.get_by_text("Please say briefly")).to_be_visible()
    page.get_by_role("textbox").fill("x" * 2_001)
    press_keys(page, "Enter")
    expect(page.get_by_text("up to 2000 characters")).to_be_visible()
    page.get_by_role("textbox").fill("")
    page.keyboard.type("1 is unfinished")
    check_page(page, "flag")
    with page.expect_response("**/flag/"):
        press_keys(page, "Enter")
    expect(page.locator("#task form")).to_have_attribute("aria-busy", "false")
    assert send_by_keys(page, "1", "2") == {"naturalness": "left", "appropriateness": "right"}
    [flag] = study.api.get(f"{study.path}flags/").json()["results"]
    assert flag["comment"] == "1 is unfinished"
    [row] = study.api.get(f"{study.path}questionnaire/").json()["results"]
    assert row["answer"] == {"native": "no", "why": "Faroese"}


def test_send_row_does_not_cover_not_applicable_on_phone(study, new_page):
    upload_dialogues(study, "long-stories")
    checklist = CHECKLIST | {"allow_na": True, "choices": make_choices(*"ABCDEFGH")}
    checklist["choices"] = [row | {"definition": "A fault. " * 9} for row in checklist["choices"]]
    page = open_study(
        study,
        new_page,
        [checklist, GRADED],
        device=PHONE,
        dataset="long-stories",
        whole_conversations=True,
    )
    button = page.get_by_role("button", name="Not applicable").bounding_box()
    assert button["y"] + button["height"] <= page.locator("#task .send-row").bounding_box()["y"]
    expect(page.locator(".bubble-response").first).to_contain_text("Conversation 1")
    expect(page.get_by_role("button", name="Conversation 2 is much better")).to_be_attached()
