"""The pages of the tutorial's OTTers study, each reached by a link from the one before."""

from playwright.sync_api import expect

from tests.support import samples
from tests.support.browser import (
    PHONE,
    check_page,
    click_control,
    expect_answer_count,
    sign_up,
    start_annotating,
)

TOPIC_PAIR_ROWS = [
    ["They said", "topic_b", "source"],
    ["I swim in the lake every morning.", "My sister runs a bakery.", "one"],
    ["My cat sleeps on the piano.", "I am learning Spanish.", "two"],
    ["I drive an old red van.", "I grow tomatoes.", "three"],
]
TRANSITIONS = [
    "That makes me hungry!",
    "How lovely, mine listens to my lessons.",
    "Red is the colour of my crop.",
]


def create_open_study(page, name, per_item):
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Answers for each task").fill(str(per_item))
    click_control(page, "Create draft")
    click_control(page, "Open the study")
    expect(page.get_by_role("button", name="Pause")).to_be_visible()
    return page.get_by_label("Study link").input_value()


def download_text(page, name):
    with page.expect_download() as download:
        click_control(page, name)
    return download.value.path().read_text()


def upload_pairs(page, directory):
    (directory / "pairs.csv").write_bytes(samples.to_csv(TOPIC_PAIR_ROWS, delimiter=";"))
    click_control(page, "Upload a file")
    check_page(page, "upload")
    page.locator("[type=file]").set_input_files(directory / "pairs.csv")
    click_control(page, "Continue")
    expect(page.get_by_label("They said")).to_have_value("context")
    check_page(page, "mapping")
    click_control(page, "Import")
    expect(page.get_by_role("status")).to_contain_text("Imported 3 items")


def collect_transitions(page, new_page):
    click_control(page, "Make a study")
    page.get_by_text("Write transitions").click()
    check_page(page, "new-study")
    writer = start_annotating(new_page(create_open_study(page, "written", 1)))
    check_page(page, "study-empty")
    for number, text in enumerate(TRANSITIONS, 1):
        writer.keyboard.type(f"{text}\nthis, that\n")
        expect_answer_count(writer, number)
    expect(writer.get_by_text("All done")).to_be_visible()
    # The study's page polls, so it updates without a reload.
    expect(page.get_by_role("link", name="Label these")).to_be_visible()
    check_page(page, "study-written")
    return writer


def label_transitions(page, new_page):
    click_control(page, "Label these")
    link = create_open_study(page, "labels", 2)
    for keys in ("111", "132"):
        annotator = start_annotating(new_page(link))
        for number, key in enumerate(keys, 1):
            annotator.keyboard.press(key)
            expect_answer_count(annotator, number)
    click_control(page, "Disagreements")
    check_page(page, "adjudicate")
    page.keyboard.type("nIt links them\n")
    page.keyboard.press("1")
    expect(page.get_by_text("1 of 2")).to_be_visible()
    page.wait_for_load_state()
    page.keyboard.press("2")
    expect(page.get_by_text("Every disagreement is adjudicated")).to_be_visible()
    check_page(page, "adjudicated")
    consensus = download_text(page, "Download the consensus")
    assert (consensus.count("adjudicated"), consensus.count("unanimous")) == (2, 1)
    assert "It links them" in consensus


def generate_responses(page):
    click_control(page, "Compare these with a model")
    page.get_by_label("Model", exact=True).fill("copy-b")
    page.get_by_label("System", exact=True).fill("hidden-model")
    page.get_by_text("Prompt and decoding").click()
    check_page(page, "generate")
    click_control(page, "Preview five")
    expect(page.locator(".response-text")).to_have_count(3, timeout=60_000)
    check_page(page, "preview")
    click_control(page, "Back to the settings")
    page.get_by_role("button", name="Generate").click()
    expect(page.get_by_role("link", name="Compare it in a study")).to_be_visible(timeout=60_000)
    check_page(page, "generated")
    click_control(page, "Compare it in a study")


def test_collect_label_generate_compare_report(installation, new_page):
    installation.start_server()
    page = new_page(installation.welcome_url)
    check_page(page, "welcome")
    sign_up(page)
    check_page(page, "home-empty")
    upload_pairs(page, installation.directory)
    writer = collect_transitions(page, new_page)
    collection_url = page.url
    label_transitions(page, new_page)
    page.goto(collection_url)
    generate_responses(page)
    link = create_open_study(page, "comparison", 1)

    writer.goto(link)
    click_control(writer, "I agree to take part")
    expect(writer.get_by_text("There are no tasks for you")).to_be_visible()

    judge = start_annotating(new_page(link))
    for number in range(1, 4):
        is_human_left = judge.locator("[data-task-field=left]").inner_text() in TRANSITIONS
        assert "hidden-model" not in judge.content() and "comparison" not in judge.content()
        judge.keyboard.type("11" if is_human_left else "22")
        expect_answer_count(judge, number)

    click_control(page, "Read the report")
    check_page(page, "report")
    latex = download_text(page, "LaTeX")
    assert r"\toprule" in latex and "written vs. hidden-model & $100.0$ & $0.0$ & $0.0$" in latex

    page.set_viewport_size(PHONE["viewport"])
    check_page(page, "report-phone")
    assert "Traceback" not in installation.server.log.read_text()
