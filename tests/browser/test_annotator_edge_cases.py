"""The annotator's page after mistakes and interruptions, and on small screens."""

import pytest
from playwright.sync_api import expect

from tests.support import samples
from tests.support.browser import (
    PHONE,
    check_page,
    click_control,
    expect_answer_count,
    start_annotating,
)
from tests.support.installation import wait_until

AGREEMENT_LABELS = [
    *("Strongly disagree", "Disagree", "Somewhat disagree", "Neutral"),
    *("Somewhat agree", "Agree", "Strongly agree"),
]


def get_text_field(page):
    return page.get_by_label("Your reply", exact=True)


def test_typed_text_survives_undo_of_previous_task(study, new_page):
    page = start_annotating(new_page(study.create("transition", per_item=1)))
    page.keyboard.type("The first text\none\n")
    expect_answer_count(page, 1)
    get_text_field(page).fill("Half of the second")
    click_control(page, "Undo last answer")
    expect(get_text_field(page)).to_have_value("The first text")
    click_control(page, "Send")
    expect(get_text_field(page)).to_have_value("Half of the second")
    check_page(page, "displaced-draft")
    page.keyboard.type("\ntwo\n")
    expect_answer_count(page, 2)
    assert "Half of the second" in study.list_labels()


def test_typed_text_survives_pause_and_expired_lease(study, new_page):
    link = study.create("transition", per_item=1, lease_seconds=1)
    page = start_annotating(new_page(link))
    get_text_field(page).fill("Half a thought")
    page.wait_for_timeout(1_100)
    start_annotating(new_page(link))  # its claim releases the overdue lease
    study.post("pause")
    page.reload()
    expect(page.get_by_text("not running just now")).to_be_visible()
    study.post("open")
    page.reload()
    expect(get_text_field(page)).to_have_value("Half a thought")


def test_withdrawal_prompt_resets_and_cancels(study, new_page):
    page = start_annotating(new_page(study.create("pairwise")))
    page.keyboard.type("11")
    expect_answer_count(page, 1)
    click_control(page, "Instructions")
    click_control(page, "Withdraw and delete my answers")
    check_page(page, "withdrawal-prompt")
    click_control(page, "Back to the task")
    click_control(page, "Instructions")
    expect(page.get_by_role("button", name="Yes, delete")).to_be_hidden()
    click_control(page, "Withdraw and delete my answers")
    click_control(page, "No, keep them")
    expect(page.get_by_role("button", name="Yes, delete")).to_be_hidden()
    assert len(study.list_labels()) == 2


def test_replaced_link_offers_withdrawal(study, new_page):
    page = start_annotating(new_page(study.create("pairwise")))
    page.keyboard.type("11")
    expect_answer_count(page, 1)
    study.post("replace-link")
    page.reload()
    expect(page.get_by_text("You took part through this link")).to_be_visible()
    check_page(page, "replaced-link")
    click_control(page, "Withdraw and delete my answers")
    check_page(page, "withdrawal-page")
    click_control(page, "Yes, delete my answers")
    expect(page.get_by_text("You have withdrawn")).to_be_visible()
    assert study.list_labels() == []


def test_personal_link_offers_withdrawal_after_close(study, new_page):
    study.create("pairwise")
    start_annotating(new_page(link := study.post("invitations", name="Ada")["link"]))
    study.post("close")
    phone = new_page(link, **PHONE)
    expect(phone.get_by_role("button", name="Withdraw")).to_be_visible()
    check_page(phone, "closed-phone")


def test_answer_after_close_is_not_called_saved(study, new_page):
    page = start_annotating(new_page(study.create("pairwise")))
    study.post("close")
    page.keyboard.type("11")
    expect(page.get_by_text("so that one does not count")).to_be_visible()


def test_lost_join_replies_create_one_annotator(study, new_page):
    page, lost_replies = new_page(study.create("pairwise")), []
    page.route(
        "**/join/**", lambda route: (lost_replies.append(route.fetch()), route.abort()), times=2
    )
    start_annotating(page)
    assert len(lost_replies) == 2
    assert study.api.get(f"{study.path}annotators/").json()["count"] == 1


def test_shared_link_asks_for_personal_link(study, new_page):
    link = study.create("pairwise")
    study.patch(link_open=False)
    expect(new_page(link).get_by_text("Please use your personal link")).to_be_visible()


def test_page_reloads_when_questions_change(study, new_page):
    page = start_annotating(new_page(study.create("pairwise")))
    questions = [
        {"key": key, "prompt": f"Less {key}?"} for key in ("naturalness", "appropriateness")
    ]
    study.patch(config={"questions": questions})
    page.keyboard.type("11")
    click_control(page, "Start")
    expect(page.get_by_text("Less naturalness?")).to_be_visible()
    assert study.list_labels() == []


def test_next_long_task_opens_at_top(study, new_page):
    rows = [["context", "long"], *([f"Turn {index}", "A long reply. " * 400] for index in range(2))]
    study.api.post(
        "datasets/",
        data={"name": "long", "systems": "long"},
        files={"files": ("long.csv", samples.to_csv(rows))},
    )
    page = start_annotating(new_page(study.create("rating", dataset="long")))
    page.mouse.wheel(0, 10_000)
    wait_until(lambda: page.evaluate("scrollY") > 300)
    page.keyboard.type("33")
    expect_answer_count(page, 1)
    assert page.evaluate("scrollY") == 0


def test_practice_feedback_names_each_question(study, new_page):
    expected = {"naturalness": [4, 5], "appropriateness": [1, 2]}
    practice = {"context": ["I keep bees."], "responses": ["Trains are fast."], "right": expected}
    page = start_annotating(new_page(study.create("rating", config={"practice": [practice]})))
    page.keyboard.type("33")
    expect(page.locator("#feedback li")).to_have_text(
        ["How natural is it? Good or Very good", "How appropriate is it? Very poor or Poor"]
    )
    check_page(page, "feedback-two-questions")


def test_empty_topics_are_asked_for_once(study, new_page):
    page = start_annotating(new_page(study.create("transition")))
    page.keyboard.type("A text\n\n")
    expect(page.get_by_text("Please list the topics too")).to_be_visible()
    page.keyboard.press("Enter")
    expect_answer_count(page, 1)


def test_topics_split_at_separators_but_not_in_numbers(study, new_page):
    page = start_annotating(new_page(study.create("transition")))
    get_text_field(page).fill("A text")
    page.get_by_label("Topics").fill("1,000 things, نحل، عسل,route 66,3 cats")
    click_control(page, "Send")
    expect_answer_count(page, 1)
    assert ["1,000 things", "نحل", "عسل", "route 66", "3 cats"] in study.list_labels()


@pytest.mark.parametrize(("lowest", "keys"), [(0, "3"), (0, "0"), (-2, "-2"), (-2, "2")])
def test_key_is_scale_value(study, new_page, lowest, keys):
    page = start_annotating(new_page(study.create_scale(range(lowest, lowest + 5))))
    page.keyboard.type(keys)
    expect_answer_count(page, 1)
    assert study.list_labels() == [keys]


def test_backspace_clears_last_answered_question(study, new_page):
    page = start_annotating(new_page(study.create("rating")))
    page.keyboard.type("1")
    page.keyboard.press("Backspace")
    page.keyboard.type("45")
    expect_answer_count(page, 1)
    assert study.list_labels() == ["4", "5"]


@pytest.mark.parametrize("labels", [None, AGREEMENT_LABELS], ids=["numbers", "words"])
def test_seven_points_form_one_row_or_column_on_phone(study, new_page, labels):
    page = start_annotating(new_page(study.create_scale(range(1, 8), labels), **PHONE))
    check_page(page, f"seven-points-{bool(labels)}")
    boxes = [button.bounding_box() for button in page.locator(".choices button").all()]
    assert len({round(box["x" if labels else "y"]) for box in boxes}) == 1
    assert len({round(box["width"]) for box in boxes}) == 1
