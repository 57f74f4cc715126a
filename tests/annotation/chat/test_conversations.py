"""Chatting through the annotator API."""

import json
from collections import Counter
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from annotation.chat.messages import REPLY_TIMEOUT
from annotation.models import Answer, ChatTurn, Lease
from core.actors import SYSTEM
from crowd import publication
from crowd.schemas import PublishOptions
from dialogues.models import Response
from tests.support import samples
from tests.support.chats import (
    ChatCrowdWorker,
    ChatRater,
    create_bot,
    create_chat_study,
    fail_replies,
    store_replies,
)

SCORES = {"alpha": 80, "beta": 20, "gamma": 50}


@pytest.fixture
def study(db):
    return create_chat_study(per_item=1)


@pytest.fixture
def rater(study):
    return ChatRater(study.link)


def expire_leases():
    Lease.objects.filter(state="held").update(expires_at=timezone.now() - timedelta(seconds=1))


def test_repeated_id_stores_nothing_and_new_id_must_wait(rater):
    for content in ("Hello", "Changed"):
        reply = rater.send_message(content, id="one").json()
        assert reply["messages"] == [{"role": "user", "content": "Hello"}] and reply["pending"]
    assert rater.send_message().status_code == 409
    assert len(store_replies()) == 1
    assert not rater.send_message(id="one").json()["pending"]


def test_reply_is_withheld_until_the_minimum_delay(db):
    rater = ChatRater(create_chat_study(config={"min_reply_seconds": 30, "min_turns": 1}).link)
    rater.send_message()
    store_replies()
    reply = rater.read_messages()
    assert reply["pending"] and "reply" not in json.dumps(reply)
    assert rater.submit_answer({"overall": 1}).status_code == 400
    ChatTurn.objects.update(visible_at=timezone.now())
    assert len(rater.read_messages()["messages"]) == 2


def test_poll_takes_three_queries_and_writes_nothing(rater):
    rater.send_message()
    with CaptureQueriesContext(connection) as queries:
        assert rater.read_messages(query="?poll=1")["pending"]
    assert [query["sql"].split()[0] for query in queries] == ["SELECT"] * 3
    assert "FOR UPDATE" not in str(queries.captured_queries)


def test_limits_on_length_turns_and_rate(db):
    config = {"max_message_length": 20, "max_messages_per_minute": 4}
    rater = ChatRater(create_chat_study(config=config).link)
    for body in ({"content": "x" * 21}, {"content": " "}, {"content": ["a"]}, {"id": None}):
        assert rater.send_message(**body).status_code == 400
    assert rater.send_message("\0").status_code == rater.send_message("\ud800").status_code == 400
    rater.exchange_messages(1)
    assert rater.submit_answer({"overall": 1}).status_code == 400
    rater.exchange_messages(2)
    assert rater.send_message().status_code == 409
    rater.submit_answer({"overall": 1})
    rater.exchange_messages(1)
    assert rater.send_message().status_code == 429


def test_other_annotators_and_other_kinds_have_no_access(study, rater):
    other = ChatRater(study.link)
    assert other.send_message(task=rater.task).status_code == 404
    assert other.request_messages("get", rater.task).status_code == 404
    rating = ChatRater(samples.create_sample_study(study.dataset, "rating", "other").link)
    assert rating.send_message().status_code == 404


@pytest.mark.parametrize("is_shown", [False, True])
def test_nothing_names_the_bot_and_target_needs_setting(db, is_shown):
    study = create_chat_study(config={"show_target": is_shown, "control_bot": "beta"})
    rater = ChatRater(study.link)
    rater.send_message()
    fail_replies()
    replies = [rater.last_reply, rater.read_messages(), rater.send_message().json()]
    sent = json.dumps(replies) + Client().get(study.link).text
    assert not [word for word in ("alpha", "beta", "scripted", "is down") if word in sent]
    assert ("I own" in sent) == is_shown


def test_annotators_meet_bots_in_balanced_order(db):
    study = create_chat_study(2, ("alpha", "beta", "gamma"), {"min_turns": 1}, per_item=6)
    orders = [ChatRater(study.link).complete_tasks(SCORES, limit=3) for _ in range(6)]
    assert len(set(map(tuple, orders))) == 6
    for position in range(3):
        assert set(Counter(order[position] for order in orders).values()) == {2}


def test_skipping_gives_the_same_bot_and_a_signal(admin, rater):
    name = rater.exchange_messages(1)
    skipped_task = rater.task
    rater.skip_task()
    assert rater.exchange_messages(1) == name
    assert rater.send_message(task=skipped_task).status_code == 409
    assert "after seeing the bot reply: 1" in admin.read_page("/studies/trial/annotators/")


def test_message_renews_lease_and_revives_expired_one(study, rater):
    rater.exchange_messages(1)
    expire_leases()
    rater.exchange_messages(1)
    lease = Lease.objects.get(public_id=rater.task["id"])
    assert lease.expires_at > timezone.now() + timedelta(minutes=9)
    other = ChatRater(study.link)
    expire_leases()
    other.skip_task()  # releases the overdue lease
    rater.exchange_messages(1)
    lease.refresh_from_db()
    assert lease.state == "held" and lease.slot.queue_position is None


def test_conversation_resumes_under_a_new_lease(study, rater):
    rater.exchange_messages()
    first_task, other = rater.task, ChatRater(study.link)
    expire_leases()
    other.skip_task()
    assert rater.fetch_task()["id"] != first_task["id"]
    newer_task = rater.task
    assert newer_task["conversation"] == first_task["conversation"]
    assert len(rater.read_messages()["messages"]) == 4
    assert rater.submit_answer({"overall": 5}, first_task).status_code == 200
    assert Answer.objects.get().status == "counted"
    assert rater.send_message(task=newer_task).status_code == 409


def test_late_answer_is_kept_and_is_no_response_for_other_studies(db):
    study = create_chat_study(1, ("alpha",), per_item=1)
    rater = ChatRater(study.link)
    rater.exchange_messages(1)
    expire_leases()
    ChatRater(study.link).complete_tasks(SCORES)
    rater.exchange_messages(1)
    assert rater.submit_answer({"overall": 5}).json()["late"]
    assert Response.objects.filter_usable().filter(system__name="alpha").count() == 1


def test_undo_keeps_the_conversation_and_replaces_its_response(rater):
    task = rater.task
    rater.complete_tasks(SCORES, limit=1)
    rater.undo_answer(task)
    assert not Response.objects.exclude(answer=None).exists()
    rater.exchange_messages(1)
    rater.submit_answer({"overall": 9})
    assert len(Response.objects.get(answer__status="counted").messages) == 6


def test_paused_study_lets_chat_finish_and_closed_one_does_not(admin, study, rater):
    other = ChatRater(study.link)
    admin.call_api("post", "studies/trial/pause/")
    rater.complete_tasks(SCORES)
    assert rater.last_reply["state"] == "paused"
    admin.call_api("post", "studies/trial/close/")
    assert other.send_message().status_code == 409


def test_close_waits_for_a_renewed_lease(admin, study, rater):
    rater.exchange_messages(1)
    Lease.objects.update(started_at=timezone.now() - timedelta(hours=1))
    admin.post("/studies/trial/change/", {"action": "close-when-idle"})
    study.refresh_from_db()
    assert study.is_closing


def test_reply_that_never_comes_times_out(admin, rater):
    rater.send_message()
    ChatTurn.objects.update(created_at=F("created_at") - REPLY_TIMEOUT)
    assert rater.read_messages()["failed"]
    assert "Is a worker running?" in admin.read_page("/studies/trial/chat/")


@pytest.mark.parametrize("action", ["skip", "answer", "flag"])
def test_crowd_worker_is_paid_when_the_bot_fails(study, action):
    options = PublishOptions(on="link", reward="2", tasks_each=1, minutes=5)
    estimate = publication.publish_study(study, options, SYSTEM)
    assert "model calls: 8 to 12" in " ".join(estimate.get_notes())
    worker = ChatCrowdWorker(f"{estimate.batch.link}?participant=someone")
    worker.send_message()
    fail_replies()
    path = f"tasks/{worker.task['id']}/{action}"
    for _ in range(2):
        reply = worker.post(path, answer={}, comment="It is silent").json()
        assert reply["completion"]["code"] and reply["progress"]["done"] == 1
    assert not Answer.objects.exists()
    assert study.slots.exclude(queue_position=None).count() == 4


def test_failure_after_min_turns_is_rated_without_the_last_message(rater):
    rater.exchange_messages()
    rater.send_message("Unanswered")
    fail_replies()
    assert rater.submit_answer({"overall": 5}).status_code == 200
    assert "Unanswered" not in Response.objects.get(answer__status="counted").text


def test_rehearsal_chats_and_leaves_no_response(admin, study):
    options = PublishOptions(on="link", reward="2", tasks_each=1, minutes=5, rehearse=True)
    batch = publication.publish_study(study, options, SYSTEM).batch
    assert ChatCrowdWorker(f"{batch.link}?participant=me").complete_tasks(SCORES)
    assert not Response.objects.exclude(answer=None).exists()
    report = json.loads(admin.read_page("/studies/trial/report/?format=json"))
    assert [bot["conversations"] for bot in report["bots"]] == [0, 0]
    admin.call_api("patch", "studies/trial/", per_item=2)  # a rebuild deletes the conversation
    assert not ChatTurn.objects.exists()


def test_own_consent_is_followed_by_the_notices(admin):
    study = create_chat_study(config={"consent": "Our own words."})
    page = Client().get(study.link).text
    assert "sent to a language model" in page and "third party" not in page
    create_bot(study.dataset, "remote", endpoint="https://models.example/v1")
    ChatRater(study.link)
    admin.call_api("post", "studies/trial/extend/", 409, systems=["remote"])
    copy = admin.call_api("post", "studies/", name="copy", like="trial", systems=["remote"])
    assert "also go to a third party" in Client().get(copy["link"]).text
    assert "third party" in copy["annotator_texts"]["consent"]


def test_interrupted_task_is_not_answered_after_min_turns_is_lowered(admin, study, rater):
    task = rater.task
    rater.exchange_messages(1)
    rater.send_message()
    fail_replies()
    rater.skip_task()
    admin.submit_form("/studies/trial/chat/", min_turns=1)
    assert rater.submit_answer({"overall": 5}, task).json()["progress"]["done"] == 1
    assert not Answer.objects.exists()


def test_unknown_task_is_reported_in_the_language_of_the_study(db):
    rater = ChatRater(create_chat_study(config={"language": "de"}).link)
    task = {"id": "unknown"}
    assert rater.read_messages(task) == rater.send_message(task=task).json()
