"""Reads the columns that `--judge` names, as votes that are apart from the annotators'."""

from dataclasses import replace

import numpy as np

from analysis.arrays import EncodedColumn, FloatArray, IntArray, combine_codes, encode_column
from analysis.comparison import OUTCOMES
from core.exceptions import UserError
from core.names import format_names
from core.validation import UNSTORABLE_CHARACTERS
from dialogues.tables.base import normalize_column_name
from reports.judgements import Judgements, JudgeVotes, LabelColumn
from reports.options import AgreementOptions
from reports.scales import find_number_error, normalize_label
from reports.sources.files import labels
from reports.sources.files.preferences import parse_outcomes
from reports.sources.files.rows import Rows

RATIONALE_SUFFIXES = ("rationale", "reason", "reasoning", "explanation")
PAIRED_TEXT_COLUMNS = [
    *((f"{stem}_a", f"{stem}_b") for stem in ("response", "answer", "output")),
    *((f"response{separator}1", f"response{separator}2") for separator in ("", "_")),
]


def read_judges(
    rows: Rows, options: AgreementOptions, judgements: Judgements, file_rows: IntArray
) -> list[JudgeVotes]:
    """`file_rows` has the index into `rows` of each of `judgements`."""
    questions = [
        question
        for question in judgements.questions
        # A ranking's pairs have no rows of their own.
        if not question.measurement and (judgements.pairing or not get_pairing(question))
    ]
    if len(questions) > 1 and not questions[0].table:
        raise UserError(
            "--judge needs the one question that it answers. Name it with --label: "
            f"{format_names(question.name for question in questions)}."
        )
    if len(np.unique(combine_codes(file_rows, judgements.unit))) > len(np.unique(file_rows)):
        raise UserError("--judge needs one item in each row, and these rows have several.")
    source = replace(
        judgements,
        has_named_annotators=False,
        is_standardized=False,
        repeats=None,
        stopping=None,
        inference="population",
        # The rows of a sequential study are no fixed sample.
        stage="running" if judgements.stopping or judgements.stage == "running" else "final",
    )
    lengths = read_lengths(rows, judgements)
    return [
        read_judge(rows, options, name, replace(source, questions=questions), file_rows, lengths)
        for name in {normalize_column_name(name): name for name in options.judge}.values()
    ]


def get_pairing(question: LabelColumn) -> object:
    return question.table and question.table.pairing


def read_lengths(rows: Rows, judgements: Judgements) -> FloatArray | None:
    """Return the characters of each row's response, or in a comparison a's less b's."""
    for names in PAIRED_TEXT_COLUMNS if judgements.pairing else [("response",)]:
        # An export has `response` too if it rates each side, and a turn's text if it rates each.
        if rows.has_columns(*names) and not rows.has_columns("turn_text"):
            first, *second = (np.array([*map(len, rows.get_column(name))]) for name in names)
            return 1.0 * first - sum(second)
    return None


def read_judge(
    rows: Rows,
    options: AgreementOptions,
    name: str,
    source: Judgements,
    file_rows: IntArray,
    lengths: FloatArray | None,
) -> JudgeVotes:
    codes, cells = encode_column(["", *rows.get_column(name)])  # code 0 means no label
    if any(map(UNSTORABLE_CHARACTERS.search, cells)):
        raise UserError(f"A value in {name!r} has a null character or a lone surrogate.")
    has_item = np.array(list(map(bool, source.item.names)), bool)[source.item.codes]
    codes = codes[1:][file_rows] * has_item
    columns, missing_counts = [], {}
    for question in source.questions:
        table = question.table or source
        table = replace(table, stopping=None, stage=source.stage, inference=source.inference)
        column = LabelColumn(name, EncodedColumn(codes[table.get_source_rows()], cells))
        column = parse_votes(column, question, table, options)
        has_vote, has_answer = (
            np.array(list(map(bool, row.labels.names)), bool)[row.labels.codes]
            for row in (column, question)
        )
        unvoted_units = np.setdiff1d(
            table.unit[has_answer & ~table.is_automatic], table.unit[has_vote]
        )
        if count := len(unvoted_units):
            column.notes.append(f"Tasks without its vote, which are left out: {count:,}.")
        missing_counts[question.name] = count
        columns.append(replace(question, labels=column.labels, notes=column.notes, table=table))
    if len(missing_counts) == 1 and not any(columns[0].labels.names):
        raise UserError(f"The column {name!r} has no votes.")
    names = (f"{name}_{suffix}" for suffix in RATIONALE_SUFFIXES)
    rationale_name = next(filter(rows.has_columns, names), None)
    rationales = rows.get_column(rationale_name) if rationale_name else [""] * len(rows)
    # In an export of a comparison, a question about one side has no column of lengths.
    is_mixed = source.pairing and not all(row.table and row.table.pairing for row in columns)
    return JudgeVotes(
        name,
        replace(source, questions=columns),
        missing_counts,
        None if lengths is None or is_mixed else lengths[file_rows],
        lambda row: rationales[file_rows[row]],
    )


def parse_votes(
    column: LabelColumn, question: LabelColumn, table: Judgements, options: AgreementOptions
) -> LabelColumn:
    """Read `column` on the scale of `question`. A cell that is not on it is missing."""
    codes, cells = column.labels
    used_codes, codes = np.unique(np.append(0, codes), return_inverse=True)
    column.labels = EncodedColumn(codes[1:], [cells[code] for code in used_codes.tolist()])
    labels.flatten_labels(column, table.describe_row)
    spellings = {normalize_label(name): name for name in question.order or question.labels.names}
    labels.remove_labels(column, [*options.missing, *labels.MISSING_MARKERS - spellings.keys()])
    if (pairing := table.pairing) and question.order == OUTCOMES:
        systems = pairing.pairs[pairing.pair].T
        sides = np.where(pairing.is_reversed, systems[::-1], systems)
        parsed = parse_outcomes(
            column, [EncodedColumn(side, pairing.systems) for side in sides], options.choices
        )
        return replace(parsed, notes=[*column.notes, *parsed.notes])
    names = [
        spellings.get(key := normalize_label(name)) or spellings.get(key.removesuffix("."), name)
        for name in column.labels.names
    ]
    labels.replace_labels(column, names)
    unknown = [name for name in column.labels.names if name and name not in spellings.values()]
    if question.order:
        labels.remove_labels(column, unknown)
    elif question.level != "nominal" or labels.is_numeric(question.labels.names):
        labels.remove_labels(column, [n for n in unknown if find_number_error(n, question.level)])
    elif unknown:
        listed = format_names(repr(name[:40]) for name in unknown)
        column.notes.append(
            f"Labels that no person gave disagree, unless --missing names them: {listed}."
        )
    return column
