"""Turning a model's raw output into a completion: a whole reply, one turn, or a failure."""

import re
from collections.abc import Sequence
from typing import Literal

from core.validation import UNSTORABLE_CHARACTERS
from inference.backends.reasoning import split_reasoning
from inference.completions import Completion, Failure, TrimCause

# "stop" means that the back end stopped decoding at a stop sequence, and "end" that the model did.
type FinishReason = Literal["end", "stop", "token_limit"]

SPEAKER_LABEL = re.compile(r"\s*(your reply|you said|reply|response|assistant)\s*:", re.IGNORECASE)
QUOTED_TEXT = re.compile(r'["“]([^"“”]*)["”]')
COMPLETE_SENTENCES = re.compile(r".*([.!?…][\"”')]*(?=\s|$)|[。！？])", re.DOTALL)
LEADING_SPACE = re.compile(r"\A(\s*\n| (?! ))")  # but not the indentation of a code block


def strip_speaker_label(reply: str) -> str:
    return reply[match.end() if (match := SPEAKER_LABEL.match(reply)) else 0 :].lstrip()


def has_stop_sequence(output: str, stop_sequences: Sequence[str]) -> bool:
    """Reasoning, a speaker label and leading whitespace do not count."""
    if not any(stop in output for stop in stop_sequences):
        return False
    reply = strip_speaker_label(split_reasoning(strip_speaker_label(output))[1])
    return any(stop in reply for stop in stop_sequences)


def build_completion(
    output: str, stop_sequences: Sequence[str], finish_reason: FinishReason, is_whole_reply: bool
) -> Completion:
    """Separate the reasoning, and remove the text from the first stop sequence on.

    A whole reply that reached the token limit is a failure. One turn instead loses its incomplete
    last sentence, and always its speaker label and enclosing quotes.
    """
    output = UNSTORABLE_CHARACTERS.sub("", output)
    reasoning, reply = split_reasoning(output if is_whole_reply else strip_speaker_label(output))
    text = reply = LEADING_SPACE.sub("", reply) if is_whole_reply else strip_speaker_label(reply)
    for stop in stop_sequences:
        text = text.partition(stop)[0]
    trim_cause: TrimCause | None = None
    if finish_reason == "token_limit" and text == reply:
        if is_whole_reply or not text.strip():
            return Completion("", reasoning=reasoning, failure=Failure("token_limit"))
        trim_cause = "token_limit"
        text = sentences[0] if (sentences := COMPLETE_SENTENCES.match(text)) else text
    elif finish_reason == "stop" or reply[len(text) :].strip():
        trim_cause = "stop"
    text = text.rstrip()
    if not is_whole_reply and (quoted := QUOTED_TEXT.fullmatch(text)):
        text = quoted[1].strip()
    if not text:
        return Completion("", reasoning=reasoning, failure=Failure("empty"))
    return Completion(text, reasoning=reasoning, trim_cause=trim_cause)
