"""The preset that labels transitions."""

from annotation.config import Choice, QuestionConfig, StudyConfig
from annotation.presets import Preset

STRATEGIES = StudyConfig(
    title="How does the reply change the subject?",
    instructions="""\
Someone has just said topic A. The other speaker wants to get to topic B, and has written a reply.

Choose the category that best describes what the reply does. Judge its approach, not its spelling \
or whether you like it.

Each category is shown with a definition and an example. In all the examples, topic A is “I keep \
bees” and topic B is “I have a sore throat”.""",
    questions=[
        QuestionConfig(
            key="strategy",
            prompt="What does the reply do?",
            help="The examples lead from “I keep bees” to “I have a sore throat”.",
            choices=[
                Choice(
                    value="bridging",
                    label="Bridging",
                    definition="Ties the two topics together through something they share.",
                    example="Honey is just what my throat needs.",
                ),
                Choice(
                    value="acknowledge_continue",
                    label="Acknowledge and continue",
                    definition="Responds to A, then moves to B without linking them.",
                    example="What a nice hobby! I am feeling ill today.",
                ),
                Choice(
                    value="disjunctive",
                    label="Disjunctive",
                    definition="Jumps to B and takes no notice of A.",
                    example="Anyway, it hurts when I swallow.",
                ),
                Choice(
                    value="off_task",
                    label="Off-task",
                    definition="Touches a topic but makes no move from A to B.",
                    example="How many hives do you have?",
                ),
                Choice(
                    value="off_topic",
                    label="Off-topic",
                    definition="Has nothing to do with either topic.",
                    example="The bus was late again.",
                ),
            ],
        )
    ],
)

PRESETS = {
    "otters-strategies": Preset(
        "Label transitions",
        "Label how each transition gets from topic A to topic B.",
        "OTTers strategies",
        STRATEGIES,
        generic_texts={
            "title": "Label the reply",
            "instructions": "You will see a conversation and a reply. Read both, then choose "
            "the best answer to each question.",
        },
        names_criterion=True,
    )
}
