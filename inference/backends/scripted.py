"""Rule-based English bots that need no model: for demos, rehearsals and control bots."""

import re
import zlib
from collections.abc import Callable, Sequence

from core.exceptions import UserError
from core.names import format_names
from inference.backends.base import (
    Backend,
    CancellationCheck,
    DecodingOptions,
    ModelSource,
    Prompt,
    ignore_cancellation,
)
from inference.completions import Completion
from inference.examples import Example

SCRIPTED_PREFIX = "scripted:"
MAX_QUOTED_LENGTH = 300
WORD = re.compile(r"[^\W\d_]{3,24}\b(?!['’])")
# The word after a determiner is usually a noun, and the last of up to two is its head.
NOUN_PHRASE = re.compile(r"\b(?:my|our|an?|the|some|about)((?: [^\W\d_]{3,24}\b){1,2})")
STOP_WORD_TEXT = """
    about after again all also and any are because been before but can could did does doing for
    from going good got great had has have hello her here hey him his how its just know last like
    lot love much nice not now okay one our out please really she some sure tell than thank thanks
    that the their them then there they thing think this today too very want was well went were
    what when where which who why will with would yeah yes yesterday you your"""
STOP_WORDS = frozenset(STOP_WORD_TEXT.split())
TOPIC_REPLIES = (
    "I would like to hear more about the {topic}. How did that start?",
    "You mentioned the {topic}. What do you like most about that?",
    "Now I am curious about the {topic}. Has anything surprised you there?",
    "Thanks for telling me about the {topic}. What would you tell someone new to that?",
    "The {topic} must take some of your time. What comes next?",
)
QUESTION_REPLIES = (
    "I have no experience of the {topic} myself. What is your own view?",
    "That is a fair question about the {topic}. What made you think of it?",
    "I could only guess about the {topic}. What have you found so far?",
)
OPEN_QUESTIONS = (
    "It is good to talk to you. What has been on your mind today?",
    "I am listening. What do you enjoy doing when you have time?",
    "Tell me more. What are you looking forward to?",
)
GENERIC_REPLIES = ("I see.", "That is interesting.", "Okay. Go on.", "That sounds fine.", "Right.")
UNRELATED_REPLIES = (
    "The stapler is seven. The stapler is seven.",
    "No. Turnips were never on Thursday.",
    "I am a ladder and I have never been a ladder.",
    "Wrong wrong carpet the the of.",
)


def find_topic(text: str) -> str:
    """Return the likeliest noun of `text`, or "" if it has only stop words."""
    text = text.lower()
    for source in (*reversed(NOUN_PHRASE.findall(text)), text):
        if words := [word for word in WORD.findall(source) if word not in STOP_WORDS]:
            return words[-1]
    return ""


def select_reply(replies: Sequence[str], example: Example) -> str:
    """Rotate through `replies` turn by turn, from an offset that depends on the first turn."""
    offset = zlib.crc32("".join(example.context[:1]).encode(errors="replace"))
    return replies[(offset + len(example.context) // 2) % len(replies)]


def write_good_reply(example: Example) -> str:
    """Refer to the user's topic, and from the second reply on state the target or knowledge."""
    topic = find_topic(example.last_turn)
    fact = (example.target or example.knowledge)[:MAX_QUOTED_LENGTH]
    if fact and len(example.context) > 2 and not any(fact in turn for turn in example.context):
        subject = f"Talking about the {topic}" if topic else "That"
        return f"{subject} reminds me of something. {fact} What do you make of that?"
    replies = QUESTION_REPLIES if example.last_turn.endswith("?") else TOPIC_REPLIES
    return select_reply(replies if topic else OPEN_QUESTIONS, example).format(topic=topic)


SCRIPTS: dict[str, Callable[[Example], str]] = {
    f"{SCRIPTED_PREFIX}good": write_good_reply,
    f"{SCRIPTED_PREFIX}middling": lambda example: select_reply(GENERIC_REPLIES, example),
    f"{SCRIPTED_PREFIX}bad": lambda example: select_reply(UNRELATED_REPLIES, example),
}


def find_script(model: str) -> Callable[[Example], str]:
    if model not in SCRIPTS:
        raise UserError(f"There is no model {model!r}. Choose from: {format_names(SCRIPTS)}.")
    return SCRIPTS[model]


class ScriptedBackend(Backend):
    reads_messages = False
    has_weights = False

    def __init__(self, source: ModelSource) -> None:
        super().__init__(source)
        self.write_reply = find_script(source.model)

    def complete_prompts(
        self,
        prompts: list[Prompt],
        options: DecodingOptions,
        check_cancelled: CancellationCheck = ignore_cancellation,
    ) -> list[Completion]:
        return [Completion(self.write_reply(prompt.get_example())) for prompt in prompts]
