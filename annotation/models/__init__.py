"""The models of the annotation app."""

from annotation.models.adjudication import Adjudication
from annotation.models.assignment import (
    Answer,
    AnswerSlot,
    AttentionCheck,
    Lease,
    Task,
    TaskResponse,
)
from annotation.models.chat import ChatTurn, ChatUsage, Conversation
from annotation.models.feedback import Flag, QuestionnaireAnswer
from annotation.models.participants import Annotator, Participant, PersonalLink, Token
from annotation.models.studies import Comparison, Event, Study

__all__ = [
    "Adjudication",
    "Annotator",
    "Answer",
    "AnswerSlot",
    "AttentionCheck",
    "ChatTurn",
    "ChatUsage",
    "Comparison",
    "Conversation",
    "Event",
    "Flag",
    "Lease",
    "Participant",
    "PersonalLink",
    "QuestionnaireAnswer",
    "Study",
    "Task",
    "TaskResponse",
    "Token",
]
