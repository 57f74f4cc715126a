"""Report fields that compare a model judge with people."""

from dataclasses import dataclass, field
from typing import Literal

from analysis.arrays import Interval
from reports.schema.systems import (
    NamedPair,
    PositionEffect,
    SystemDifference,
    SystemPair,
    SystemStrength,
    SystemSummary,
)


@dataclass
class VerdictComparison(NamedPair):
    """The winner for people and for a judge. None is no verdict."""

    label: str | None
    human: str | None
    judge: str | None

    @property
    def is_opposite(self) -> bool:
        return {self.human, self.judge} == {self.a, self.b}


@dataclass
class JudgeDisagreement:
    item: str
    systems: list[str]
    labels: dict[str, int]  # the people's
    judge_label: str
    texts: dict[str, str]
    rationales: dict[str, str]


StandIn = Literal["yes", "no", "unknown"]


@dataclass
class JudgeReport:
    """A model judge on one question. Counts of items are of tasks, without automatic ties."""

    name: str
    stand_in: StandIn = "unknown"
    conclusion: str = ""
    items: int = 0
    missing: int = 0  # tasks without a usable vote
    compared_items: int = 0  # those of `items` that a person answered
    compared_answers: int = 0
    shared_items: int = 0  # those that two people answered
    shared_clusters: int = 0  # their distinct items or conversations
    swapped_items: int = 0  # those that it judged in both orders
    percent_agreement: float | None = None
    percent_agreement_without_ties: float | None = None
    human_percent_agreement: float | None = None
    human_percent_agreement_without_ties: float | None = None
    kappa: float | None = None
    weighted_kappa: float | None = None
    shared_kappa: float | None = None  # like the next two: on `shared_items`, weighted if ordered
    human_kappa: float | None = None
    kappa_difference: float | None = None
    position_consistency: float | None = None  # in percent
    percent_longer: float | None = None
    human_percent_longer: float | None = None
    ci: dict[str, Interval] = field(default_factory=dict)  # by the name of a field above
    length_correlation: float | None = None
    human_length_correlation: float | None = None
    position: PositionEffect | None = None
    has_position_bias: bool = False
    pairs: list[SystemPair] = field(default_factory=list)
    ranking: list[SystemStrength] = field(default_factory=list)
    systems: list[SystemSummary] = field(default_factory=list)
    differences: list[SystemDifference] = field(default_factory=list)
    verdicts: list[VerdictComparison] | None = None  # None while people's are withheld
    rank_correlation: float | None = None  # Kendall's tau
    disagreements: list[JudgeDisagreement] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
