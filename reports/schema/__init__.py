"""The report, from which every format is rendered. Field names are the JSON interface."""

from dataclasses import dataclass, field

from analysis.allocation import Inference
from analysis.arrays import Interval
from annotation.chat.statistics import BotSummary
from annotation.lifecycle import Stage
from crowd.payments.earnings import PaySummary
from reports.schema.agreement import (
    AlphaEstimate,
    AnnotatorAgreement,
    AnnotatorPair,
    ConfusionMatrix,
    DisputedItem,
    LabelAgreement,
    LabelShare,
    MarkedText,
    Rationale,
    SpanCategory,
    SpanRate,
)
from reports.schema.judges import JudgeReport
from reports.schema.systems import (
    BestSystems,
    InfluentialAnnotator,
    PositionEffect,
    SequentialSummary,
    SystemDifference,
    SystemPair,
    SystemStrength,
    SystemSummary,
)


@dataclass
class QuestionReport:
    """`items` counts tasks. It, `answers` and all agreement leave out automatic ties."""

    level: str
    items: int = 0
    answers: int = 0
    annotators: int | None = 0
    alpha: float | None = None
    alpha_ci: Interval | None = None
    alpha_by_level: dict[str, AlphaEstimate] = field(default_factory=dict)
    fleiss_kappa: float | None = None
    fleiss_items: int = 0
    gwet_ac1: float | None = None
    percent_agreement: float | None = None
    labels: list[LabelShare] = field(default_factory=list)
    confusion: ConfusionMatrix | None = None
    cohen: list[AnnotatorPair] = field(default_factory=list)
    by_annotator: list[AnnotatorAgreement] = field(default_factory=list)
    disputed: list[DisputedItem] = field(default_factory=list)
    systems: list[SystemSummary] = field(default_factory=list)
    pairs: list[SystemPair] = field(default_factory=list)
    ranking: list[SystemStrength] = field(default_factory=list)
    position: PositionEffect | None = None
    deciders: list[InfluentialAnnotator] | None = None  # None if the analysis was not run
    notes: list[str] = field(default_factory=list)
    differences: list[SystemDifference] = field(default_factory=list)
    best: BestSystems | None = None
    shared_items: int = 0  # those with two or more answers, on which agreement is computed
    not_applicable: int = 0
    by_label: list[LabelAgreement] = field(default_factory=list)
    texts: list[Rationale] = field(default_factory=list)
    judges: list[JudgeReport] = field(default_factory=list)
    span_f1: float | None = None
    span_f1_ci: Interval | None = None
    span_f1_any_category: float | None = None
    span_categories: list[SpanCategory] = field(default_factory=list)
    span_rates: list[SpanRate] = field(default_factory=list)
    marked_texts: list[MarkedText] = field(default_factory=list)

    @property
    def has_labels(self) -> bool:
        """Whether it has answers on which annotators can agree."""
        return bool(self.answers) and self.level != "text"

    @property
    def has_means(self) -> bool:
        return any(system.mean is not None for system in self.systems)


@dataclass
class WritingSummary:
    texts: int
    items: int
    writers: int
    mean_words: float | None
    mean_topics: float | None


@dataclass
class StudySummary:
    kind: str
    dataset: str
    state: str
    answers: int
    wanted: int  # the required answer count
    median_seconds: float | None


@dataclass
class Exclusions:
    annotators: int
    answers: int
    changed_verdicts: list[str] | None  # with those answers included; None without verdicts


@dataclass
class GroupReport:
    questions: dict[str, QuestionReport]


@dataclass
class Report:
    title: str
    stage: Stage
    findings: list[str]
    questions: dict[str, QuestionReport]
    notes: list[str]
    study: StudySummary | None = None
    writing: WritingSummary | None = None
    exclusions: Exclusions | None = None
    sequential: SequentialSummary | None = None
    pay: list[PaySummary] = field(default_factory=list)
    inference: Inference = "population"
    standardized: bool = False  # differences between mean ratings are in z-scores
    bots: list[BotSummary] = field(default_factory=list)  # of a chat study
    by: str | None = None  # the column whose values are the keys of `groups`
    groups: dict[str, GroupReport] = field(default_factory=dict)
    simulated: bool = False  # a script gave the answers
