"""Guessing an upload's layout and column roles, for its owner to confirm. Commands never guess."""

from collections.abc import Mapping, Sequence

from dialogues.files import InputFile
from dialogues.importers import CORPUS_IMPORTERS, columns, table_files
from dialogues.importers import table as table_importer
from dialogues.importers.base import ImporterOptions
from dialogues.importers.matching import CONTEXT_LIKE_NAMES
from dialogues.importers.repeats import SYSTEM_COLUMN_NAMES
from dialogues.tables.base import Table, normalize_column_name
from dialogues.tables.nested import parse_nested
from dialogues.tables.options import TableOptions

# A layout is a corpus format, or one of the two uses of the table format.
LAYOUT_TITLES = {"items": table_importer.TITLE, "responses": "One system’s responses"}
LAYOUT_TITLES |= {name: importer.TITLE for name, importer in CORPUS_IMPORTERS.items()}
RESPONSE_LAYOUT_ROLES = ("id", "context", "target", "knowledge", "response")
SAMPLE_ROW_COUNT = 50


def detect_layout(files: Sequence[InputFile], is_addition: bool) -> str:
    for name, importer in CORPUS_IMPORTERS.items():
        if importer.matches_files(files):
            return name
    return "responses" if is_addition and not table_importer.matches_files(files) else "items"


def read_first_table(files: Sequence[InputFile], layout: str, options: TableOptions) -> Table:
    read = table_files.read_item_table if layout == "items" else table_files.read_response_table
    return read(files[0].with_encoding(options.encoding), ImporterOptions(table_options=options))


def detect_roles(table: Table, layout: str, stored_names: Mapping[str, str]) -> list[str]:
    """Return each column's role: by its name if that is known, else by whether it is prose.

    `stored_names` are the headings, by role, that the dataset's items were imported from.
    """
    sample = Table(table.name, table.header, table.rows[:SAMPLE_ROW_COUNT])
    names = list(map(normalize_column_name, table.header))
    roles = [""] * len(names)
    unused = [index for index, name in enumerate(names) if name]

    def assign_role(role: str, candidates: Sequence[int]) -> None:
        if role not in roles and (free := [index for index in candidates if index in unused]):
            roles[free[0]] = role
            unused.remove(free[0])

    def find_columns(*headings: str) -> list[int]:
        normalized = map(normalize_column_name, headings)
        return [names.index(name) for name in normalized if name in names]

    default_names = columns.DEFAULT_COLUMN_NAMES | {"system_prompt": ("system_prompt",)}
    has_context = bool(find_columns(*default_names["context"]))
    logs = find_columns(*default_names["messages"], "conversation")
    logs = [index for index in logs if not has_context and columns.holds_messages(sample, index)]
    for index in logs[:1]:
        assign_role("messages" if columns.has_reply(sample, index) else "context", [index])
    for role, headings in default_names.items():
        if role != "messages":
            assign_role(role, find_columns(stored_names.get(role, role), *headings))
    prose = [index for index in unused if is_prose(sample, index)]
    if "messages" in roles:
        for role, headings in columns.CHAT_LOG_COLUMN_NAMES.items():
            assign_role(role, find_columns(*headings))
    else:
        assign_role("context", [index for index in prose if names[index] in CONTEXT_LIKE_NAMES])
        if layout == "items" and any(roles[i] == "context" for i in find_columns("instruction")):
            assign_role("knowledge", find_columns("input"))  # Alpaca's layout: not a response
        assign_role("context" if layout == "items" else "response", prose)
    if layout == "responses":
        return [role if role in RESPONSE_LAYOUT_ROLES else "" for role in roles]
    if "messages" in roles:
        return ["" if role == "response" else role for role in roles]
    system_columns = find_columns(*SYSTEM_COLUMN_NAMES)
    replies = [i for i, role in enumerate(roles) if role == "response" or (i in prose and not role)]
    if len(replies := [index for index in replies if index not in system_columns]) == 1:
        assign_role("system_column", [i for i in system_columns if all(table.get_column(i))])
    return ["system" if index in replies else role for index, role in enumerate(roles)]


def is_prose(table: Table, index: int) -> bool:
    """Return whether most non-empty cells have several words. A dialogue counts, other JSON not."""
    cells = list(filter(None, table.get_column(index)))
    if cells and parse_nested(cells[0]) is not None:
        return columns.holds_messages(table, index)
    return 2 * sum(" " in cell for cell in cells) > len(cells)
