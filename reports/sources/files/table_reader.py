"""Reads judgements collected elsewhere, from a table in any `Layout`."""

from functools import reduce

import numpy as np

from analysis.arrays import EncodedColumn, IntArray, combine_codes, get_group_values
from core.exceptions import UserError
from core.names import format_names
from dialogues.tables.base import normalize_column_name
from reports.judgements import Judgements
from reports.options import AgreementOptions
from reports.scales import merge_spellings
from reports.sources.files import mturk
from reports.sources.files.defaults import apply_defaults
from reports.sources.files.layout import Layout
from reports.sources.files.patterns import is_pattern
from reports.sources.files.preferences import add_pairing
from reports.sources.files.questions import read_questions, require_valid_text
from reports.sources.files.rows import Rows, is_worker_id_column, pseudonymize_column

MAX_TEXT_COUNT = 5
MAX_COMPARED_ROWS = 10


def remove_judge_columns(options: AgreementOptions) -> AgreementOptions:
    """A judge enters no human figure, even if its column is also named or detected as a rater's."""
    keys, changes = set(map(normalize_column_name, options.judge)), {}
    for field in ("label", "raters"):
        names = getattr(options, field)
        changes[field] = [name for name in names if normalize_column_name(name) not in keys]
        if names and not changes[field]:
            raise UserError(f"--judge names every column of --{field}, which leaves no person.")
    return options.with_changes(**changes)


class TableReader:
    def __init__(self, rows: Rows, options: AgreementOptions) -> None:
        self.rows, self.options = rows, remove_judge_columns(apply_defaults(rows, options))
        is_comparison = bool(options.system_a)
        if is_comparison != bool(options.system_b) or (options.choices and not is_comparison):
            raise UserError("A comparison needs both --system-a and --system-b.")
        if is_comparison and (options.level not in (None, "nominal") or options.order):
            raise UserError("A comparison is nominal, so it takes no --level or --order.")
        self.layout = layout = Layout(rows, self.options)
        self.used_keys = {
            normalize_column_name(column)
            for name in (*self.options.list_columns(), *options.judge)
            for column in layout.expand_column(name)
        }
        self.notes = [*(rows.detection.notes if rows.detection else []), *layout.notes]
        if rows.is_mturk and not options.label:
            self.notes += mturk.list_pattern_hints(rows, self.options.label)
        self.questions = read_questions(layout, self.notes)
        self.has_label = np.any([question.labels.codes > 0 for question in self.questions], axis=0)

    def read_judgements(self, title: str) -> Judgements:
        options, item = self.options, self.read_items()
        judgements = Judgements(
            title=title,
            unit=item.codes,
            item=item,
            cluster=item.codes,
            annotator=self.read_annotators(),
            is_automatic=np.zeros(len(item.codes), bool),
            questions=self.questions,
            get_texts=self.get_texts,
            describe_row=self.layout.describe_row,
            has_named_annotators=bool(options.annotator or options.raters or options.items),
            notes=self.notes,
            inference=options.inference or "population",
        )
        if options.cluster:
            cluster = judgements.cluster = self.read_column(options.cluster).codes
            item_cluster = get_group_values(item.codes, cluster)[item.codes]
            is_split = (item_cluster != cluster) & self.has_label
            if is_split.any():
                location = judgements.describe_row(int(is_split.argmax()))
                raise UserError(f"{location}: this item is in more than one {options.cluster!r}.")
        if options.system_a:
            names = [options.system_a, options.system_b]
            columns = [self.read_column(name, is_id=False) for name in names]
            add_pairing(judgements, columns, options.choices, self.has_label)
        elif options.system:
            judgements.system, notes = merge_spellings(self.read_column(options.system, False))
            judgements.notes += notes
            judgements.unit = combine_codes(judgements.unit, judgements.system.codes)
        if unused := self.list_unused_columns():
            judgements.notes.append(f"Columns left out: {format_names(unused)}.")
        return judgements

    def list_unused_columns(self) -> list[str]:
        """In a detected layout, list only the answer columns, each with any reason."""
        detection = self.rows.detection
        names = [*detection.levels, *detection.omitted] if detection else self.rows.header
        reasons = detection.omitted if detection else {}
        used_keys = {
            ".".join(key.split(".")[: length + 1])
            for key in (*self.used_keys, normalize_column_name(self.options.by))
            for length in range(key.count(".") + 1)
        }
        return [
            name[:60] + (f" ({reasons[name]})" if name in reasons else "")
            for name in names
            if name and normalize_column_name(name) not in used_keys
        ]

    def read_column(self, name: str, is_id: bool = True) -> EncodedColumn:
        column = self.layout.encode_column(name, self.has_label, is_id)
        if is_worker_id_column(name) and not self.options.show_ids:
            return pseudonymize_column(column, name)
        return column

    def encode_rows(self) -> EncodedColumn:
        locations = list(map(self.rows.describe_row, range(len(self.rows))))
        return EncodedColumn(self.layout.file_rows, locations)

    def has_item_slots(self) -> bool:
        """Return whether only the slot distinguishes the items in one row."""
        options = self.options
        keys = [*options.item, options.annotator or "", options.system, options.system_a]
        is_numbered = any(map(is_pattern, options.label)) and not any(map(is_pattern, keys))
        return bool(options.items or (is_numbered and options.annotator))

    def read_items(self) -> EncodedColumn:
        """Several item columns make a compound key. With none, each row is an item."""
        columns = [self.read_column(name) for name in self.options.item]
        if not (columns or self.options.items):
            columns.append(self.encode_rows())
        if self.has_item_slots():
            columns.append(self.layout.encode_slots())
        if len(columns) == 1:
            return columns[0]
        codes = reduce(combine_codes, (column.codes for column in columns))
        cells = [
            [column.names[code] for code in get_group_values(codes, column.codes).tolist()]
            for column in columns
        ]
        return EncodedColumn(codes, [" / ".join(key) for key in zip(*cells, strict=True)])

    def read_annotators(self) -> EncodedColumn:
        name = self.options.annotator or ""
        if self.options.raters:
            column = self.layout.encode_slots()
        elif name:
            column, notes = merge_spellings(self.layout.encode_column(name, self.has_label))
            require_valid_text(column, self.layout)
            if notes:  # they would quote worker ids
                self.notes.append(
                    "Annotators' names that differ only in case or spacing were merged."
                )
        elif self.options.items:  # each row is one respondent
            column = self.encode_rows()
        else:
            return EncodedColumn(np.arange(len(self.has_label)), [])
        return column if self.options.show_ids else pseudonymize_column(column, name)

    def get_texts(self, unit_rows: IntArray) -> dict[str, str]:
        """Return the cells of several words that a unit's rows share, by column name."""
        if any(map(is_pattern, self.options.label)):  # a row's texts may be those of other items
            return {}
        file_rows, texts = self.layout.file_rows[unit_rows[:MAX_COMPARED_ROWS]].tolist(), {}
        for name in filter(None, self.rows.header):
            key = normalize_column_name(name)
            is_content = key.startswith("input.") or not self.rows.is_mturk
            if is_content and key not in self.used_keys and not is_worker_id_column(name):
                text, *other_texts = {self.rows.get_cell(row, name) for row in file_rows}
                if " " in text and not other_texts:
                    texts[name] = text
        return dict(list(texts.items())[:MAX_TEXT_COUNT])
