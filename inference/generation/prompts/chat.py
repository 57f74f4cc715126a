"""Prompts that give a model an item's own messages."""

from dataclasses import dataclass

from dialogues.messages import Message
from dialogues.records import ItemContent
from inference.backends.base import WindowCheck
from inference.completions import Messages
from inference.generation.truncation import find_longest_fit

KNOWLEDGE_INSTRUCTION = "Use this information in your reply:\n"
TARGET_INSTRUCTION = "Lead the conversation on to this topic:\n"


def is_chat_item(item: ItemContent) -> bool:
    """An item with a target is a topic pair, even if it has roles."""
    return bool(item.roles or item.system_prompt or item.follow_ups) and not item.target


@dataclass(frozen=True)
class ChatPrompt:
    item: ItemContent

    def build_messages(self, first_index: int = 0) -> Messages:
        """Return any system message, and the turns from `first_index` on."""
        item = self.item
        parts = [
            item.system_prompt,
            item.knowledge and KNOWLEDGE_INSTRUCTION + item.knowledge,
            item.target and TARGET_INSTRUCTION + item.target,
        ]
        system_text = "\n\n".join(filter(None, parts))
        system_messages = [Message("system", system_text)] if system_text else []
        return [*system_messages, *item.get_turns()[first_index:]]

    def truncate_messages(self, fits_window: WindowCheck) -> Messages | None:
        """Remove the oldest turns. Part of a message would be another question, so none is cut."""
        turns = self.item.get_turns()
        indices = [0, *(index for index in range(1, len(turns)) if turns[index].role == "user")]
        return find_longest_fit(
            lambda count: self.build_messages(indices[count]), len(indices) - 1, fits_window
        )
