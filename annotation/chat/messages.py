"""The annotator's side of a conversation: sending a message, and reading the replies."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Annotated, Any

from django.http import Http404
from django.utils import timezone
from django.utils.translation import gettext
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from annotation import signals
from annotation.assignment import slots
from annotation.chat import replies
from annotation.config import StudyConfig
from annotation.kinds import get_kind, get_questions
from annotation.models import ChatTurn, Conversation, Lease, Participant, Study
from annotation.participants.session.answers import get_equivalent_leases
from annotation.participants.session.state import AnnotationSession, run_in_session
from annotation.transcripts import Transcript, load_transcript
from core.db import sql
from core.exceptions import ConflictError, InvalidAnswerError, RateLimitError
from core.validation import reject_null_character
from dialogues.markup.html import render_response
from dialogues.messages import Message, format_response_text

REPLY_TIMEOUT = timedelta(minutes=3)
RATE_WINDOW = timedelta(minutes=1)
FINISHED_STATES = (Lease.State.ANSWERED, Lease.State.INTERRUPTED, Lease.State.SKIPPED)
RECENT_TURNS_QUERY = """
    SELECT COUNT(*) FROM annotation_chatturn AS turn
    JOIN annotation_conversation AS conversation ON conversation.id = turn.conversation_id
    WHERE conversation.participant_id = %s AND turn.created_at > %s"""


class MessageBody(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True, coerce_numbers_to_str=True)

    id: Annotated[str, AfterValidator(reject_null_character)] = Field(
        min_length=1, max_length=100, description="Sending the same id again stores nothing new."
    )
    content: Annotated[str, AfterValidator(reject_null_character)] = Field(min_length=1)


def clean_message(config: StudyConfig, body: Any) -> MessageBody:
    try:
        message = MessageBody.model_validate(body)
    except ValidationError as error:
        if error.errors()[0]["loc"] == ("id",):
            raise InvalidAnswerError({"id": "Send an id of 1 to 100 characters."}) from None
        raise InvalidAnswerError({"content": gettext("Please write a message first.")}) from None
    if len(message.content) > config.max_message_length:
        text = gettext("Please keep your message to {count} characters.")
        raise InvalidAnswerError({"content": text.format(count=config.max_message_length)})
    return message


def require_chat(study: Study) -> None:
    if not get_kind(study.kind).has_bots:
        raise Http404("The tasks of this study have no messages.")


def send_message(participant: Participant, public_id: str, body: Any) -> None:
    """Store a message for the task of the lease `public_id`, and wake a worker. Idempotent."""

    def store_message(session: AnnotationSession) -> bool:
        require_chat(session.study)
        lease = session.get_lease_or_404(public_id)
        message, transcript = clean_message(session.study.config, body), load_transcript(lease)
        if any(turn.client_id == message.id for turn in transcript.turns):
            return False
        check_lease(session, lease)
        check_limits(session, transcript)
        store_turn(session.study, lease, transcript, message)
        renew_lease(session, lease)
        return True

    if run_in_session(participant, store_message):
        signals.reply_requested.send_robust(ChatTurn)


def check_lease(session: AnnotationSession, lease: Lease) -> None:
    """An expired lease may go on, since its late answer is accepted. So may a paused study."""
    study, participant = session.study, session.participant
    if study.state == Study.State.CLOSED and not participant.is_rehearsal:
        raise ConflictError(gettext("This study has closed."))
    is_active = participant.status == Participant.Status.ACTIVE
    can_work = participant.can_hold_slots or (participant.is_rehearsal and is_active)
    if not can_work or not is_unfinished(lease):
        raise ConflictError(gettext("That task is no longer available."))


def is_unfinished(lease: Lease) -> bool:
    """An expired lease ends when its participant finishes the same task under another lease."""
    if lease.state != Lease.State.EXPIRED:
        return lease.state == Lease.State.HELD
    return not get_equivalent_leases(lease).filter(state__in=FINISHED_STATES).exists()


def check_limits(session: AnnotationSession, transcript: Transcript) -> None:
    config = session.study.config
    if transcript.is_pending:
        raise ConflictError(gettext("Please wait for the reply first."))
    if transcript.is_failed or len(transcript.turns) >= config.max_turns:
        raise ConflictError(gettext("This conversation has ended."))
    window_start = sql.adapt_time(transcript.time - RATE_WINDOW)
    [(recent_count,)] = sql.execute(RECENT_TURNS_QUERY, session.participant.pk, window_start)
    if recent_count >= config.max_messages_per_minute:
        raise RateLimitError(gettext("That was quick! Please wait a moment, then send it again."))


def store_turn(study: Study, lease: Lease, transcript: Transcript, message: MessageBody) -> None:
    if transcript.turns:
        conversation_id = transcript.turns[0].conversation_id
    else:
        conversation = Conversation(
            study=study,
            lease=lease,
            participant_id=lease.participant_id,
            task_id=lease.source_task_id,
        )
        conversation_id = sql.insert_row(conversation).pk
    turn = ChatTurn(
        conversation_id=conversation_id,
        position=len(transcript.turns),
        client_id=message.id,
        content=message.content,
        created_at=transcript.time,
        claimable_at=transcript.time,
        visible_at=transcript.time + timedelta(seconds=study.config.min_reply_seconds),
    )
    sql.insert_row(turn)


def renew_lease(session: AnnotationSession, lease: Lease) -> None:
    """Restart the timeout of the participant's lease on the task. An expired lease is held again
    if they hold no other and its task has an open slot."""
    if lease.task_id is None:
        return
    if lease.state == Lease.State.EXPIRED:
        if held_lease := session.find_held_lease():
            if held_lease.task_id != lease.task_id:
                return
            lease = held_lease
        elif slots.assign_open_slots([lease]):
            lease.state = Lease.State.HELD
        else:
            return
    lease.expires_at = timezone.now() + timedelta(seconds=session.study.lease_seconds)
    sql.update_row(lease, "state", "expires_at")


def read_transcript(lease: Lease) -> Transcript:
    """Takes no lock. It writes only to end a turn that has waited for `REPLY_TIMEOUT`."""
    transcript = load_transcript(lease)
    for turn in transcript.turns[-1:]:
        is_overdue = turn.created_at < transcript.time - REPLY_TIMEOUT
        if turn.state == ChatTurn.State.PENDING and is_overdue:
            error = f"No reply within {REPLY_TIMEOUT.seconds} s. Is a worker running?"
            replies.end_turns([turn.pk], ChatTurn.State.FAILED, error)
            return load_transcript(lease)
    return transcript


def render_messages(study: Study, messages: Sequence[Message]) -> dict[str, str]:
    """Return the conversation as the `text` and the `html` of a response."""
    has_source_map = any(question.needs_source_map for question in get_questions(study))
    with study.config.use_language():
        html = render_response(tuple(messages), study.text_format, has_source_map)
    return {"text": format_response_text(tuple(messages)), "html": html}
