"""Chat studies whose replies come from the real dispatcher."""

from core.actors import SYSTEM
from inference.chat.bots import NewBot, add_bot
from tests.support import samples
from tests.support.chats import ChatRater
from tests.support.installation import wait_until


def create_bot_study(dataset, name, **recipe):
    """Return a study whose only bot has its name."""
    add_bot(dataset, NewBot(name=name, **recipe), SYSTEM)
    config = {"min_turns": 1, "min_reply_seconds": 0}
    return samples.create_sample_study(dataset, "chat", name, systems=[name], config=config)


def start_chat(study, content="Hello"):
    rater = ChatRater(study.link)
    assert rater.send_message(content).status_code == 200
    return rater


def run_until(dispatcher, predicate):
    return wait_until(lambda: dispatcher.run_cycle() or predicate(), timeout=30, interval=0.02)


def wait_for_reply(dispatcher, rater):
    """Return the reply's text, or None if the bot failed."""
    run_until(dispatcher, lambda: not rater.read_messages()["pending"])
    conversation = rater.read_messages()
    return None if conversation["failed"] else conversation["messages"][-1]["content"]
