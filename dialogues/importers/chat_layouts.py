"""The usual ways to serialize a dialogue, each parsed into a list of messages."""

import re
from itertools import pairwise
from typing import Any, Literal, NamedTuple

from core.validation import UNSTORABLE_CHARACTERS
from dialogues.messages import Message, Role

SPEAKER_KEYS = ("role", "from", "speaker", "author", "sender", "participant")
TEXT_KEYS = ("content", "value", "text", "utterance", "message", "parts")
ATTACHMENT_KEYS = ("tool_calls", "function_call", "audio", "images", "reasoning_content")
TEXT_PART_TYPES = (None, "text", "input_text", "output_text", "refusal")
ROLES: dict[str, Role] = {
    **dict.fromkeys(["user", "human", "prompter", "usr", "customer"], "user"),
    **dict.fromkeys(["assistant", "gpt", "chatgpt", "bot", "chatbot", "model", "ai"], "assistant"),
    **dict.fromkeys(["bing", "bard"], "assistant"),  # in ShareGPT
    **dict.fromkeys(["system", "developer"], "system"),
}
TOOL_SPEAKERS = {"tool", "function", "function_call", "function_response", "observation", "ipython"}
OTHER_ROLES: dict[Role, Role] = {"user": "assistant", "assistant": "user"}
TRANSCRIPT_OPENINGS = "Human:", "User:"
TRANSCRIPT_MARKER = re.compile(r"(?:\A|\n)(Human|User|Assistant):")
SYSTEM_TRANSCRIPT_MARKER = re.compile(r"(?:\A|\n)(User|System):")  # FED's name for the assistant


class Dialogue(NamedTuple):
    messages: list[Message]  # empty ones are kept
    # "roles" if the source names them, "texts" if it has no speakers, and else "inferred".
    layout: Literal["roles", "inferred", "texts"]
    omitted_count: int = 0  # tool calls, tool results and parts that are not text
    invalid_role: str = ""  # of a chat log, beside the user and the assistant


def is_plain_text(cell: str) -> bool:
    """Return whether `cell` cannot be a nested value or a transcript, as most cells cannot."""
    return not cell.startswith(("[", "{", *TRANSCRIPT_OPENINGS))


def clean_text(text: str) -> str:
    """Carriage returns are kept, because the keys of stored items are hashes that include them."""
    return UNSTORABLE_CHARACTERS.sub("", text).strip()


def parse_dialogue(value: Any, last_role: Role) -> Dialogue | None:
    """Return None if `value` is no dialogue. `last_role` applies if it does not name roles."""
    if isinstance(value, dict):
        dialogue = parse_objects([value], last_role) if "role" in value else None
        return dialogue if dialogue and dialogue.layout == "roles" else None
    if not isinstance(value, list):
        return None
    if is_text_list(value):
        return Dialogue(
            alternate_roles([clean_text(text or "") for text in value], last_role), "texts"
        )
    if all(isinstance(pair, list) and len(pair) == 2 and is_text_list(pair) for pair in value):
        if all(str(speaker).lower() in ROLES for speaker, _ in value):
            return parse_objects(
                [{"role": role, "content": text} for role, text in value], last_role
            )
        roles: tuple[Role, Role] = "user", "assistant"
        turns = (turn for pair in value for turn in zip(roles, pair, strict=True))
        return Dialogue([Message(role, clean_text(text or "")) for role, text in turns], "inferred")
    if all(isinstance(element, dict) for element in value):
        return parse_objects(value, last_role)
    return None


def is_text_list(values: list[Any]) -> bool:
    return all(value is None or isinstance(value, str) for value in values)


def alternate_roles(texts: list[str], last_role: Role) -> list[Message]:
    """Trailing empty texts are placeholders, and are removed."""
    while texts and not texts[-1]:
        texts.pop()
    roles = last_role, OTHER_ROLES[last_role]
    return [Message(roles[(len(texts) - index) % 2], text) for index, text in enumerate(texts, 1)]


def parse_objects(objects: list[dict[str, Any]], last_role: Role) -> Dialogue | None:
    speakers, texts, omitted_count = [], [], 0
    for fields in objects:
        fields = {key.lower(): value for key, value in fields.items()}
        speaker = next((fields[key] for key in SPEAKER_KEYS if fields.get(key) is not None), "")
        if str(speaker or fields.get("type")).lower().removesuffix("_output") in TOOL_SPEAKERS:
            omitted_count += 1
            continue
        if not speaker and str(fields.get("type")) in ROLES:  # as LangChain writes it
            speaker = fields["type"]
        attachments = [fields[key] for key in ATTACHMENT_KEYS if fields.get(key)]
        if isinstance(speaker, list | dict) or not (attachments or fields.keys() & {*TEXT_KEYS}):
            return None
        values = (fields.get(key) for key in (*TEXT_KEYS, "refusal"))
        if not (content := parse_content(next((v for v in values if v is not None), ""))):
            return None
        speakers.append(clean_text(str(speaker)))
        texts.append(content[0])
        omitted_count += content[1] + sum(len(a) if type(a) is list else 1 for a in attachments)
    if not any(speakers):
        return Dialogue(alternate_roles(texts, last_role), "texts", omitted_count)
    is_chat_log = all("role" in fields or "from" in fields for fields in objects)
    return assign_roles(speakers, texts, last_role, is_chat_log)._replace(
        omitted_count=omitted_count
    )


def parse_content(content: Any) -> tuple[str, int] | None:
    """Return a message's text, and the number of its parts that are not text."""
    if isinstance(content, str | int | float):
        return clean_text(str(content)), 0
    texts = []
    for part in (parts := content if isinstance(content, list) else [content]):
        if isinstance(part, dict) and part.get("type") in TEXT_PART_TYPES:
            if isinstance(text := part.get("text", part.get("refusal")), str):
                texts.append(text)
            elif content is part:
                return None
        elif isinstance(part, str):
            texts.append(part)
    return clean_text("\n\n".join(texts)), len(parts) - len(texts)


def assign_roles(
    speakers: list[str], texts: list[str], last_role: Role, is_chat_log: bool
) -> Dialogue:
    roles = {speaker: ROLES.get(speaker.lower()) for speaker in speakers}
    if not is_chat_log and "assistant" not in roles.values():
        # In task-oriented corpora, the system is the second speaker.
        roles |= {name: "assistant" for name in speakers[1:] if name.lower() == "system"}
    unknown = [speaker for speaker in dict.fromkeys(reversed(speakers)) if not roles[speaker]]
    free_roles = [
        role for role in (last_role, OTHER_ROLES[last_role]) if role not in roles.values()
    ]
    if len(unknown) > len(free_roles):
        # Two roles cannot tell these speakers apart, so their names stay in the texts.
        named_turns = zip(speakers, texts, strict=True)
        texts = [
            f"{name}: {text}" if text and name and not roles[name] else text
            for name, text in named_turns
        ]
    roles |= dict(zip(unknown, free_roles, strict=False))
    default_role = free_roles[-1] if free_roles else "user"
    turns = zip(speakers, texts, strict=True)
    messages = [Message(roles[speaker] or default_role, text) for speaker, text in turns]
    invalid_role = unknown[0] if unknown and is_chat_log and not free_roles else ""
    return Dialogue(messages, "inferred" if unknown else "roles", invalid_role=invalid_role)


def parse_transcript(text: str) -> Dialogue | None:
    """Parse text that starts with `Human:` or `User:` and strictly alternates with one speaker."""
    if not text.startswith(TRANSCRIPT_OPENINGS):
        return None
    uses_system = text.startswith("User:") and "\nAssistant:" not in text
    _, *parts = (SYSTEM_TRANSCRIPT_MARKER if uses_system else TRANSCRIPT_MARKER).split(text)
    roles: list[Role] = [
        "user" if name in ("Human", "User") else "assistant" for name in parts[::2]
    ]
    if len(set(parts[::2])) != 2 or any(first == second for first, second in pairwise(roles)):
        return None
    return Dialogue(list(map(Message, roles, map(str.strip, parts[1::2]), strict=True)), "inferred")
