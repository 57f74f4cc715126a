"""Report fields on labels, spans and texts, and on how far annotators agree."""

from dataclasses import dataclass

from analysis.arrays import Interval


@dataclass
class AlphaEstimate:
    alpha: float | None
    ci: Interval | None


@dataclass
class LabelShare:
    label: str
    count: int
    percent: float
    ci: Interval | None = None  # of a system's rate, where an answer can have several labels


@dataclass
class LabelAgreement:
    label: str
    percent: float  # of answers that have the label
    percent_agreement: float | None
    alpha: float | None
    gwet_ac1: float | None


@dataclass
class SpanCategory:
    category: str
    spans: int
    f1: float | None
    ci: Interval | None


@dataclass
class SpanRate:
    system: str
    mean_spans: float  # per response and annotator
    percent_marked: float  # of answers that have any span


@dataclass
class MarkedText:
    text: str
    category: str
    marks: int
    systems: list[str]
    items: list[str]  # the first few


@dataclass
class Rationale:
    item: str
    annotator: str
    system: str | None
    votes: dict[str, list[str]]  # by question
    text: str


@dataclass
class ConfusionMatrix:
    labels: list[str]
    pairs: list[list[float]]


@dataclass
class AnnotatorPair:
    a: str
    b: str
    items: int
    percent_agreement: float
    kappa: float | None
    weighted_kappa: float | None


@dataclass
class AnnotatorAgreement:
    annotator: str
    answers: int
    percent_agreement: float | None


@dataclass
class DisputedItem:
    item: str
    labels: dict[str, int]
    texts: dict[str, str]
