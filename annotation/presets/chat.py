"""The preset in which annotators talk to a bot and rate the conversation."""

from annotation.config import Choice, QuestionConfig, StudyConfig
from annotation.presets import Preset

CHAT = StudyConfig(
    title="Chat with a chatbot",
    instructions="""\
You will have short conversations with chatbots. Each one starts from a topic or a few opening \
lines. Carry on from there, and write as you would to a person. After a few messages you can rate \
the conversation, or keep chatting first.

The chatbots differ, and some are better than others. Please finish and rate a conversation even \
if it goes badly, since that is just what we need to know.

Please leave out anything that could identify you or anyone else.""",
    questions=[
        QuestionConfig(
            key="overall",
            prompt="Overall, how good was the chatbot in this conversation?",
            type="slider",
            choices=[Choice(value="0", label="Very bad"), Choice(value="100", label="Very good")],
        )
    ],
)

PRESETS = {
    "chat": Preset(
        "Chat with bots",
        "Talk to a hidden bot for a few turns, then rate the conversation from 0 to 100.",
        "Interactive evaluation",
        CHAT,
    )
}
