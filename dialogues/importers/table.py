"""Any table: items with their responses, chat logs, or responses to the dataset's items."""

from collections import Counter
from collections.abc import Iterator, Sequence

from core.exceptions import UserError
from dialogues.files import InputFile
from dialogues.importers import repeats
from dialogues.importers.base import ImporterOptions
from dialogues.importers.cells import CellReader, CellRemark
from dialogues.importers.columns import (
    REMEMBERED_ROLES,
    check_row_lengths,
    find_role_columns,
    find_unused_column,
    make_missing_column_error,
)
from dialogues.importers.matching import (
    ItemIndex,
    RowMatcher,
    describe_difference,
    is_context_compatible,
    quote_text,
)
from dialogues.importers.roles import read_roles
from dialogues.importers.table_files import TextList, read_item_table, read_response_table
from dialogues.messages import ResponseContent, Role, get_turns
from dialogues.records import ItemContent, ItemRecord

TITLE = "A table of items"
DEFAULT_CHAT_SYSTEM = "assistant"


class NoItemsError(UserError):
    """The file has only responses, and the dataset has no items for them."""


def matches_files(files: Sequence[InputFile]) -> bool:
    """Return whether the first file has a context column or is a chat log."""
    try:
        importer = TableImporter(files[0], ImporterOptions())
    except UserError:
        return False
    columns = importer.columns["context"], importer.columns["messages"]
    return importer.has_header and columns != (None, None)


def read_records(files: Sequence[InputFile], options: ImporterOptions) -> Iterator[ItemRecord]:
    for file in files:
        importer = TableImporter(file, options)
        yield from importer.read_records()
        prefix = f"{file.name}: " if len(files) > 1 else ""
        options.log.notes += [prefix + note for note in importer.notes]


class TableImporter:
    """Converts one table to a record for each row."""

    def __init__(self, file: InputFile, options: ImporterOptions) -> None:
        self.file, self.options, self.notes = file, options, list[str]()
        self.table = (read_response_table if options.system else read_item_table)(file, options)
        self.has_header = not isinstance(self.table, TextList)
        self.rows, self.cells = range(len(self.table.rows)), CellReader(self.table)
        self.columns = find_role_columns(self.table, options)
        # By system name. The empty name stands for the system of each row.
        self.response_columns = {
            name: self.table.require_column(name) for name in options.system_columns
        }
        has_row_system = options.system or self.columns["system_column"] is not None
        if not has_row_system or self.columns["messages"] is not None:
            self.columns["response"] = None
        elif (index := self.columns["response"]) is None:
            raise make_missing_column_error(self.table, "response")
        else:
            self.response_columns[""] = index
        self.used_columns = {*self.columns.values(), *self.response_columns.values()}
        self.system_spellings = self.unify_system_spellings()
        self.roles_by_row = self.read_roles_column()

    def read_records(self) -> list[ItemRecord]:
        options, response_columns = self.options, list(self.response_columns.values())
        check_row_lengths(self.table, max(index or 0 for index in self.used_columns))
        records = self.read_items() if self.defines_items() else self.read_responses()
        writer_column = repeats.find_writer_column(self.table, response_columns)
        if not options.keep_repeats:
            writers = self.table.get_column(writer_column)
            self.cells.remark_counts[CellRemark.REPEAT] = repeats.remove_repeats(records, writers)
        if len(response_columns) == 1 and writer_column is self.columns["system_column"] is None:
            self.notes += repeats.describe_mixed_rows(
                self.table, records, response_columns[0], self.used_columns
            )
        self.notes += self.cells.format_notes()
        return records

    def read_roles_column(self) -> dict[int, tuple[Role, ...]]:
        index = find_unused_column(self.table, ["roles"], self.used_columns)
        if (roles_by_row := read_roles(self.table, index, self.columns["context"])) is not None:
            self.used_columns.add(index)
        elif index is not None and self.columns["context"] is not None:
            self.notes.append("'roles' is metadata, as it does not list a role for each turn.")
        return roles_by_row or {}

    def defines_items(self) -> bool:
        options, columns = self.options, self.columns
        if columns["messages"] is not None:
            return True
        if options.system:
            return False
        if columns["context"] is not None or options.columns.get("context") == "":
            return True
        if self.response_columns and options.item_contents:
            return False
        raise make_missing_column_error(self.table, "context", ", or give --context '' for none")

    def get_system(self, row: int) -> str:
        if (column := self.columns["system_column"]) is None:
            return self.options.system or DEFAULT_CHAT_SYSTEM
        if not (name := self.cells.read_text(row, column)):
            raise self.table.make_error(row, f"{self.table.header[column]!r} names no system.")
        return self.system_spellings[name]

    def unify_system_spellings(self) -> dict[str, str]:
        """Map each name in the system column to its most frequent spelling in any case."""
        names = Counter(self.table.get_column(self.columns["system_column"]))
        by_key: dict[str, str] = {}
        spellings = {
            name: by_key.setdefault(name.casefold(), name) for name, _ in names.most_common()
        }
        changes = ((name, usual) for name, usual in spellings.items() if name != usual)
        self.notes += [f"The system {name!r} was read as {usual!r}." for name, usual in changes]
        return spellings

    def read_row_responses(self, row: int, item: ItemContent) -> list[tuple[str, ResponseContent]]:
        return [
            (system or self.get_system(row), response)
            for system, column in self.response_columns.items()
            for response in self.cells.read_responses(row, column, item, self.options.split_lists)
        ]

    def read_responses(self) -> list[ItemRecord]:
        if not (items := self.options.item_contents):
            raise NoItemsError(f"{self.file.name}: the dataset has no items for these responses.")
        keys, method = RowMatcher(self.cells, self.columns, self.options).match_rows()
        self.notes.append(f"Rows were matched to items by {method}.")
        index, records = ItemIndex(self.options, fields=()), []
        for row, key in enumerate(keys):
            responses = self.read_row_responses(row, items[key])
            for role, text in (turn for _, value in responses for turn in get_turns(value)[:1]):
                if role == "user" and items[key].context and index.find_keys(ItemContent((text,))):
                    cause = f"its dialogue starts with {quote_text([text])}, but item {key!r} has"
                    raise self.table.make_error(row, f"{cause} {quote_text(items[key].context)}.")
            records.append(ItemRecord(self.file, self.table.row_numbers[row], key, None, responses))
        return records

    def read_items(self) -> list[ItemRecord]:
        """Columns that have no role and belong to no system become metadata."""
        columns, header = self.columns, self.table.header
        fields = [name for name in ("target", "knowledge") if columns[name] is not None]
        index, records, occurrences = ItemIndex(self.options, fields), [], Counter[str]()
        extras = [i for i, name in enumerate(header) if name and i not in self.used_columns]
        for row, key in enumerate(index.resolve_ids(self.table.get_column(columns["id"]))):
            record = self.read_item(row, key, index)
            values = ((header[column], self.cells.get_cell(row, column)) for column in extras)
            record.metadata = {name: value for name, value in values if value}
            # A file of lines is aligned with other files, so its equal lines stay separate.
            if not record.key or not self.has_header:
                occurrences[key := record.key or self.compute_row_key(row)] += 1
                record.key = key if occurrences[key] == 1 else f"{key}-{occurrences[key]}"
            records.append(record)
        if count := sum(record.key in index.contents for record in records if record.responses):
            method = "content" if columns["id"] is None else f"the column {header[columns['id']]!r}"
            self.notes.append(f"{count:,} rows were matched to existing items by {method}.")
        if not self.options.table_options.no_header:
            indices = {role: columns[role] for role in REMEMBERED_ROLES}
            names = {role: header[i] for role, i in indices.items() if i is not None}
            self.options.log.column_names |= names
        return records

    def read_item(self, row: int, key: str, index: ItemIndex) -> ItemRecord:
        """The key stays empty if the row has neither an id nor content that identifies it."""
        cells, columns = self.cells, self.columns
        omitted_count = cells.remark_counts[CellRemark.OMITTED]
        replies: list[ResponseContent] = []
        if columns["messages"] is None:
            content = cells.read_context(row, columns["context"])
            if not content.roles and len(roles := self.roles_by_row.get(row, ())) == len(
                content.context
            ):
                content = content._replace(roles=roles or None)
        else:
            content, replies = cells.read_chat_log(row, columns["messages"])
        # Rows that differ only in an image or a tool result are different items.
        has_omissions = cells.remark_counts[CellRemark.OMITTED] > omitted_count
        content = cells.add_details(content, row, columns)
        cells.remark_counts[CellRemark.EMPTY_CONTEXT] += (
            columns["context"] is not None and not content.context
        )
        has_content = content.context or content.target or content.knowledge
        if not key and has_content and not has_omissions:
            key = content.compute_key()
            if key not in index.contents and (replies or self.response_columns):
                matches = index.find_keys(content)
                key = (
                    matches[0]
                    if len(matches) == 1 and is_same_prompt(content, index.contents[matches[0]])
                    else key
                )
        if stored := index.contents.get(key):
            content = self.fill_missing_fields(content, stored)
            if not self.options.update and not is_context_compatible(content, stored):
                cause = describe_difference(key, "context", content.context, stored.context)
                raise self.table.make_error(row, f"{cause} To correct the item, give --update.")
        responses = [(self.get_system(row), reply) for reply in replies]
        return ItemRecord(
            self.file,
            self.table.row_numbers[row],
            key,
            content,
            responses + self.read_row_responses(row, content),
            conversation=cells.get_cell(row, columns["conversation"]),
            candidates=cells.read_texts(row, columns["candidates"]),
        )

    def fill_missing_fields(self, content: ItemContent, stored: ItemContent) -> ItemContent:
        """Take from the stored item what the file has no column for."""
        names = [name for name in ("target", "knowledge") if self.columns[name] is None]
        names += ["follow_ups"]
        if self.columns["context"] is None and self.columns["messages"] is None:
            names += ["context", "roles"]
        elif not content.roles and content.context == stored.context:
            names += ["roles"]
        if self.columns["system_prompt"] is None and not content.system_prompt:
            names += ["system_prompt"]
        return content._replace(**{name: getattr(stored, name) for name in names})

    def compute_row_key(self, row: int) -> str:
        return ItemContent(tuple(map(str.strip, self.table.rows[row]))).compute_key()


def is_same_prompt(content: ItemContent, stored: ItemContent) -> bool:
    """Return whether the turns are equal, and `content` has the stored system prompt or none."""
    return content.context == stored.context and content.system_prompt in ("", stored.system_prompt)
