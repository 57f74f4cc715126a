"""Presets that compare two responses."""

from annotation.config import QuestionConfig, StudyConfig
from annotation.presets import Preset

GENERIC_TEXTS = {
    "title": "Compare two replies",
    "instructions": "You will see a conversation and two possible replies, in a random order. Read "
    "them all, then answer each question.",
}

C2T2 = StudyConfig(
    title="Which reply is better?",
    instructions="""\
You will see a conversation and two possible next replies, in a random order. Read the \
conversation first, then both replies, and answer each question on its own merits.

A reply can read well and still not fit the conversation, or the other way round, so your answers \
for one pair may differ. If you cannot separate the two, say so.""",
    questions=[
        QuestionConfig(
            key="naturalness",
            prompt="Which is more natural?",
            help="Fluent and easy to read, taken by itself.",
        ),
        QuestionConfig(
            key="appropriateness",
            prompt="Which is more appropriate?",
            help="What it says suits this conversation.",
        ),
    ],
)

LESS_ABRUPT = StudyConfig(
    title="Which change of subject is smoother?",
    instructions="""\
One person has just said topic A, and the other wants to steer the conversation to topic B. You \
will see two ways of doing that, in a random order.

Choose the one that feels less abrupt. You can also say that both work equally well, or that \
neither does.""",
    questions=[QuestionConfig(key="less_abrupt", prompt="Which gets to topic B less abruptly?")],
    split_tie=True,
)

SIDE_BY_SIDE = StudyConfig(
    title="Which reply is better, and by how much?",
    instructions="""\
You will see a conversation and two possible replies, in a random order. Read all of it, then \
decide which reply would serve the person better, and by how much.

What matters most is that a reply is correct and does what was asked. Clear writing comes second. \
A reply is not better just because it is longer or sounds more confident.

- **Much better:** the other reply is wrong, or misses what was asked.
- **Better:** both are of some use, but one has a clear advantage.
- **Slightly better:** they differ only in details or in style.
- **About the same:** you would be equally happy, or equally unhappy, with either.""",
    questions=[
        QuestionConfig(
            key="overall", prompt="Which reply is better overall?", type="preference", points=7
        ),
        QuestionConfig(
            key="rationale",
            prompt="What decided it?",
            help="One or two sentences that point to something in the replies.",
            type="text",
        ),
    ],
)

WHOLE_DIALOGUE = StudyConfig(
    title="Which assistant holds the better conversation?",
    instructions="""\
You will read two conversations, each with a different assistant. They are shown in a random \
order. Read both to the end: some faults, such as repeating or contradicting oneself, only \
show over several turns.

Judge only what the assistant says. Leave aside how the other speaker behaves, and whether the \
subject interests you.

You must pick one for each question. If it is close, go with your first impression.""",
    whole_conversations=True,
    questions=[
        QuestionConfig(
            key="engagingness",
            prompt="Which assistant would you rather keep talking to?",
            type="preference",
            points=2,
        ),
        QuestionConfig(
            key="consistency",
            prompt="Which assistant keeps better track of the conversation?",
            help="It remembers what was said, and does not repeat or contradict itself.",
            type="preference",
            points=2,
        ),
    ],
)

PRESETS = {
    "c2t2-pairwise": Preset(
        "Compare two replies",
        "Choose the more natural and the more appropriate, blind.",
        "C2T2 pairwise",
        C2T2,
        generic_texts=GENERIC_TEXTS,
    ),
    "side-by-side": Preset(
        "Grade a preference, and explain it",
        "Say which reply is better and by how much, with a short rationale.",
        "Graded preference, as in HelpSteer2-Preference",
        SIDE_BY_SIDE,
        generic_texts=GENERIC_TEXTS,
        names_criterion=True,
    ),
    "whole-dialogue": Preset(
        "Compare whole conversations",
        "Read two conversations and pick the better assistant, with no tie.",
        "Forced choice, as in ACUTE-Eval",
        WHOLE_DIALOGUE,
        requires_dialogues=True,
        generic_texts={
            "title": "Compare two conversations",
            "instructions": "You will read two conversations, shown in a random order. Read both "
            "to the end, then answer each question about the assistant.",
        },
    ),
    "otters-less-abrupt": Preset(
        "Compare two transitions",
        "Choose the smoother way to topic B, blind.",
        "OTTers less-abrupt vote",
        LESS_ABRUPT,
        requires_target=True,
        generic_texts=GENERIC_TEXTS,
        names_criterion=True,
    ),
}
