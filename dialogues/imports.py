"""Importing files into a dataset, for the upload page, the API and `segue import`."""

import json
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from pydantic import field_validator

from core.actors import Actor
from core.exceptions import UserError
from core.models import Role
from core.names import format_names
from core.validation import Line
from dialogues import hub
from dialogues.files import InputFile
from dialogues.importers import CORPUS_IMPORTERS, DEFAULT_SYSTEMS, IMPORTERS
from dialogues.importers.base import ImporterOptions
from dialogues.importers.columns import DEFAULT_COLUMN_NAMES
from dialogues.importers.table import NoItemsError
from dialogues.models import Dataset, Item
from dialogues.permissions import find_dataset, get_datasets
from dialogues.records import ItemContent, ItemRecord
from dialogues.storage import ImportSummary, WriteMode, store_records
from dialogues.tables.options import TableOptions


class ImportOptions(TableOptions):
    name: Line  # of the dataset
    format: Literal[*IMPORTERS] = "table"  # type: ignore[valid-type]
    source: Line = ""  # a Hugging Face dataset, which is read after the files
    split: Line = ""  # of `source`
    systems: list[Line] = []
    system: Line = ""
    system_names: dict[Line, Line] = {}  # the name to store for each name in the files
    split_lists: bool = False
    keep_repeats: bool = False
    replace: bool = False
    add: bool = False
    update: bool = False
    # The column for each role. "" means no column, and None means the default names.
    id: Line | None = None
    context: Line | None = None
    messages: Line | None = None
    system_prompt: Line | None = None
    target: Line | None = None
    knowledge: Line | None = None
    candidates: Line | None = None
    conversation: Line | None = None
    response: Line | None = None
    system_column: Line | None = None

    @field_validator("system_names", mode="before")
    @classmethod
    def parse_system_names(cls, value: Any) -> Any:
        """A multipart form holds the object as JSON."""
        try:
            return json.loads(value) if isinstance(value, str) else value
        except ValueError, RecursionError:
            raise ValueError('must be a JSON object such as {"old": "new"}') from None


class ParsedImport(NamedTuple):
    records: list[ItemRecord]
    importer_options: ImporterOptions  # with the stored items and the importer's log
    mode: WriteMode


def import_files(
    files: Sequence[InputFile], options: ImportOptions, actor: Actor, *, must_create: bool = False
) -> ImportSummary:
    """Create the dataset `options.name`, or add to it unless `must_create`."""
    files = [*files, *download_source(options.source, options.split, actor)]
    parsed = parse_files(files, options, actor, must_create=must_create)
    return store_import(parsed, options, actor, must_create=must_create)


def store_import(
    parsed: ParsedImport, options: ImportOptions, actor: Actor, *, must_create: bool
) -> ImportSummary:
    """Store the result of `parse_files`, whose records this modifies."""
    records, importer_options, mode = parsed
    records = rename_systems(records, options.system_names)
    summary = store_records(options.name, records, actor, must_create=must_create, mode=mode)
    summary.notes[:0] = importer_options.log.notes
    if summary.item_count and (names := importer_options.log.column_names):
        datasets = Dataset.objects.filter(name=options.name)
        datasets.update(column_names={**importer_options.stored_column_names, **names})
    return summary


def download_source(source: str, split: str, actor: Actor) -> list[InputFile]:
    """Only an administrator may use the server's token, which can open private datasets."""
    if not source:
        if split:
            raise UserError("`split` needs a Hugging Face dataset in `source`.")
        return []
    url = hub.HUB_PREFIX + source.removeprefix(hub.HUB_PREFIX)
    return hub.download_dataset(url, split, use_token=actor.is_superuser)


def parse_files(
    files: Sequence[InputFile], options: ImportOptions, actor: Actor, *, must_create: bool = False
) -> ParsedImport:
    """Convert `files` to records, without writing anything."""
    check_options(options)
    mode = WriteMode(replace=options.replace, add=options.add, update=options.update)
    if not files:
        raise UserError("Send one or more files in `files`, or a Hugging Face name in `source`.")
    datasets = get_datasets(actor, Role.EDITOR).filter(name=options.name)
    importer_options = build_importer_options(options, None if must_create else datasets.first())
    files = [file.with_encoding(options.encoding) for file in files]
    try:
        records = list(IMPORTERS[options.format].read_records(files, importer_options))
    except NoItemsError:
        find_dataset(options.name, actor)  # its error lists the datasets
        raise
    return ParsedImport(records, importer_options, mode)


def check_options(options: ImportOptions) -> None:
    is_corpus = options.format in CORPUS_IMPORTERS
    if options.systems and (options.system or is_corpus):
        raise UserError("--systems names table columns; it cannot go with --system or --format.")
    if options.system_column and (options.system or is_corpus):
        raise UserError("--system-column cannot go with --system or --format.")
    if options.response and not (options.system or options.system_column or options.systems):
        raise UserError("--response needs a system: give --system NAME or --system-column COL.")
    if options.messages and (options.context or options.response):
        raise UserError("--messages holds the context and the response. Leave out the other two.")
    if is_corpus and (options.separator or options.header_row or options.no_header):
        raise UserError("--separator, --header-row and --no-header cannot go with --format.")


def build_importer_options(options: ImportOptions, dataset: Dataset | None) -> ImporterOptions:
    items = dataset.items.filter_visible().order_by("pk") if dataset else Item.objects.none()
    rows = items.values_list("key", *ItemContent._fields)
    return ImporterOptions(
        system=options.system or DEFAULT_SYSTEMS.get(options.format, ""),
        item_contents={key: ItemContent.from_row(values) for key, *values in rows},
        table_options=options,
        system_columns=options.systems,
        columns=options.model_dump(include=set(DEFAULT_COLUMN_NAMES)),
        stored_column_names=(dataset and dataset.column_names) or {},
        split_lists=options.split_lists,
        keep_repeats=options.keep_repeats,
        update=options.update,
        load_metadata=lambda: items.values_list("key", "metadata"),
    )


def rename_systems(records: list[ItemRecord], new_names: dict[str, str]) -> list[ItemRecord]:
    """Rename the systems of `records` in place. Two systems cannot get one name."""
    if not new_names:
        return records
    names = {name: new_names.get(name, name) for record in records for name, _ in record.responses}
    if unknown := [name for name in new_names if name not in names]:
        raise UserError(f"The files have no system {unknown[0]!r}, only: {format_names(names)}.")
    if len(set(names.values())) < len(names):
        raise UserError("Two systems would have the same name. Give each its own.")
    for record in records:
        record.responses = [(names[name], response) for name, response in record.responses]
    return records
