"""Report fields that describe and compare systems."""

from dataclasses import dataclass, field

from analysis.arrays import Interval
from reports.schema.agreement import (
    LabelShare,
)


@dataclass
class SystemSummary:
    system: str
    items: int
    answers: int
    labels: list[LabelShare]
    mean: float | None = None
    ci: Interval | None = None
    z_mean: float | None = None  # of the ratings standardized by annotator


@dataclass
class MajorityCounts:
    win: int
    tie: int
    lose: int
    neither: int
    none: int


@dataclass
class NamedPair:
    """The names of two compared systems."""

    a: str
    b: str

    @property
    def title(self) -> str:
        return f"{self.a} vs. {self.b}"


@dataclass
class SystemPair(NamedPair):
    items: int
    win: int
    tie: int
    lose: int
    neither: int
    majority: MajorityCounts
    identical: list[str]  # the items that tied without being shown
    margin: float  # wins less losses, in percentage points, with items weighted equally
    margin_ci: Interval | None
    p: float | None
    significant: bool | None
    alpha: float | None
    fleiss_kappa: float | None
    # For each analysis of a sequential design: (item count, -log10 of p adjusted for the looks).
    evidence: list[tuple[int, float]] = field(default_factory=list)
    cut_short: bool = False  # a sequential study was closed before its verdict or its cap
    panel_p: float | None = None
    panel_significant: bool | None = None
    annotators: int | None = None
    effective_annotators: float | None = None  # 1 / sum(share ** 2)
    mean_strength: float | None = None  # on a graded scale; positive if `a` is preferred
    mean_strength_ci: Interval | None = None

    @property
    def winner(self) -> str | None:
        return (self.a if self.margin > 0 else self.b) if self.significant else None

    def get_percent(self, count: int) -> float:
        """Return `count` as a percentage of the pair's judgements."""
        return 100 * count / (self.win + self.tie + self.lose + self.neither)


@dataclass
class SystemDifference(NamedPair):
    """System a's mean minus system b's or, with a `label`, their shares of it in points."""

    label: str | None
    difference: float
    ci: Interval | None
    items: int
    paired: bool  # only the items that both systems have were used
    annotators: int | None
    effective_annotators: float | None
    p: float | None = None
    significant: bool | None = None
    panel_p: float | None = None
    panel_significant: bool | None = None

    @property
    def winner(self) -> str | None:
        """The system with the higher mean or share, if the difference is significant."""
        return (self.a if self.difference > 0 else self.b) if self.significant else None


TestedPair = SystemPair | SystemDifference


@dataclass
class BestSystems:
    systems: list[str]  # those not ruled out, strongest first
    decided: bool


@dataclass
class SystemStrength:
    system: str
    strength: float | None
    ci: Interval | None


@dataclass
class PositionEffect:
    left: int
    right: int
    percent_left: float
    ci: Interval
    percent_expected: float  # under the null hypothesis, given the displayed sides


@dataclass
class InfluentialAnnotator:
    annotator: str
    a: str
    b: str
    winner_without: str | None


@dataclass
class ComparisonUsage(NamedPair):
    outcome: str
    judgements: int
    cap: int
    annotators: int  # whose votes the interim analyses read
    next_look_items: int | None = None  # while it runs, unless only the final analysis is left


@dataclass
class SequentialSummary:
    rule: dict[str, float | str]
    comparisons: list[ComparisonUsage]
    judgements_saved: int
    needed_evidence: float  # a pair has a verdict if and only if its `evidence` exceeds this
    money_saved: str | None = None
    look_sizes: list[int] = field(default_factory=list)
    elimination_evidence: float | None = None  # with the goal "best": what rules out a loser
