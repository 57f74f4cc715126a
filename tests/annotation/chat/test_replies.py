"""The queue of replies, as a worker uses it."""

from datetime import timedelta

import pytest
from django.utils import timezone

from annotation.chat import replies
from annotation.models import ChatTurn, ChatUsage
from annotation.signals import reply_requested
from tests.support.chats import ChatRater, create_chat_study, store_replies


@pytest.fixture
def rater(db):
    rater = ChatRater(create_chat_study().link)
    rater.send_message("First")
    return rater


def make_turns_claimable():
    ChatTurn.objects.update(claimable_at=timezone.now() - timedelta(seconds=1))


def test_claim_has_opening_and_conversation_with_alternating_roles(rater):
    store_replies()
    rater.send_message("Second")
    [claim] = replies.claim_replies(5)
    assert [message.role for message in claim.messages] == ["user", "assistant", "user"]
    assert claim.messages[0].content == f"{rater.task['context'][0]}\n\nFirst"
    assert claim.item.target.startswith("I own")
    assert replies.list_pending_bot_ids() == {claim.bot.pk}


def test_claim_is_exclusive_until_it_times_out_and_then_is_fenced(rater):
    assert not replies.claim_replies(5, bot_ids=[0])
    [first] = replies.claim_replies(5)
    make_turns_claimable()
    replies.renew_claims([first])
    assert not replies.claim_replies(5)
    make_turns_claimable()
    [second] = replies.claim_replies(5)
    assert not replies.store_reply(first, "Stale") and not replies.store_failure(first, "Stale")
    assert replies.store_reply(second, "Fresh\0 \ud800")
    assert not replies.store_reply(second, "Again")
    assert rater.read_messages()["messages"][1:] == [{"role": "assistant", "content": "Fresh"}]


def test_failures_are_retried_after_a_delay_and_counted_once(rater):
    for _ in range(replies.MAX_FAILURE_COUNT):
        assert rater.read_messages()["pending"]
        make_turns_claimable()
        [claim] = replies.claim_replies(5)
        assert replies.store_reply(claim, " ")
        assert not replies.store_failure(claim, "Repeated") and not replies.claim_replies(5)
    assert rater.read_messages()["failed"]
    assert ChatTurn.objects.get().failure_count == ChatUsage.objects.get().call_count == 3


def test_turn_that_kills_every_worker_fails(rater):
    for _ in range(replies.MAX_ATTEMPT_COUNT + 1):
        make_turns_claimable()
        replies.claim_replies(5)
    assert rater.read_messages()["failed"]


def test_call_limit_holds_at_the_claim_and_survives_withdrawal(admin):
    study = create_chat_study(config={"max_model_calls": 2})
    raters = [ChatRater(study.link) for _ in range(3)]
    for rater in raters:
        rater.send_message()
    assert len(store_replies()) == 2
    assert [rater.read_messages()["failed"] for rater in raters] == [False, False, True]
    raters[0].post("tasks/withdraw")
    assert ChatRater(study.link).task is None
    assert "made 2 of its 2 model calls" in admin.read_page("/studies/trial/")
    admin.submit_form("/studies/trial/chat/", max_model_calls=10)
    assert ChatRater(study.link).exchange_messages()


def test_signal_follows_each_new_message(db):
    rater, calls = ChatRater(create_chat_study().link), []

    def record_call(**arguments):
        calls.append(arguments)

    reply_requested.connect(record_call)
    rater.send_message(id="same")
    rater.send_message(id="same")
    reply_requested.disconnect(record_call)
    assert len(calls) == 1
