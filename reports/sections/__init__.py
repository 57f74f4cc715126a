"""The registry of report sections. Its order is that of both computation and layout."""

from reports.sections.agreement import AgreementSection
from reports.sections.annotators import AnnotatorSection
from reports.sections.bots import BotSection
from reports.sections.differences import DifferenceSection
from reports.sections.disputes import DisputeSection
from reports.sections.judges import JudgeSection
from reports.sections.label_sets import LabelSetSection
from reports.sections.position import PositionSection
from reports.sections.preferences import PreferenceSection
from reports.sections.ranking import RankingSection
from reports.sections.rationales import RationaleSection
from reports.sections.sequential import SequentialSection
from reports.sections.spans import SpanSection
from reports.sections.systems import SystemSection
from reports.sections.verdicts import VerdictSection
from reports.sections.writing import WritingSection

SECTIONS = [
    SystemSection(),
    LabelSetSection(),
    DifferenceSection(),
    SpanSection(),
    PreferenceSection(),
    RankingSection(),
    PositionSection(),
    VerdictSection(),
    SequentialSection(),
    AgreementSection(),
    BotSection(),
    AnnotatorSection(),
    DisputeSection(),
    RationaleSection(),
    JudgeSection(),
    WritingSection(),
]
