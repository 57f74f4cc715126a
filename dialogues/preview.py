"""What an import would store, for the upload page to show before anything is written."""

from collections import Counter
from dataclasses import dataclass
from itertools import islice

from dialogues.imports import ImportOptions, ParsedImport
from dialogues.messages import dump_response
from dialogues.models import Item, Response, System
from dialogues.records import ItemContent
from dialogues.storage import Remark

PREVIEW_ITEM_COUNT = 3
MAX_PREVIEW_RESPONSES = 12  # for each item


@dataclass
class Preview:
    items: list[Item]  # unsaved, each with `usable_responses`
    item_count: int
    new_item_count: int
    response_counts: Counter[str]  # by the system's name in the files
    system_names: dict[str, str]  # the name to store for a name in the files
    notes: list[str]
    has_existing_system: bool  # the dataset already has a system of one of these names

    @property
    def response_count(self) -> int:
        return self.response_counts.total()

    @property
    def system_counts(self) -> list[tuple[str, int]]:
        counts = self.response_counts.items()
        return [(self.system_names.get(name, name), count) for name, count in counts]


def build_preview(parsed: ParsedImport, options: ImportOptions) -> Preview:
    records, importer_options, _ = parsed
    stored = importer_options.item_contents
    contents = {record.key: record.content for record in records if record.content}
    # Items that have responses say more about the import than those that have none.
    ordered_records = sorted(records, key=lambda record: not record.responses)
    keys = dict.fromkeys(record.key for record in ordered_records)
    responses: dict[str, list[Response]] = {key: [] for key in islice(keys, PREVIEW_ITEM_COUNT)}
    response_counts, empty_count = Counter[str](), 0
    for record in records:
        for name, content in record.responses:
            response_counts[name] += 1
            empty_count += not content
            if record.key in responses and len(responses[record.key]) < MAX_PREVIEW_RESPONSES:
                system = System(name=options.system_names.get(name, name))
                text, messages = dump_response(content)
                responses[record.key].append(Response(system=system, text=text, messages=messages))
    items = [build_item(key, contents.get(key) or stored[key], responses[key]) for key in responses]
    notes = [Remark.EMPTY.format_sentence(empty_count)] if empty_count else []
    new_item_count = len(keys.keys() - stored.keys())
    # A name may have been typed for a column that is no longer a system.
    names = {old: new for old, new in options.system_names.items() if old in response_counts}
    notes[:0] = importer_options.log.notes
    systems = System.objects.filter_visible().filter(dataset__name=options.name)
    stored_names = set(systems.values_list("name", flat=True)) if stored else set()
    is_known = any(names.get(name, name) in stored_names for name in response_counts)
    return Preview(items, len(keys), new_item_count, response_counts, names, notes, is_known)


def build_item(key: str, content: ItemContent, responses: list[Response]) -> Item:
    item = Item(key=key, **content._asdict())
    responses.sort(key=lambda response: response.system.name)
    item.usable_responses = responses  # type: ignore[attr-defined]
    return item
