"""Each preset in Chromium, from the new-study page through simulated annotators to a LaTeX table.

Every study has two tasks and three annotators: by mouse, on a phone, and by keyboard alone.
"""

import json
import re
from base64 import b64decode

import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE, check_page, click_control, open_signed_in_page
from tests.support.installation import Installation

ARABIC_ITEMS = [
    {
        "context": "متى أسقي شتلات الطماطم في الصيف؟",
        "helpful": "اسقها في **الصباح** الباكر، نحو 2 لتر لكل شتلة، وتجنب ترطيب الأوراق.",
        "vague": "الطماطم نبات لذيذ، ويحتاج إلى الماء مثل غيره.",
    },
    {
        "context": "أريد أن أبدأ رياضة الجري. بماذا تنصحني؟",
        "helpful": "ابدأ بعشرين دقيقة في **الصباح**، وبدّل بين المشي والجري.",
        "vague": "الجري مفيد جدًا. حظًا سعيدًا!",
    },
]
CHINESE_ITEMS = [
    {
        "context": "图书馆周末几点开门？",
        "knowledge": "图书馆周六和周日上午九点开门，下午五点关门。周一闭馆。",
        "grounded": "周末上午九点开门，下午五点关门。",
        "invented": "七点开门，而且全年无休。",
    }
]
TASK_COUNT = 2


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Installation(tmp_path_factory.mktemp("presets")) as installation:
        for name, items in {"arabic": ARABIC_ITEMS, "chinese": CHINESE_ITEMS}.items():
            (installation.directory / "items.jsonl").write_text("\n".join(map(json.dumps, items)))
            systems = ",".join(list(items[0])[-2:])
            installation.run("import", "items.jsonl", "--dataset", name, "--systems", systems)
        installation.start_server("--demo")
        yield installation


@pytest.fixture
def page(server, new_page):
    return open_signed_in_page(server, new_page)


class Annotator:
    """Controls are found by their attributes, because their texts depend on the language."""

    def __init__(self, new_page, link, device):
        self.page = new_page(link, **(PHONE if device == "phone" else {}))
        self.device = device

    def press_control(self, control, keys=None):
        """Activate `control`. The keyboard sends `keys`, or else tabs to it and presses Enter."""
        expect(control).to_be_visible()
        if self.device == "phone":
            control.tap()
        elif self.device == "desktop":
            control.click()
        else:
            for key in (keys or self.tab_to_control(control)).split():
                self.page.keyboard.press(key)

    def tab_to_control(self, control):
        for _ in range(20):
            if control.evaluate("element => element === document.activeElement"):
                return "Enter"
            self.page.keyboard.press("Tab")
        raise AssertionError("The Tab key does not reach the control.")

    def run_action(self, action):
        self.press_control(self.page.locator(f"section:visible [data-action={action}]"))

    def find_question(self, key):
        return self.page.locator(f"fieldset[data-question-key={key}]")

    def choose_value(self, key, value):
        button = self.find_question(key).locator(f"button[value='{value}']")
        self.press_control(button, button.get_attribute("data-shortcut"))

    def send_answer(self):
        self.press_control(self.page.locator("section:visible [data-send-row] .primary"), "Enter")

    def read_response(self, field):
        return self.page.locator(f"[data-task-field={field}]").inner_text()

    def expect_answer_count(self, count):
        expect(self.page.locator("#progress progress")).to_have_js_property(
            "value", count / TASK_COUNT
        )


def create_draft(server, page, dataset, title, name, item_count, language="English", systems=()):
    """Choose the preset with `title` on the new-study page, and open the draft's editor."""
    page.goto(f"{server.url}/datasets/{dataset}/new-study/")
    page.get_by_text(title, exact=True).click()
    page.get_by_label("Annotators’ language").select_option(label=language)
    for system in systems:
        page.get_by_label(system, exact=True).uncheck()
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Items to sample").fill(str(item_count))
    # After a full-page screenshot, Chromium scrolls back to a focused input as it loses the focus.
    page.get_by_label("Items to sample").blur()
    return page.frame_locator("iframe")


def open_editor(page):
    click_control(page, "Create draft")
    click_control(page, "Instructions and questions")
    return page.locator(".question-form")


def run_annotators(page, new_page, name, answer_task, begin=None):
    """Open the study from its editor, which saves it, and answer every task on each device."""
    click_control(page, "Open the study")
    expect(page.get_by_role("button", name="Pause")).to_be_visible()
    link = page.get_by_label("Study link").input_value()
    for device in ("desktop", "phone", "keyboard"):
        annotator = Annotator(new_page, link, device)
        annotator.run_action("joinStudy")
        if begin:
            begin(annotator)
        annotator.run_action("showTask")
        for count in range(TASK_COUNT):
            annotator.expect_answer_count(count)
            for _ in answer_task(annotator):  # it yields before the input that sends the answer
                if count == 0 and device != "keyboard":
                    check_page(annotator.page, f"{name}-{device}")
        expect(annotator.page.locator("#finished")).to_be_visible()
        annotator.page.context.close()


def read_latex_tables(page, name):
    """Return the LaTeX of the report's tables, with its cell separators and math mode removed."""
    click_control(page, "Report")
    check_page(page, f"{name}-report")
    urls = page.locator("a[download$='.tex'][href^='data:']").evaluate_all(
        "links => links.map(link => link.href)"
    )
    latex = "".join(b64decode(url.partition(",")[2]).decode() for url in urls)
    assert latex.count(r"\begin{tabular}") == latex.count(r"\end{tabular}") == len(urls)
    return latex.replace(" & ", " ").replace("$", "")


def test_side_by_side_in_arabic(server, page, new_page):
    preview = create_draft(
        server, page, "arabic", "Grade a preference, and explain it", "graded", 2, "Arabic"
    )
    expect(preview.locator("html")).to_have_attribute("dir", "rtl")
    expect(preview.locator(".choices button")).to_have_count(7)
    check_page(page, "graded-new-study")
    questions = open_editor(page)
    expect(questions.first.get_by_label("Points")).to_have_value("7")
    questions.nth(1).get_by_label("Hint").fill("جملة واحدة تكفي.")
    check_page(page, "graded-editor")

    def answer_task(annotator):
        annotator.choose_value("overall", -3 if "الصباح" in annotator.read_response("left") else 3)
        if annotator.device != "keyboard":
            annotator.press_control(annotator.find_question("rationale").locator("textarea"))
        annotator.page.keyboard.insert_text("فيه نصيحة محددة يمكن تطبيقها.")
        expect(annotator.find_question("rationale")).to_contain_text("جملة واحدة تكفي.")
        yield
        annotator.send_answer()

    run_annotators(page, new_page, "graded", answer_task)
    latex = read_latex_tables(page, "graded")
    assert re.search(r"helpful vs. vague 100.0 0.0 0.0 .* 3.00 ", latex)
    assert "helpful wins (by 3) 6 100.0" in latex
    expect(page.get_by_text("فيه نصيحة محددة").first).to_be_attached()


def test_whole_dialogue_with_questionnaire(server, page, new_page):
    preview = create_draft(server, page, "demo-chats", "Compare whole conversations", "chats", 2)
    expect(preview.locator(".turn-assistant")).to_have_count(6)
    open_editor(page)
    click_control(page, "Questionnaire")
    page.get_by_text("Add a question").click()
    question = page.locator(".question-form").first
    question.get_by_label("Question", exact=True).fill("Is English your first language?")
    question.get_by_label("Key in reports").fill("native")
    question.get_by_label("Value of choice 1").fill("yes")
    question.get_by_label("Value of choice 2").fill("no")
    check_page(page, "chats-questionnaire")
    better_phrases = re.compile("Baked apples|fingertips!|good shoes|timed feeder")

    def answer_task(annotator):
        side = "left" if better_phrases.search(annotator.read_response("left")) else "right"
        annotator.choose_value("engagingness", side)
        yield
        annotator.choose_value("consistency", side)

    def answer_questionnaire(annotator):
        annotator.choose_value("native", "yes")
        annotator.send_answer()

    run_annotators(page, new_page, "chats", answer_task, answer_questionnaire)
    page.reload()
    expect(page.get_by_text("yes: 3")).to_be_visible()
    latex = read_latex_tables(page, "chats")
    assert latex.count("sample-attentive wins 6 100.0") == 2


def test_faithfulness_in_chinese(server, page, new_page):
    preview = create_draft(
        server, page, "chinese", "Mark unsupported claims", "spans", 1, "Chinese"
    )
    expect(preview.locator("[data-task-field=knowledge]")).to_contain_text("周一闭馆")
    expect(preview.locator("html")).to_have_attribute("lang", "zh")
    question = open_editor(page).first
    question.get_by_label("Remove choice 3").click()

    def answer_task(annotator):
        question, page = annotator.find_question("errors"), annotator.page
        is_invented = annotator.read_response("response").startswith("七点")
        if not is_invented:
            annotator.press_control(question.locator(".span-none"), "Enter")
        elif annotator.device == "keyboard":
            for key in ("ArrowRight", "1", "Enter"):
                page.keyboard.press(key)
        else:
            response = page.locator("[data-task-field=response] p")
            select_word = response.tap if annotator.device == "phone" else response.click
            select_word(position={"x": 8, "y": 12})
            annotator.press_control(page.locator(".span-menu button").first)
        annotator.choose_value("support", 1 if is_invented else 4)
        if is_invented:
            yield
        annotator.send_answer()

    run_annotators(page, new_page, "spans", answer_task)
    latex = read_latex_tables(page, "spans")
    for row in ("contradicted 0.0 100.0", "All categories 3 1.000", "grounded 1 3 4.00"):
        assert row in latex
    assert "misleading" not in latex


def test_direct_assessment_with_added_question(server, page, new_page):
    unused = ["sample-confident", "sample-chatty"]
    preview = create_draft(
        server, page, "demo-support", "Score replies on a slider", "scores", 1, systems=unused
    )
    expect(preview.get_by_role("slider")).to_be_visible()
    questions = open_editor(page)
    expect(questions.first.get_by_label("Level of measurement")).to_be_hidden()
    questions.first.get_by_role("button", name="Duplicate").click()
    page.keyboard.type("What is wrong with it?")
    added = questions.nth(1)
    added.get_by_label("Hint").clear()
    added.get_by_label("Key in reports").fill("faults")
    added.get_by_label("Answer type").select_option("multi_choice")
    expect(added.get_by_label("Maximum")).to_be_hidden()
    for number, label in enumerate(["Curt", "Wrong", "Rude"], 1):
        added.get_by_label(f"Value of choice {number}").fill(label.lower())
        added.get_by_label(f"Label of choice {number}").fill(label)
    expect(questions).to_have_count(3)
    check_page(page, "scores-editor")

    def answer_task(annotator):
        is_brief = len(annotator.read_response("response")) < 50
        slider = annotator.page.get_by_role("slider")
        if annotator.device == "keyboard":
            annotator.page.keyboard.type("0\n" if is_brief else "100\n")
        else:
            box = slider.bounding_box()
            move_thumb = slider.tap if annotator.device == "phone" else slider.click
            move_thumb(position={"x": 2 if is_brief else box["width"] - 2, "y": box["height"] / 2})
        annotator.choose_value("faults", "curt" if is_brief else "wrong")
        yield
        annotator.send_answer()

    run_annotators(page, new_page, "scores", answer_task)
    latex = read_latex_tables(page, "scores")
    for row in ("sample-careful 1 3 100.00", "sample-brief 1 3 0.00", "curt 100.0 0.0"):
        assert row in latex


def test_ranking_with_edited_prompt(server, page, new_page):
    preview = create_draft(
        server, page, "demo-support", "Rank several replies", "ranks", 2, systems=["sample-chatty"]
    )
    expect(preview.locator("[data-response-list] > li")).to_have_count(3)
    open_editor(page).first.get_by_label("Question", exact=True).fill("Which says the most?")

    def answer_task(annotator):
        cards = annotator.page.locator("[data-response-list] > li").all()
        lengths = [len(card.inner_text()) for card in cards]
        for card, length in zip(cards, lengths, strict=True):
            rank = str(1 + sum(other > length for other in lengths))
            annotator.press_control(card.get_by_role("button", name=rank, exact=True), rank)
        expect(annotator.find_question("quality")).to_contain_text("Which says the most?")
        yield
        annotator.send_answer()

    run_annotators(page, new_page, "ranks", answer_task)
    latex = read_latex_tables(page, "ranks")
    assert "sample-brief vs. sample-confident 0.0 0.0 100.0" in latex
    assert "sample-careful vs. sample-confident 100.0 0.0 0.0" in latex
