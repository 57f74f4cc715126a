"""A crowd is not paid for conversations that cannot take place."""

import pytest

from annotation.models import ChatTurn
from core.actors import SYSTEM
from core.exceptions import UserError
from crowd import publication
from crowd.models import Submission
from crowd.payments.review import confirm_codes
from crowd.recruitment.orders import count_ordered
from crowd.schemas import PublishOptions
from crowd.sync.polling import sync_batch
from tests.support.chats import ChatCrowdWorker, create_chat_study, fail_replies

OPTIONS = {"on": "link", "reward": "2", "tasks_each": 1, "minutes": 5, "budget": "100"}


def publish_batch(study):
    return publication.publish_study(study, PublishOptions(**OPTIONS), SYSTEM).batch


def submit_assignment(batch, worker_id, is_failing):
    worker = ChatCrowdWorker(f"{batch.link}?participant={worker_id}")
    if is_failing:
        worker.exchange_messages(1)
        worker.send_message()
        fail_replies()
        worker.skip_task()
    else:
        worker.exchange_messages(3)
        worker.submit_answer({"overall": 50})
    confirm_codes(batch.study, [worker.last_reply["completion"]["code"]])
    sync_batch(batch)
    batch.study.refresh_from_db()
    return batch.study.state


def test_failing_bot_pauses_the_study_until_it_is_reopened(admin):
    batch = publish_batch(create_chat_study(2, ("alpha",), per_item=1))
    failures = [True, True, False, True, True, True]
    states = [submit_assignment(batch, index, value) for index, value in enumerate(failures)]
    assert states == ["open"] * 5 + ["paused"]
    assert count_ordered(batch) == len(failures)
    assert batch.listings.get().state == "paused"
    assert "alpha failed in its last 3 conversations" in admin.read_page("/studies/trial/")
    admin.call_api("post", "studies/trial/open/")
    assert submit_assignment(batch, "later", is_failing=True) == "open"


def test_call_limit_pauses_the_study(db):
    batch = publish_batch(create_chat_study(2, ("alpha",), {"max_model_calls": 4}, per_item=1))
    assert submit_assignment(batch, "first", is_failing=False) == "paused"
    assert "max_model_calls" in batch.study.events.latest("pk").text


def test_call_limit_does_not_pause_a_complete_study(db):
    batch = publish_batch(create_chat_study(1, ("alpha",), {"max_model_calls": 3}, per_item=1))
    assert submit_assignment(batch, "first", is_failing=False) == "open"


def test_order_beyond_the_call_limit_is_refused(db):
    study = create_chat_study(2, ("alpha",), {"max_model_calls": 3}, per_item=1)
    with pytest.raises(UserError, match="at least 4 model calls, and 3 are left"):
        publish_batch(study)
    assert not study.batches.exists()


def test_reused_link_id_does_not_delete_a_conversation(db):
    batch = publish_batch(create_chat_study(per_item=1))
    link = f"{batch.link}?participant=someone"
    worker = ChatCrowdWorker(link)
    worker.exchange_messages(1)
    assert "already taken part" in ChatCrowdWorker(link, expect_refusal=True).last_reply["detail"]
    assert worker.send_message().status_code == 200
    Submission.objects.update(state=Submission.State.TIMED_OUT)
    assert ChatCrowdWorker(link).task
    assert ChatTurn.objects.count() == 2
