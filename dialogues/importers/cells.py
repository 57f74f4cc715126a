"""Converting the cells of a table to contexts and responses."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from analysis.phrases import CountPhrase
from core.names import format_names
from dialogues.files import FileError
from dialogues.importers.chat_layouts import (
    Dialogue,
    clean_text,
    is_plain_text,
    is_text_list,
    parse_dialogue,
    parse_transcript,
)
from dialogues.messages import Message, ResponseContent, Role, get_roles
from dialogues.records import ItemContent, parse_text_list
from dialogues.tables.base import PATH_SAMPLE_ROWS, Table
from dialogues.tables.nested import MAX_LISTED_DEPTH, parse_nested

MAX_NOTED_PATHS = 5


class CellRemark(CountPhrase):
    OMITTED = (
        "tool call, tool result or part that is not text was left out",
        "tool calls, tool results or parts that are not text were left out",
    )
    TRANSCRIPT = "transcript was split into turns", "transcripts were split into turns"
    DIALOGUE = "response consists of several messages", "responses consist of several messages"
    PREFIX = (
        "response began with its item's context, which was removed from it",
        "responses began with their item's context, which was removed from them",
    )
    SYSTEM_MESSAGE = (
        "system message of a single reply was left out",
        "system messages of single replies were left out",
    )
    TRAILING = (
        "message after the last assistant message was left out",
        "messages after the last assistant message were left out",
    )
    UNANSWERED = (
        "chat log has no assistant message, and so no response",
        "chat logs have no assistant message, and so no response",
    )
    EMPTY_CONTEXT = "row has an empty context", "rows have an empty context"
    REPEAT = (
        "row repeats an earlier row's response, which was kept once (see --keep-repeats)",
        "rows repeat an earlier row's response, which was kept once (see --keep-repeats)",
    )


def normalize_text(texts: Iterable[str]) -> str:
    """Join `texts` for comparison, ignoring whitespace and Unicode composition."""
    return " ".join(unicodedata.normalize("NFC", " ".join(texts)).split())


def list_usable_paths(table: Table, index: int) -> list[str]:
    """Return the dotted paths of the scalars and the dialogues inside a column."""
    values = islice(filter(None, map(parse_nested, table.get_column(index))), PATH_SAMPLE_ROWS)
    paths = [path for value in values for path in find_dialogues(value, table.header[index])]
    return list(dict.fromkeys([*paths, *table.list_paths(index)]))


def find_dialogues(value: Any, prefix: str) -> Iterable[str]:
    if isinstance(value, dict) and prefix.count(".") < MAX_LISTED_DEPTH:
        for key, child in value.items():
            if child and parse_dialogue(child, "user"):
                yield f"{prefix}.{key}"
            else:
                yield from find_dialogues(child, f"{prefix}.{key}")


def build_content(messages: list[Message], has_roles: bool) -> ItemContent:
    """Empty messages are removed, and the others keep their roles."""
    turns = [message for message in messages if message.content and message.role != "system"]
    roles = [turn.role for turn in turns]
    is_default = not turns or (not has_roles and roles == get_roles(len(turns), None))
    prompts = [text for role, text in messages if text and role == "system"]
    return ItemContent(
        tuple(turn.content for turn in turns),
        roles=None if is_default else tuple(roles),
        system_prompt="\n\n".join(prompts),
    )


def starts_with_context(turns: list[Message], item: ItemContent) -> bool:
    """A reply that only echoes the user's message does not count."""
    opening = turns[: len(item.context)]
    if not opening or (len(opening) == 1 and opening[0].role != item.get_turns()[0].role):
        return False
    return normalize_text(turn.content for turn in opening) == normalize_text(item.context)


class CellReader:
    """Reads cells by row and column index, and counts what the summary should mention."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.remark_counts: Counter[CellRemark] = Counter()
        self.json_text_counts: Counter[int] = Counter()  # by column index
        self.cached_columns: dict[int | None, list[str]] = {}

    def get_cell(self, row: int, column: int | None) -> str:
        if column not in self.cached_columns:
            self.cached_columns[column] = self.table.get_column(column)
        return self.cached_columns[column][row]

    def read_text(self, row: int, column: int | None) -> str:
        """Return the cell. Raise for a nested value, but not for a string that holds JSON."""
        cell = self.get_cell(row, column)
        if column is not None and parse_nested(cell) is not None:
            if self.table.is_nested(row, column):
                raise self.make_nested_error(row, column)
            self.json_text_counts[column] += not parse_text_list(cell)  # storage counts those
        return cell

    def make_nested_error(self, row: int, column: int) -> FileError:
        paths = format_names(list_usable_paths(self.table, column))
        cause = f"{self.table.header[column]!r} holds nested data that is not a list of messages."
        cause += f" Name one of these paths as the column: {paths}."
        if parse_text_list(self.get_cell(row, column)):
            cause += " For a list of several responses, give --split-lists."
        return self.table.make_error(row, cause)

    def read_texts(self, row: int, column: int | None) -> list[str]:
        """Return the non-empty texts of a list, or else the cell as the only text."""
        cell = self.get_cell(row, column)
        if cell and (dialogue := parse_dialogue(parse_nested(cell), "user")):
            return [message.content for message in dialogue.messages if message.content]
        return [cell] if cell else []

    def read_dialogue(self, row: int, column: int | None, last_role: Role) -> Dialogue:
        cell = self.get_cell(row, column)
        if dialogue := parse_transcript(cell):
            self.remark_counts[CellRemark.TRANSCRIPT] += 1
        elif not (dialogue := parse_dialogue(parse_nested(cell), last_role)):
            return Dialogue([Message("user", self.read_text(row, column))], "texts")
        self.check_dialogue(row, dialogue)
        return dialogue

    def check_dialogue(self, row: int, dialogue: Dialogue) -> None:
        """Count what was left out. An unknown role might hide a system prompt."""
        if role := dialogue.invalid_role:
            cause = f"a message has the role {role[:40]!r}. Use system, user, assistant or tool."
            raise self.table.make_error(row, cause)
        self.remark_counts[CellRemark.OMITTED] += dialogue.omitted_count

    def read_context(self, row: int, column: int | None) -> ItemContent:
        if is_plain_text(cell := self.get_cell(row, column)):
            return ItemContent((cell,) if cell else ())
        dialogue = self.read_dialogue(row, column, "user")
        return build_content(dialogue.messages, dialogue.layout != "texts")

    def add_details(
        self, content: ItemContent, row: int, columns: Mapping[str, int | None]
    ) -> ItemContent:
        """Add the row's target, knowledge and system prompt to the `content` of its context."""
        prompts = self.read_text(row, columns["system_prompt"]), content.system_prompt
        return ItemContent(
            content.context,
            target=self.read_text(row, columns["target"]),
            knowledge="\n".join(self.read_texts(row, columns["knowledge"])),
            roles=content.roles,
            system_prompt="\n\n".join(dict.fromkeys(filter(None, prompts))),
        )

    def read_chat_log(self, row: int, column: int) -> tuple[ItemContent, list[ResponseContent]]:
        """Split a dialogue into the context and its last assistant message."""
        messages = self.read_dialogue(row, column, "assistant").messages
        indices = [index for index, (role, _) in enumerate(messages) if role == "assistant"]
        if not indices:
            self.remark_counts[CellRemark.UNANSWERED] += 1
            return build_content(messages, has_roles=True), []
        self.remark_counts[CellRemark.TRAILING] += len(messages) - indices[-1] - 1
        content = build_content(messages[: indices[-1]], has_roles=True)
        return content, [messages[indices[-1]].content]

    def read_responses(
        self, row: int, column: int, item: ItemContent, split_lists: bool
    ) -> list[ResponseContent]:
        if is_plain_text(cell := self.get_cell(row, column)):
            return [cell]
        value = parse_nested(cell)
        if split_lists and isinstance(value, list) and is_text_list(value):
            return [clean_text(text or "") for text in value]
        if not (dialogue := parse_dialogue(value, "assistant") or parse_transcript(cell)):
            return [self.read_text(row, column)]
        turns = [message for message in dialogue.messages if message.role != "system"]
        if split_lists and (dialogue.layout == "texts" or {"assistant"} == {r for r, _ in turns}):
            return [turn.content for turn in turns]
        turns = [turn for turn in turns if turn.content]
        has_prefix = starts_with_context(turns, item)
        is_whole_dialogue = not item.context and len(turns) > 1
        if dialogue.layout != "roles" and not has_prefix and not is_whole_dialogue:
            # A model may have written a list or a transcript, but not a nested value.
            is_ambiguous = value is None or (dialogue.layout == "texts" and len(turns) > 1)
            if is_ambiguous or not self.table.is_nested(row, column):
                return [self.read_text(row, column)]
        self.check_dialogue(row, dialogue)
        self.remark_counts[CellRemark.PREFIX] += has_prefix
        prompts = [message for message in dialogue.messages if message.role == "system"]
        prompts = [prompt for prompt in prompts if prompt.content not in ("", item.system_prompt)]
        return [self.build_response(prompts, turns[len(item.context) :] if has_prefix else turns)]

    def build_response(self, prompts: list[Message], turns: list[Message]) -> ResponseContent:
        if [turn.role for turn in turns] in ([], ["assistant"]):
            self.remark_counts[CellRemark.SYSTEM_MESSAGE] += len(prompts)
            return turns[0].content if turns else ""
        self.remark_counts[CellRemark.DIALOGUE] += 1
        return (*prompts, *turns)

    def format_notes(self) -> list[str]:
        notes = [remark.format_sentence(count) for remark, count in (+self.remark_counts).items()]
        for column, count in (+self.json_text_counts).items():
            note = f"{count:,} cells of {self.table.header[column]!r} hold JSON, kept as text."
            if paths := list_usable_paths(self.table, column)[:MAX_NOTED_PATHS]:
                note += f" A path reads a part of it: {format_names(paths)}."
            notes.append(note)
        return notes
