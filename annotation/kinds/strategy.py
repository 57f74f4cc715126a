"""Label how a response moves between two topics (OTTers, section 3.3)."""

from annotation.kinds.base import StudyKind
from annotation.presets.strategy import PRESETS


class Strategy(StudyKind):
    presets = PRESETS
    default_answers_per_task = 2


KIND = Strategy()
