"""Conversations in a researcher's preview. No model is called, and only the session is written."""

from typing import Any

from django.contrib.sessions.backends.base import SessionBase
from django.utils.translation import gettext

from annotation.chat.messages import clean_message
from annotation.models import Study
from annotation.transcripts import list_messages
from core.exceptions import ConflictError
from dialogues.messages import Message

SESSION_KEY = "preview_conversations"


class PreviewConversation:
    def __init__(self, session: SessionBase, study: Study, task_id: str) -> None:
        self.session, self.study, self.key = session, study, f"{study.pk}:{task_id}"
        # The client id and the content of each message.
        self.sent: list[list[str]] = session.get(SESSION_KEY, {}).get(self.key, [])

    @property
    def messages(self) -> tuple[Message, ...]:
        reply = gettext("This is a preview, so no model is called. A real reply would be here.")
        return tuple(message for _, text in self.sent for message in list_messages(text, reply))

    def add_message(self, body: Any) -> None:
        message = clean_message(self.study.config, body)
        if any(client_id == message.id for client_id, _ in self.sent):
            return
        if len(self.sent) >= self.study.config.max_turns:
            raise ConflictError(gettext("This conversation has ended."))
        self.sent.append([message.id, message.content])
        self.session[SESSION_KEY] = self.session.get(SESSION_KEY, {}) | {self.key: self.sent}


def clear_conversations(session: SessionBase) -> None:
    session.pop(SESSION_KEY, None)
