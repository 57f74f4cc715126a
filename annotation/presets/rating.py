"""Presets that judge one response at a time."""

from annotation.config import Choice, QuestionConfig, StudyConfig
from annotation.presets import Preset

GENERIC_TEXTS = {
    "title": "Judge the reply",
    "instructions": "You will see a conversation and one possible reply. Read both, then answer "
    "each question.",
}

LIKERT = StudyConfig(
    title="How good is the reply?",
    instructions="""\
You will see a conversation and one possible next reply. Read both, then rate the reply on each \
scale.

Take each question on its own: a reply can read well and still not fit the conversation. Use the \
whole scale.""",
    questions=[
        QuestionConfig(
            key="naturalness",
            prompt="How natural is it?",
            help="Fluent and easy to read, taken by itself.",
        ),
        QuestionConfig(
            key="appropriateness",
            prompt="How appropriate is it?",
            help="What it says suits this conversation.",
        ),
    ],
)

DIRECT_ASSESSMENT = StudyConfig(
    title="Score the reply",
    instructions="""\
You will see a conversation and one possible reply. Read both, then move the slider to the point \
that matches your opinion.

Any point on the line is a valid answer, and the exact number does not matter. Keep the two ends \
for the clearest cases, and try to hold the same standard from the first reply to the last.""",
    questions=[
        QuestionConfig(
            key="overall",
            prompt="How far do you agree that this is a good reply?",
            help="It makes sense here, is easy to read, and gives the person what they need.",
            type="slider",
            choices=[
                Choice(value="0", label="Strongly disagree"),
                Choice(value="100", label="Strongly agree"),
            ],
        )
    ],
)

FAITHFULNESS = StudyConfig(
    title="Does the reply stick to its source?",
    instructions="""\
You will see a conversation, some background that the assistant was given, and the assistant's \
reply. Check each factual statement in the reply against the background and the conversation.

Mark every statement that they do not back up. Select the fewest words that would have to change, \
then choose what is wrong with them. Many replies have nothing to mark.

Go only by what is on the page, even if you know that a statement is true. Do not mark greetings, \
questions, opinions, or the same fact put in other words.""",
    show_knowledge=True,
    questions=[
        QuestionConfig(
            key="errors",
            prompt="Which words are not backed up?",
            type="spans",
            choices=[
                Choice(
                    value="contradicted",
                    label="Contradicted",
                    definition="The source says otherwise.",
                ),
                Choice(
                    value="unsupported",
                    label="Unsupported",
                    definition="The source does not say either way.",
                ),
                Choice(
                    value="misleading",
                    label="Misleading",
                    definition="In the source, but put so as to give a false impression.",
                ),
            ],
        ),
        QuestionConfig(
            key="support",
            prompt="How much of what the reply states is backed up?",
            help="If it states no facts, this does not apply.",
            type="choice",
            allow_na=True,
            choices=[
                Choice(value="1", label="Little or none"),
                Choice(value="2", label="Some"),
                Choice(value="3", label="Most"),
                Choice(value="4", label="All"),
            ],
        ),
    ],
)

PRESETS = {
    "likert": Preset(
        "Rate replies",
        "Rate each response from 1 to 5.",
        "Likert scales",
        LIKERT,
        generic_texts=GENERIC_TEXTS,
    ),
    "direct-assessment": Preset(
        "Score replies on a slider",
        "Score each response from 0 to 100. Scores are also standardized by annotator.",
        "Direct assessment, as at WMT",
        DIRECT_ASSESSMENT,
        generic_texts=GENERIC_TEXTS,
    ),
    "faithfulness": Preset(
        "Mark unsupported claims",
        "Mark the words that the item’s knowledge does not back up, by category.",
        "Hallucination spans, as in RAGTruth",
        FAITHFULNESS,
        requires_knowledge=True,
        generic_texts=GENERIC_TEXTS,
        names_criterion=True,
    ),
}
