"""Request and reply bodies of the annotator API."""

from typing import Any, Literal

from pydantic import BaseModel, Field


class JoinBody(BaseModel):
    consent: Literal[True]
    join_key: str | None = Field(
        default=None,
        min_length=16,
        max_length=200,
        description="A random secret. Sending it again returns the same annotator.",
    )


class AnswerBody(BaseModel):
    answer: dict[str, Any]
    pasted: bool = False


class QuestionnaireBody(BaseModel):
    answer: dict[str, Any]
    config_version: int | None = Field(
        default=None, description="If given and outdated, the reply is 409 and nothing is stored."
    )


class SessionReply(BaseModel):
    task: dict[str, Any] | None
    state: Literal[
        "open",
        "paused",
        "closed",
        "failed_practice",
        "withdrawn",
        "ahead",
        "skipped_all",
        "timed_out",
        "questionnaire",
    ]
    config_version: int = Field(description="Changes when the instructions or questions do.")
    progress: dict[Literal["done", "left"], int]
    feedback: dict[str, Any] | None = None
    late: bool = Field(default=False, description="The answer just sent does not count.")
    withdrawal_link: str | None = None
    completion: dict[str, Any] | None = None


class WithdrawalLinkReply(BaseModel):
    withdrawal_link: str


class JoinReply(SessionReply):
    token: str
    pseudonym: str
