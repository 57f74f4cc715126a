"""Request and response bodies that only the researcher API uses."""

from pydantic import BaseModel, Field

from annotation.quality.adjudication import RuledLabel, Ruling
from core.validation import Line, StrictModel, Text


class StateChangeRequest(StrictModel):
    wait: bool = Field(default=False, description="Close once the active annotators have finished.")


class InvitationRequest(StrictModel):
    name: Line


class ExclusionRequest(StrictModel):
    reason: Text


class RulingRequest(Ruling):
    task: int = Field(ge=1, lt=2**63)
    question: Line
    side: Line = Field(default="", description="For a per_response question: a or b.")
    turn: int = Field(default=0, ge=0, description="For a per_turn question, from 1.")
    label: RuledLabel


class ErasureResponse(BaseModel):
    backups: list[str]
    linked_annotators: list[str]
    detail: str
