"""Presets that put several responses in order."""

from annotation.config import QuestionConfig, StudyConfig
from annotation.presets import Preset

RANKING = StudyConfig(
    title="Put the replies in order",
    instructions="""\
You will see a conversation and several possible next replies, in a random order. Read them all, \
then give each one a rank: 1 for the best, 2 for the next, and so on.

If you cannot separate two replies, give them the same rank. Only the order matters, so you may \
leave a number out.""",
    questions=[
        QuestionConfig(
            key="quality",
            prompt="Rank the replies from best to worst.",
            help="Think about which you would most like to receive.",
        )
    ],
)


PRESETS = {
    "ranking": Preset(
        "Rank several replies",
        "Put 3 to 8 responses in order on one screen, blind. Faster than comparing every pair.",
        "Relative ranking with ties, as at WMT",
        RANKING,
        generic_texts={
            "title": "Compare the replies",
            "instructions": "You will see a conversation and several possible replies, in a "
            "random order. Read them all, then answer each question.",
        },
    )
}
