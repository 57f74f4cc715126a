"""Simulator options, for the points on which Prolific's documents disagree or are silent."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Behavior:
    """Read from `state["behavior"]`. Every option has a default, so older stored states load."""

    # What follows a rejection or return in `AWAITING REVIEW`.
    on_vacancy: Literal["accept_start", "refuse_start", "reopen"] = "accept_start"
    stop_status: Literal["COMPLETED", "AWAITING REVIEW"] = "COMPLETED"
    completes_after_last_review: bool = False
    # Whether a quota study's URL carries the child study's id as STUDY_ID.
    sends_child_study_id: bool = False
    omitted_fields: list[str] = field(default_factory=list)  # of a submission or a bonus reply
    extra_workspace_ids: list[str] = field(default_factory=list)
