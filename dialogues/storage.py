"""Adding records to a dataset atomically, without duplicating what it already has."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any

from django.db import IntegrityError, transaction
from django.utils import timezone

from analysis.phrases import CountPhrase, format_count
from core.actors import Actor
from core.db import sql
from core.db.batching import iterate_batches
from core.exceptions import ConflictError, UserError
from core.models import Role
from core.names import check_name, check_system_name, format_names
from core.permissions import get_role, grant_ownership
from dialogues.corrections import Correction, apply_correction, check_correction
from dialogues.datasets import get_items_without_responses
from dialogues.deletion import purge_abandoned_batches, purge_batch
from dialogues.files import InputFile
from dialogues.items import VALUE_FIELDS, complete_candidates, find_item_updates
from dialogues.messages import dump_response
from dialogues.models import Dataset, ImportBatch, Item, Response, System
from dialogues.records import ItemContent, ItemRecord, parse_text_list
from dialogues.responses import ResponseDifference, compare_responses, group_responses

ITEM_FIELDS = ("key", *VALUE_FIELDS)
RESPONSE_FIELDS = ("system", "item", "ordinal", "text", "messages")
RETRY_SECONDS = 0.2


class Remark(CountPhrase):
    """What an import counts for its summary."""

    DUPLICATE = (
        "response was already there and was not added again",
        "responses were already there and were not added again",
    )
    EMPTY = "response is empty", "responses are empty"
    APPENDED = (
        "response joins earlier ones of the same system and item",
        "responses join earlier ones of the same system and item",
    )
    UNSPLIT_LIST = (
        "response is a list, kept as one text (see --split-lists)",
        "responses are lists, each kept as one text (see --split-lists)",
    )
    GOLD_ADDED = (
        "item lacked its knowledge among its candidates, so it was added",
        "items lacked their knowledge among their candidates, so it was added",
    )


@dataclass(frozen=True)
class WriteMode:
    """What an import does where it differs from the dataset. By default it raises."""

    replace: bool = False  # delete the other responses of each imported system
    add: bool = False  # keep them, even for the same item
    update: bool = False  # overwrite the items that have the same id

    def __post_init__(self) -> None:
        if self.replace and self.add:
            raise UserError("Choose either --replace or --add, not both.")


DEFAULT_MODE = WriteMode()


class ExistingSystemError(ConflictError):
    """The systems in `system_names` already have different responses to the imported items."""

    def __init__(self, system_names: list[str]) -> None:
        super().__init__(
            f"The dataset already has different responses from {format_names(system_names)} to "
            "these items. Choose --replace to delete the earlier responses, --add to keep both, or "
            "another system name. Nothing was stored."
        )
        self.system_names = system_names


@dataclass
class ImportSummary:
    dataset_name: str
    item_count: int = 0
    response_counts: Counter[str] = field(default_factory=Counter)  # by system name
    remark_counts: Counter[Remark] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)  # further lines of the summary

    def format_lines(self, include_systems: bool = True) -> list[str]:
        responses = format_count(self.response_counts.total(), "response")
        totals = f"{format_count(self.item_count, 'item')} and {responses}"
        lines, counts = [f"Imported {totals} into {self.dataset_name}."], self.remark_counts
        if include_systems:
            lines += [f"  {name}: {count:,}" for name, count in self.response_counts.items()]
        lines += [remark.format_sentence(counts[remark]) for remark in Remark if counts[remark]]
        return lines + self.notes


def store_records(
    dataset_name: str,
    records: Iterable[ItemRecord],
    actor: Actor,
    derivation: dict[str, Any] | None = None,
    must_create: bool = False,
    mode: WriteMode = DEFAULT_MODE,
) -> ImportSummary:
    """Store all of `records` or none. Adding to an existing dataset requires the editor role.

    `derivation` is the provenance of responses that come from another dataset, not from a file.
    They are always added to the system's earlier ones, which have the same derivation.
    """
    check_name("dataset", dataset_name)
    records = list(records)  # an invalid row stops the import before anything is written
    with open_batch(dataset_name) as batch:
        is_new = not authorize_dataset_write(actor, dataset_name, must_create)
        dataset = batch.dataset
        new_items = find_new_items(dataset, records, mode.update)
        texts, files_by_system = group_responses(records)
        systems = {name: get_or_create_system(batch, name, derivation) for name in files_by_system}
        difference = compare_responses(systems.values(), texts)
        if difference.conflicting_names and not (mode.replace or mode.add or derivation):
            raise ExistingSystemError(sorted(difference.conflicting_names))
        correction = build_correction(dataset, actor, records, difference, mode)
        check_correction(correction)

        summary = ImportSummary(dataset_name, item_count=len(new_items))
        item_rows = [build_item_row(record, summary) for record in new_items]
        write_rows(batch, Item, ITEM_FIELDS, item_rows, dataset_id=dataset.pk)
        response_rows = list(build_response_rows(dataset, systems, difference, mode, summary))
        write_rows(batch, Response, RESPONSE_FIELDS, response_rows)
        with apply_correction(correction, partial(update_batch, batch)):
            update_batch(batch, is_published=True)
            if is_new:
                grant_ownership(actor, dataset)
            for system in () if derivation else systems.values():
                record_source_files(system, files_by_system[system.name].values(), mode.replace)
    summary.notes += describe_correction(correction)
    if not (mode.replace or mode.add or derivation):
        summary.notes += describe_kept_responses(difference)
    return summary


def build_correction(
    dataset: Dataset,
    actor: Actor,
    records: list[ItemRecord],
    difference: ResponseDifference,
    mode: WriteMode,
) -> Correction:
    """Return the stored rows that `mode` overwrites."""
    correction = Correction(dataset, actor)
    if mode.update:
        correction.item_updates = find_item_updates(dataset.pk, records)
    if mode.replace:
        correction.deleted_response_ids = [*chain(*difference.unmatched_ids.values())]
        correction.replaced_system_names = {*difference.unmatched_ids, *difference.extended_names}
    return correction


def describe_correction(correction: Correction) -> list[str]:
    lines = []
    if item_count := len(correction.item_updates):
        lines.append(f"Corrected {format_count(item_count, 'item')}.")
    if response_count := len(correction.deleted_response_ids):
        lines.append(f"Deleted {format_count(response_count, 'earlier response')}.")
        if item_count := get_items_without_responses(correction.dataset).count():
            lines.append(
                f"Items with no responses: {item_count:,}. The dataset's Correct tab deletes them."
            )
    return lines + correction.notes


def describe_kept_responses(difference: ResponseDifference) -> list[str]:
    """Point out earlier responses to other items, which may come from a wrong file."""
    return [
        f"{name} keeps {format_count(len(response_ids), 'earlier response')} that this import "
        "lacks. To delete those, import again with --replace."
        for name, response_ids in difference.unmatched_ids.items()
        if name in difference.extended_names
    ]


def authorize_dataset_write(actor: Actor, name: str, must_create: bool = False) -> Dataset | None:
    """Return the existing dataset `name`, if any. Raise unless `actor` may add to it."""
    dataset = Dataset.objects.filter_visible().filter(name=name).first()
    if dataset and must_create:
        raise ConflictError(
            f"There is already a dataset {name!r}. Choose another name, or choose to add to it."
        )
    if dataset and get_role(actor, dataset) < Role.EDITOR:
        raise ConflictError(f"The name {name!r} belongs to a dataset that you cannot edit.")
    return dataset


@contextmanager
def open_batch(dataset_name: str) -> Iterator[ImportBatch]:
    """Yield an unpublished batch once no other import is running. Roll it back on failure."""
    while True:
        dataset, _ = Dataset.objects.get_or_create(name=dataset_name)
        purge_abandoned_batches(dataset.batches.all())
        try:
            with transaction.atomic():
                # The row lock orders this import and a deletion or rename of the dataset.
                if Dataset.objects.select_for_update().filter(pk=dataset.pk, name=dataset_name):
                    batch = ImportBatch.objects.create(dataset=dataset)
                    break
        except IntegrityError:
            time.sleep(RETRY_SECONDS)
    try:
        yield batch
    except BaseException:
        purge_batch(ImportBatch.objects.filter(pk=batch.pk))
        Dataset.objects.filter(pk=dataset.pk, batches=None).delete()
        raise


def update_batch(batch: ImportBatch, is_published: bool = False) -> None:
    """Record a heartbeat, and optionally publish. Raise if `batch` was purged as abandoned."""
    live_batch = ImportBatch.objects.filter(pk=batch.pk, is_deleting=False)
    if not live_batch.update(updated_at=timezone.now(), is_published=is_published):
        raise ConflictError("The import stalled and was discarded. Nothing was stored.")


def write_rows(
    batch: ImportBatch, model: Any, fields: Sequence[str], rows: list[Any], **constants: Any
) -> None:
    """Insert `rows` in short transactions. `constants` are field values that all rows share."""
    for chunk in iterate_batches(rows):
        with transaction.atomic():
            update_batch(batch)
            sql.insert_rows(model, fields, chunk, batch_id=batch.pk, **constants)


def find_new_items(dataset: Dataset, records: list[ItemRecord], update: bool) -> list[ItemRecord]:
    """Return the first record of each new key. Records that share a key must agree on content,
    and with the stored item unless `update`."""
    rows = dataset.items.values_list("key", *ItemContent._fields)
    stored_contents = {key: ItemContent.from_row(values) for key, *values in rows}
    first_records: dict[str, ItemRecord] = {}
    for record in records:
        key, content = record.key, record.content
        if content is None:
            if key not in stored_contents and key not in first_records:
                raise record.make_error(f"the dataset has no item {key!r} with this id or text.")
            continue
        if (
            not update
            and key in stored_contents
            and not content.is_equivalent(stored_contents[key])
        ):
            raise record.make_error(
                f"the id {key!r} has different text in the dataset. To correct the stored item, "
                "use --update."
            )
        first = first_records.setdefault(key, record)
        if first.content and not content.is_equivalent(first.content):
            location = f"row {first.row_number} of {first.file.name}"
            raise record.make_error(f"the id {key!r} has different text in {location}.")
    return [record for key, record in first_records.items() if key not in stored_contents]


def get_or_create_system(
    batch: ImportBatch, name: str, derivation: dict[str, Any] | None
) -> System:
    check_system_name(name)
    source = System.Source.DATASET if derivation else System.Source.FILE
    defaults = {"batch": batch, "source": source, "provenance": derivation or {}}
    system, _ = batch.dataset.systems.get_or_create(name=name, defaults=defaults)
    if system.source != source:
        raise UserError(f"The system {name!r} comes from a {system.source}. Choose another name.")
    if derivation and system.provenance != derivation:
        raise UserError(f"The system {name!r} was made with other settings. Choose another name.")
    return system


def build_item_row(record: ItemRecord, summary: ImportSummary) -> tuple[Any, ...]:
    """Return the values of `ITEM_FIELDS`. Gold knowledge is added to candidates that lack it."""
    assert record.content
    candidates = complete_candidates(record.candidates, record.content.knowledge)
    if candidates and candidates[-1] not in record.candidates:
        summary.remark_counts[Remark.GOLD_ADDED] += 1
    details = record.conversation, record.metadata, candidates, record.path
    return record.key, *record.content, *details


def build_response_rows(
    dataset: Dataset,
    systems: dict[str, System],
    difference: ResponseDifference,
    mode: WriteMode,
    summary: ImportSummary,
) -> Iterator[tuple[Any, ...]]:
    """Yield the values of `RESPONSE_FIELDS` for each text that is not stored yet."""
    item_ids = dict(dataset.items.values_list("key", "pk"))
    summary.remark_counts[Remark.DUPLICATE] += difference.duplicate_count
    for (system_name, key), new_texts in difference.new_texts.items():
        first_ordinal = difference.next_ordinals.get((system_name, key), 0)
        for ordinal, content in enumerate(new_texts, first_ordinal):
            text, messages = dump_response(content)
            summary.response_counts[system_name] += 1
            summary.remark_counts[Remark.EMPTY] += not text
            summary.remark_counts[Remark.APPENDED] += first_ordinal > 0 and not mode.replace
            summary.remark_counts[Remark.UNSPLIT_LIST] += bool(parse_text_list(text))
            yield systems[system_name].pk, item_ids[key], ordinal, text, messages


def record_source_files(system: System, files: Iterable[InputFile], replace: bool) -> None:
    sources = [] if replace else system.provenance.get("files", [])
    sources += [source for file in files if (source := file.get_provenance()) not in sources]
    system.provenance["files"] = sources
    system.save(update_fields=["provenance"])
