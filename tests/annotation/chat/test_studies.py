"""A chat study as its researcher uses it: design, preview, report, exports and later stages."""

import json
from functools import partial

import pytest
from django.core.management import call_command

from annotation.models import ChatTurn, Study
from dialogues.models import Response, System
from tests.support import samples
from tests.support.chats import ChatRater, create_bot, create_chat_study, fail_replies
from tests.support.raters import Rater
from tests.webapp.test_access import dump_database

SCORES = {"alpha": 80, "beta": 20}
SPAN_QUESTION = {"key": "bad", "prompt": "Mark", "type": "spans", "choices": [{"value": "odd"}]}
TURN_QUESTION = {"key": "fit", "prompt": "Fit?", "type": "slider", "per_turn": True}


def read_report(admin):
    return json.loads(admin.read_page("/studies/trial/report/?format=json"))


def read_lines(admin, query):
    return list(map(json.loads, admin.read_page(f"/studies/trial/export/?{query}").splitlines()))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"systems": ["good"]}, "is not a bot"),
        ({"config": {"min_turns": 11}}, "cannot exceed max_turns (10)"),
        ({"config": {"control_bot": "good"}}, "control_bot must name"),
        ({"config": {"checks": [{"responses": ["a"]}]}}, "takes no practice"),
        ({"kind": "rating", "config": {"max_turns": 5}}, "applies to a chat study"),
    ],
)
def test_invalid_design_is_refused(admin, dataset, fields, message):
    create_bot(dataset, "alpha")
    body = {"name": "new", "dataset": "data", "kind": "chat"} | fields
    assert message in admin.call_api("post", "studies/", 400, **body)["detail"]


def test_forms_create_extend_and_edit_a_study(admin, dataset):
    assert "Needs a bot" in admin.read_page("/datasets/data/new-study/")
    for name in ("alpha", "beta", "gamma"):
        create_bot(dataset, name)
    url = "/datasets/data/new-study/"
    admin.submit_form(url, name="trial", preset="chat", bots=["alpha", "beta"])
    admin.submit_form("/studies/trial/chat/", min_turns=4, control_bot="beta")
    admin.submit_form("/studies/trial/edit/", sample=2)
    admin.submit_form("/studies/trial/extend/", systems="gamma")
    admin.call_api("patch", "datasets/data/systems/beta/", name="control")
    study = Study.objects.get()
    assert (study.systems, study.task_count) == (["alpha", "control", "gamma"], 6)
    assert (study.config.min_turns, study.config.control_bot) == (4, "control")
    admin.call_api("delete", "datasets/data/systems/alpha/", 409)
    admin.call_api("delete", "studies/trial/")


def test_preview_chats_without_a_model(admin):
    create_chat_study()
    post = partial(admin.post, content_type="application/json")
    assert not post("/studies/trial/try/join/").json()["task"]["target"]
    for number in range(2):
        assert post("/studies/trial/try/0/answer/", {"answer": {"overall": 1}}).status_code == 400
        reply = post("/studies/trial/try/0/messages/", {"id": number, "content": "Hi"}).json()
    assert len(reply["messages"]) == 4
    assert post("/studies/trial/try/0/answer/", {"answer": {"overall": 1}}).status_code == 200
    assert not ChatTurn.objects.exists()


def test_report_ranks_bots_and_counts_unfinished_conversations(admin):
    study = create_chat_study(2, config={"control_bot": "beta"}, per_item=2)
    quitter, unlucky = ChatRater(study.link), ChatRater(study.link)
    assert quitter.exchange_messages(1) == "alpha"
    unlucky.send_message()
    fail_replies()
    for rater in (quitter, unlucky):
        rater.skip_task()
        rater.skip_task()
        while rater.task:
            rater.skip_task()
    ChatRater(study.link).complete_tasks(SCORES)
    careless = ChatRater(study.link)
    careless.complete_tasks({"alpha": 40, "beta": 50})
    report = read_report(admin)
    overall = report["questions"]["overall"]
    assert [(row["system"], row["strength"]) for row in overall["ranking"]] == [
        ("alpha", 60),
        ("beta", 35),
    ]
    assert overall["differences"][0]["difference"] == 25
    assert overall["systems"][0]["z_mean"] == pytest.approx(0)
    names = ("finished", "failed", "abandoned", "replies")
    assert [[bot[name] for name in names] for bot in report["bots"]] == [[4, 0, 1, 9], [4, 1, 0, 8]]
    assert report["bots"][0]["median_latency"] > 0
    assert "agreement compares different conversations" in " ".join(report["notes"])
    page = admin.read_page("/studies/trial/report/")
    assert "Ranking: overall" in page and "Bradley" not in page
    annotators = admin.read_page("/studies/trial/annotators/")
    assert annotators.count("Did not rate the control bot lower") == 1
    assert "control bot" in admin.read_page(f"/studies/trial/annotators/{careless.pseudonym}/")
    assert len(read_lines(admin, "format=chat")) == 8
    outcomes = [line["outcome"] for line in read_lines(admin, "format=chat&rows=all")]
    assert outcomes[:3] == ["abandoned", "failed", "finished"]
    release = admin.export_archive("trial")
    assert "their own conversations" in release["methods.md"]
    assert "language model" in release["instructions.md"]


def test_spans_and_turn_questions_are_about_each_annotators_own_conversation(admin, tmp_path):
    config = {"questions": [SPAN_QUESTION, TURN_QUESTION]}
    study = create_chat_study(1, ("alpha",), config, per_item=2)
    for turn_count in (2, 3):
        rater = ChatRater(study.link)
        rater.exchange_messages(turn_count, "Hi" * turn_count)
        start = rater.read_messages()["response"]["text"].index("smooth")
        spans = [{"start": start, "end": start + 6, "category": "odd"}]
        assert rater.submit_answer({"bad": spans, "fit": [1] * 4}).status_code == 400
        assert rater.submit_answer({"bad": spans, "fit": [1] * turn_count}).status_code == 200
    rows = read_lines(admin, "format=jsonl")
    assert [row["label"][0]["text"] for row in rows if row["question"] == "bad"] == ["smooth"] * 2
    assert [row["turn_text"][-1] for row in rows if row["question"] == "fit"] == list("12123")
    assert rows[-1]["system"] == "alpha" and rows[-1]["response"].startswith("User: HiHiHi")
    report, path = read_report(admin), tmp_path / "answers.csv"
    assert report["questions"]["fit"]["answers"] == 5
    path.write_text(admin.read_page("/studies/trial/export/?format=csv"))
    call_command("agreement", str(path), "--format", "json", "-o", str(tmp_path / "report.json"))
    file_report = json.loads((tmp_path / "report.json").read_text())
    assert report["questions"]["bad"]["span_f1"] is None  # offsets index different texts
    assert file_report["questions"]["bad"] == report["questions"]["bad"]
    assert "A smooth reply 3" in admin.read_page("/studies/trial/answers/?system=alpha")
    line = read_lines(admin, "format=chat")[0]
    assert [message["content"] for message in line["messages"][:3]] == [
        "I like thing0.",
        "HiHi",
        "A smooth reply 1",
    ]


@pytest.mark.parametrize("action", ["withdraw", "erase"])
def test_conversations_feed_a_later_study_until_their_author_leaves(admin, action):
    study = create_chat_study(2, per_item=1)
    excluded = ChatRater(study.link)
    excluded.complete_tasks(SCORES, limit=1)
    admin.exclude_annotator("trial", excluded)
    author = ChatRater(study.link)
    while author.task:
        author.submit_answer({"overall": SCORES[author.exchange_messages(content="Private")]})
    later = samples.create_sample_study(study.dataset, name="later", systems=["alpha", "beta"])
    assert Rater(later.link, author.token).task is None
    judge = Rater(later.link)
    tasks = [*judge.answer_tasks(limit=1), judge.task]
    assert {task["messages"]["left"][0]["content"] for task in tasks} == {"Private"}
    if action == "withdraw":
        author.post("tasks/withdraw")
    else:
        admin.call_api("post", f"studies/trial/annotators/{author.pseudonym}/erase/")
    assert "Private" not in str(dump_database())


def test_conversations_do_not_mix_with_a_bots_other_responses(db):
    study = create_chat_study(1, ("alpha",), per_item=1)
    bot = System.objects.get(name="alpha")
    Response.objects.create(system=bot, item=study.dataset.items.get(), text="Generated")
    ChatRater(study.link).complete_tasks(SCORES)
    assert Response.objects.exclude(answer=None).get().system.name == "alpha-chat"
