"""Rate single responses on a scale for each criterion."""

from annotation.kinds.base import StudyKind
from annotation.presets.rating import PRESETS
from annotation.questions.choice import RatingScale


class Rating(StudyKind):
    presets = PRESETS
    question_type = RatingScale


KIND = Rating()
