"""Reads Segue's own answer table, whose columns describe the study's design."""

from functools import partial
from itertools import chain
from typing import Annotated

import numpy as np
from pydantic import Field

from analysis.allocation import Inference, StoppingRule
from analysis.arrays import IntArray, combine_codes, encode_column
from annotation.lifecycle import Stage
from annotation.models import Answer
from core.exceptions import UserError
from core.names import format_names
from dialogues.messages import ERASED_TEXT
from dialogues.records import parse_turns
from dialogues.tables.base import normalize_column_name
from reports.judgements import Judgements, StoppingColumns
from reports.options import AgreementOptions
from reports.scales import fold_label
from reports.simulation import has_simulated_name
from reports.sources import columns
from reports.sources.files.export_overlap import find_repeated_ties
from reports.sources.files.export_questions import read_questions
from reports.sources.files.rows import Rows, pseudonymize_column

SYSTEM_COLUMN_SETS = [("system_a", "system_b"), ("system",), ()]  # the first match applies
MAX_TASK_ROW_COUNT = 500  # searched for the texts of one task
STOPPING_COLUMNS = ["early_order", "stopping_rule"]


def is_export(rows: Rows, options: AgreementOptions) -> bool:
    names = {normalize_column_name(name) for name in options.list_columns() if name}
    export_names = set(columns.LEADING_COLUMNS).union(*SYSTEM_COLUMN_SETS)
    return rows.has_columns(*columns.LEADING_COLUMNS) and names <= export_names


def is_sequential(rows: Rows) -> bool:
    return any(
        table.find_column(name) is not None for table in rows.tables for name in STOPPING_COLUMNS
    )


def check_simulated_not_pooled(rows: Rows) -> None:
    """Raise `UserError` if only some of the exports are of a simulated study."""
    names = [
        table.name
        for table in (rows.tables if len(rows.tables) > 1 else [])
        if has_simulated_name(set(table.get_column(table.require_column("annotator"))))
    ]
    if 0 < len(names) < len(rows.tables):
        raise UserError(f"{names[0]} has simulated answers. Report on it separately.")


def read_judgements(rows: Rows, options: AgreementOptions, title: str) -> Judgements:
    get_optional = partial(rows.get_column, is_required=False)
    status_codes, statuses = encode_column(rows.get_column("status"))
    statuses = list(map(fold_label, statuses))
    is_counted = np.isin(statuses, [Answer.Status.COUNTED.value, columns.AUTOMATIC])[status_codes]
    if not is_counted.any():
        raise UserError(f"No row has status 'counted'. The statuses are: {format_names(statuses)}.")
    item, task = rows.encode_required("item", is_counted), rows.encode_required("task", is_counted)
    annotator = rows.encode_required("annotator", is_counted)
    # Units are in numeric task order, as in the study, so that resampling gives the same intervals.
    task_ids = [int(name) if name.isdecimal() and len(name) < 18 else 0 for name in task.names]
    task_ranks = np.argsort(np.argsort(task_ids, kind="stable"))[task.codes]
    conversations = get_optional("conversation")
    cluster_keys = map(columns.get_cluster_key, rows.get_ids("item"), conversations, strict=True)
    unit = combine_codes(encode_column(get_optional("study")).codes, task_ranks)
    judgements = Judgements(
        title=title,
        unit=unit,
        item=item,
        cluster=encode_column(list(cluster_keys)).codes,
        annotator=annotator if options.show_ids else pseudonymize_column(annotator),
        is_automatic=np.equal(statuses, columns.AUTOMATIC)[status_codes],
        questions=[],
        get_texts=partial(get_texts, rows, unit),
        describe_row=rows.describe_row,
        stage=merge_stages({stage.lower() for stage in get_optional("stage")}),
        inference=options.inference or read_inference(rows),
    )
    if count := int((~is_counted).sum()):
        judgements.notes.append(f"Rows whose status says that they do not count: {count:,}.")
    names = next(names for names in SYSTEM_COLUMN_SETS if rows.has_columns(*names))
    if names and not rows.has_columns("shown_position"):  # a ranking names a system in each part
        systems = [rows.get_column(name) for name in names]
        sides = zip(systems[0], get_optional("shown_left"), strict=True)
        judgements.set_systems(systems, np.array([left in (first, "") for first, left in sides]))
        if names == ("system",) and has_own_responses(rows, unit):
            judgements.has_shared_texts = False
            judgements.get_texts = partial(get_item_texts, rows)
    if judgements.pairing:
        judgements.stopping = read_stopping_columns(rows) if is_sequential(rows) else None
    is_counted &= ~find_repeated_ties(rows, judgements, is_counted)
    judgements.questions = list(read_questions(rows, options, judgements, is_counted))
    if all(question.measurement == "text" for question in judgements.questions) and not names:
        raise UserError("This export holds written texts, which have no labels to agree on.")
    return judgements


def has_own_responses(rows: Rows, unit: IntArray) -> bool:
    """Return whether each annotator rated their own chat. Without `chat_id`, that shows only where
    a task's rows differ in `response`."""
    if any(rows.get_column("chat_id", is_required=False)):
        return True
    first_texts: dict[int, str] = {}
    cells = zip(unit.tolist(), rows.get_column("response", is_required=False), strict=True)
    return any(
        first_texts.setdefault(code, text) != text
        for code, text in cells
        if text not in ("", ERASED_TEXT)
    )


def get_item_texts(rows: Rows, unit_rows: IntArray) -> dict[str, str]:
    get_cell = partial(rows.get_cell, int(unit_rows[0]))
    texts = {"Context": "\n".join(parse_turns(get_cell("context"))), "Target": get_cell("target")}
    return {title: text for title, text in texts.items() if text}


def get_texts(rows: Rows, unit: IntArray, unit_rows: IntArray) -> dict[str, str]:
    """Reads every row of the task, because a ranking has a row for each response."""
    texts = get_item_texts(rows, unit_rows)
    for row in np.flatnonzero(unit == unit[unit_rows[0]])[:MAX_TASK_ROW_COUNT].tolist():
        for name in chain.from_iterable(reversed(SYSTEM_COLUMN_SETS)):
            text = rows.get_cell(row, name.replace("system", "response"))
            texts[f"Response of {rows.get_cell(row, name)}"] = text
    return {title: text for title, text in texts.items() if text}


class ExportedRule(StoppingRule, frozen=True):
    """A search for the best system lists its systems, since some may have no row yet."""

    systems: Annotated[tuple[str, ...], Field(exclude=True, max_length=1_000)] = ()


def read_stopping_columns(rows: Rows) -> StoppingColumns:
    rules = set(rows.get_column("stopping_rule"))
    if len(rules) > 1 or len(set(rows.get_column("study", is_required=False))) > 1:
        raise UserError("A sequential study has its own error rate, so report its export alone.")
    try:
        early_order = np.array([float(cell or -1) for cell in rows.get_column("early_order")])
        cap = np.array(rows.get_column("cap"), float)
        rule = ExportedRule.model_validate_json(rules.pop())
    except ValueError:
        message = "The columns early_order, cap and stopping_rule are not as Segue wrote them."
        raise UserError(message) from None
    is_capped = np.array([cell.lower() == "yes" for cell in rows.get_column("capped")])
    return StoppingColumns(
        rule, early_order.astype(np.int64), is_capped, cap.astype(np.int64), rule.systems
    )


def read_inference(rows: Rows) -> Inference:
    """Return "panel" only if every row says so. A format 1 export has no such column."""
    cells = {cell.lower() for cell in set(rows.get_column("inference", is_required=False))}
    return "panel" if cells == {"panel"} else "population"


def merge_stages(stages: set[str]) -> Stage:
    """Return the least final of `stages`."""
    if "running" in stages:
        return "running"
    return "exploratory" if "exploratory" in stages else "final"
