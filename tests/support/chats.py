"""Chat studies with simulated annotators, and replies that are stored without a model."""

from itertools import count

from django.test import Client

from annotation.chat import replies
from dialogues.models import System
from tests.support import samples
from tests.support.raters import CrowdWorkerClient, Rater

BOT_REPLIES = {"alpha": "A smooth reply", "beta": "A curt reply", "gamma": "A third reply"}
MESSAGE_IDS = count()


def create_bot(dataset, name, **recipe):
    bot = {"model": "scripted:good"} | recipe
    return System.objects.create(dataset=dataset, name=name, source=System.Source.BOT, bot=bot)


def create_chat_study(item_count=2, bots=("alpha", "beta"), config=None, **settings):
    """Return a study, on a new dataset, whose replies have no delay."""
    dataset = samples.create_dataset(count=item_count)
    for name in bots:
        create_bot(dataset, name)
    config = {"min_turns": 2, "max_turns": 3, "min_reply_seconds": 0} | (config or {})
    return samples.create_sample_study(dataset, "chat", config=config, **settings)


def store_replies():
    """Act as the worker. Returns the claims."""
    claims = replies.claim_replies(100)
    for claim in claims:
        replies.store_reply(claim, f"{BOT_REPLIES[claim.bot.name]} {len(claim.messages) // 2 + 1}")
    return claims


def fail_replies():
    for claim in replies.claim_replies(100):
        replies.store_failure(claim, f"{claim.bot.name} is down", can_retry=False)


class ChatMixin:
    def request_messages(self, method, task, *arguments, query=""):
        path = f"/api/v1/tasks/{(task or self.task)['id']}/messages/{query}"
        headers = {"Authorization": f"Bearer {self.token}"}
        return getattr(Client(), method)(path, *arguments, headers=headers)

    def send_message(self, content="Hello", task=None, **fields):
        body = {"id": f"message-{next(MESSAGE_IDS)}", "content": content} | fields
        return self.request_messages("post", task, body, "application/json")

    def read_messages(self, task=None, query=""):
        return self.request_messages("get", task, query=query).json()

    def exchange_messages(self, turn_count=2, content="Hello"):
        """Return the name of the bot that replied."""
        for _ in range(turn_count):
            response = self.send_message(content)
            assert response.status_code == 200, response.content
            [claim] = store_replies()
        return claim.bot.name

    def complete_tasks(self, scores, limit=10**9):
        """Rate each conversation by `scores`, by bot. Returns the bots in the order met."""
        names = []
        while self.task and len(names) < limit:
            names.append(self.exchange_messages())
            response = self.submit_answer({"overall": scores[names[-1]]})
            assert response.status_code == 200, response.content
        return names


class ChatRater(ChatMixin, Rater):
    pass


class ChatCrowdWorker(ChatMixin, CrowdWorkerClient):
    pass
