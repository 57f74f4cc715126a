"""The report on judgements in files, which needs no study and no database."""

from collections.abc import Sequence
from pathlib import PurePath

import numpy as np

from analysis.arrays import EncodedColumn, IntArray, encode_column
from core.exceptions import UserError
from core.names import format_names
from dialogues.files import InputFile
from dialogues.tables.base import PATH_SAMPLE_ROWS
from reports.builder import build_report
from reports.findings import list_stage_notes
from reports.judgements import Breakdown
from reports.options import AgreementOptions
from reports.schema import Report
from reports.sources.columns import METADATA_PREFIX
from reports.sources.files import defaults, export_reader, tools
from reports.sources.files.judges import read_judges
from reports.sources.files.labels import parse_label
from reports.sources.files.loading import read_rows
from reports.sources.files.patterns import suggest_patterns
from reports.sources.files.rows import Rows, pseudonymize_column
from reports.sources.files.table_reader import TableReader

MAX_PATH_CHOICES = 30  # for each column


def resolve_columns(rows: Rows, options: AgreementOptions) -> AgreementOptions:
    """Return `options` with the default columns filled in."""
    if export_reader.is_export(rows, options):
        return options.with_changes(item=["item"], label=["label"], annotator="annotator")
    return defaults.apply_defaults(rows, options)


def list_column_choices(rows: Rows) -> list[str]:
    """Return the headings, then the paths into nested objects, then `{n}` patterns."""
    table, names = rows.tables[0], list(filter(None, rows.header))
    if rows.detection and not rows.is_mturk:
        return names
    paths = []
    for index in range(len(table.header)):
        cells = (row[index] for row in table.rows[:PATH_SAMPLE_ROWS] if index < len(row))
        if any(parse_label(cell) is None for cell in cells):
            paths += table.list_paths(index)[:MAX_PATH_CHOICES]
    return list(dict.fromkeys([*names, *paths, *suggest_patterns([*names, *paths])]))


def read_breakdown(rows: Rows, options: AgreementOptions, file_rows: IntArray) -> Breakdown:
    """`file_rows` has the index into `rows` of each judgement."""
    prefixed_name = METADATA_PREFIX + options.by
    name = prefixed_name if rows.has_columns(prefixed_name) else options.by
    column = encode_column(rows.get_column(name))
    names = column.names if options.show_ids else pseudonymize_column(column, options.by).names
    names = [original and name for original, name in zip(column.names, names, strict=True)]
    return Breakdown(options.by, EncodedColumn(column.codes[file_rows], names))


def build_file_report(files: Sequence[InputFile], options: AgreementOptions) -> Report:
    rows = read_rows(files, options)
    tools.check_statuses(rows.detection, options.allow_drafts)
    title = format_names(PurePath(file.name).name for file in files)
    if export_reader.is_export(rows, options):
        export_reader.check_simulated_not_pooled(rows)
        judgements = export_reader.read_judgements(rows, options, title)
        file_rows = np.arange(len(rows))
    elif options.system_a and export_reader.is_sequential(rows):
        raise UserError(
            "This is a sequential study's export, on which a fixed-sample test is not valid. "
            "Name no columns, and its own tests are used."
        )
    else:
        reader = TableReader(rows, options)
        judgements, file_rows = reader.read_judgements(title), reader.layout.file_rows
    judgements.is_standardized, judgements.repeats = options.standardize, options.repeats
    if options.judge:
        judgements.judges = read_judges(rows, options, judgements, file_rows)
    if options.by:
        judgements.breakdown = read_breakdown(rows, options, file_rows)
    report = build_report(judgements)
    report.notes += list_stage_notes(report)
    return report
