"""The REST endpoint for the messages of a chat task."""

from typing import Any, Literal

from django.http import Http404
from django.utils.translation import gettext
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import BaseModel, Field
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotation.api.annotator import AnnotatorTokenAuthentication
from annotation.chat import messages
from annotation.models import Lease, Participant, Study
from core.db import sql
from dialogues.messages import serialize_messages

POLL_PARAMETER = OpenApiParameter("poll", bool, description="Omit `response` while `pending`.")


class ChatMessage(BaseModel):
    role: Literal["user", "assistant"]
    content: str


class MessagesReply(BaseModel):
    messages: list[ChatMessage] = Field(description="They follow the task's `context`.")
    pending: bool = Field(description="The last message awaits its reply.")
    poll_after: float = Field(description="No reply can appear for this many seconds.")
    failed: bool = Field(description="The last message will get no reply.")
    ended: bool = Field(description="The task was answered, skipped or taken back.")
    response: dict[Literal["text", "html"], str] | None = Field(
        default=None, description="The messages as one response. Span offsets index its `text`."
    )


@extend_schema(tags=["annotator"], responses=MessagesReply)
class MessagesView(APIView):
    """The conversation of a chat task. Poll it while `pending` is true."""

    authentication_classes: Any = [AnnotatorTokenAuthentication]
    permission_classes = []

    @extend_schema(parameters=[POLL_PARAMETER])
    def get(self, request: Request, task: str) -> Response:
        """A poll takes three indexed queries and no lock."""
        assert isinstance(request.auth, Participant)
        lease = sql.select_first(Lease, "WHERE public_id = %s", task)
        if lease is None or lease.participant_id != request.auth.pk:
            with request.auth.study.config.use_language():
                raise Http404(gettext("That task is no longer available."))
        transcript = messages.read_transcript(lease)
        reply: dict[str, Any] = {
            "messages": serialize_messages(transcript.messages),
            "pending": transcript.is_pending,
            "poll_after": round(transcript.withheld_seconds, 3),
            "failed": transcript.is_failed,
            "ended": not messages.is_unfinished(lease),
        }
        if not (transcript.is_pending and "poll" in request.query_params):
            [study] = sql.select_rows(Study, "WHERE id = %s", lease.study_id)
            messages.require_chat(study)
            reply["response"] = messages.render_messages(study, transcript.messages)
        return Response(reply, headers={"Cache-Control": "no-store"})

    @extend_schema(request=messages.MessageBody)
    def post(self, request: Request, task: str) -> Response:
        """Stores the message before it replies."""
        assert isinstance(request.auth, Participant)
        messages.send_message(request.auth, task, request.data)
        return self.get(request, task)
