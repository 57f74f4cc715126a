"""The records that importers produce and `dialogues.storage` stores."""

import hashlib
import json
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from core.validation import UNSTORABLE_CHARACTERS
from dialogues.files import FileError, InputFile
from dialogues.messages import Message, ResponseContent, Role, get_roles, list_turns
from dialogues.models import Item

MAX_KEY_LENGTH = 200
NO_KNOWLEDGE = "no_passages_used"  # the candidate that means that no knowledge is used


class ItemContent(NamedTuple):
    """The texts of an item, by `Item` field. Two rows with the same id must agree on them."""

    context: tuple[str, ...]
    target: str = ""
    knowledge: str = ""
    roles: tuple[Role, ...] | None = None
    system_prompt: str = ""
    follow_ups: tuple[str, ...] | None = None

    @classmethod
    def from_row(cls, values: Iterable[Any]) -> ItemContent:
        """`values` are the stored values of `_fields`, in which JSON arrays are lists."""
        return cls._make(tuple(value) if isinstance(value, list) else value for value in values)

    @classmethod
    def from_item(cls, item: Item) -> ItemContent:
        return cls.from_row(getattr(item, name) for name in cls._fields)

    def get_turns(self) -> list[Message]:
        return list_turns(self.context, self.roles)

    def compute_key(self) -> str:
        """Hash the texts, ignoring Unicode composition and non-breaking spaces."""
        turns = (self.system_prompt, *self.context) if self.system_prompt else self.context
        texts = (*turns, self.target, self.knowledge, *(self.follow_ups or ()))
        text = unicodedata.normalize("NFC", "\0".join(texts))
        return hashlib.sha256(text.replace("\xa0", " ").encode(errors="replace")).hexdigest()[:16]

    def is_equivalent(self, other: ItemContent) -> bool:
        if self == other:
            return True
        roles, other_roles = (get_roles(len(item.context), item.roles) for item in (self, other))
        return roles == other_roles and self.compute_key() == other.compute_key()


@dataclass
class ItemRecord:
    """An item, responses to it, or both. `file` and `row_number` locate it in error messages."""

    file: InputFile
    row_number: int
    key: str
    content: ItemContent | None = None  # None if the item is already in the dataset
    responses: Sequence[tuple[str, ResponseContent]] = ()  # each with its system's name
    conversation: str = ""
    metadata: dict[str, str] = field(default_factory=dict)
    candidates: list[str] = field(default_factory=list)
    path: list[str] | None = None

    def __post_init__(self) -> None:
        if max(len(self.key), len(self.conversation)) > MAX_KEY_LENGTH:
            raise self.make_error(f"an id is over {MAX_KEY_LENGTH} characters.")

    def make_error(self, cause: str) -> FileError:
        return FileError(self.file.name, cause, self.row_number)


def parse_text_list(cell: str) -> list[str] | None:
    """Return the texts of a JSON list of strings or chat messages, or None for any other cell."""
    if not cell.startswith("["):
        return None
    try:
        values = json.loads(cell)
    except ValueError, RecursionError:
        return None
    texts = [
        value.get("content", value.get("text")) if isinstance(value, dict) else value
        for value in values
    ]
    if all(isinstance(text, str) for text in texts):
        return [UNSTORABLE_CHARACTERS.sub("", str(text)).strip() for text in texts]
    return None


def parse_turns(cell: str) -> tuple[str, ...]:
    """Return the non-empty texts of a JSON list, or else `cell` as the only turn."""
    texts = parse_text_list(cell)
    return (cell,) if texts is None else tuple(filter(None, texts))
