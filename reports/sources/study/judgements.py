"""Loads a study's answers as `Judgements`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from django.db.models import QuerySet

from analysis.arrays import IntArray, encode_column
from annotation.assignment.content import load_task_content
from annotation.chat.statistics import summarize_bots
from annotation.kinds import get_kind
from annotation.kinds.base import StudyKind
from annotation.lifecycle import Stage
from annotation.models import Answer, TaskResponse
from annotation.questions.base import Question
from dialogues.messages import format_context
from reports.judgements import Judgements, StoppingColumns, WrittenText
from reports.sources.columns import AUTOMATIC, get_cluster_key
from reports.sources.parts import Parts, QuestionSpec, build_column
from reports.sources.study import records
from reports.sources.study.parts import (
    PartSplitter,
    format_cell,
    get_key_field,
    get_scale_cells,
    is_single_cell,
)
from reports.sources.study.state import StudyState

FIELDS = ["task", "item", "conversation", "comparison", "sequence_index", *records.ANSWER_LOOKUPS]
Columns = dict[str, Sequence[Any]]


def has_pairing(kind: StudyKind) -> bool:
    """Return whether the reports of studies of `kind` compare pairs of systems."""
    return not kind.scopes.isdisjoint({"pair", "list"})


def load_columns(state: StudyState, answers: QuerySet[Answer]) -> Columns:
    names = [*FIELDS, *records.get_system_fields(state.study), get_key_field(state.study)]
    fields = list(dict.fromkeys(names))
    rows = list(records.iterate_records(state, fields, answers))
    return dict(zip(fields, [*zip(*rows, strict=True)] or [()] * len(fields), strict=True))


def build_judgements(state: StudyState, columns: Columns, stage: Stage) -> Judgements:
    study, kind, values = state.study, get_kind(state.study.kind), columns["values"]
    system_columns = [columns[field] for field in records.get_system_fields(study)]

    def get_texts(rows: IntArray) -> dict[str, str]:
        task_id = columns["task"][rows[0]]
        content = load_task_content(task_id)
        texts = {
            "Context": format_context(content.context, content.roles),
            "Target": content.target,
        }
        responses = TaskResponse.objects.filter(task=task_id).order_by("position")
        return {title: text for title, text in texts.items() if text} | {
            f"Response of {system}": text
            for system, text in responses.values_list("response__system__name", "response__text")
        }

    cluster_keys = map(get_cluster_key, columns["item"], columns["conversation"], strict=True)
    judgements = Judgements(
        title=study.name,
        unit=np.array(columns["task"], np.int64),
        item=encode_column(columns["item"]),
        cluster=encode_column(list(cluster_keys)).codes,
        annotator=encode_column(columns["annotator"]),
        is_automatic=np.array([status == AUTOMATIC for status in columns["status"]], bool),
        questions=[],
        get_texts=get_texts,
        stage=stage,
        inference=study.get_inference(),
        has_shared_texts=not kind.has_bots,
    )
    judgements.bots = summarize_bots(study) if kind.has_bots else []
    # Permutation 0 is the stored order. An automatic tie has None.
    is_stored_order = np.array([not index for index in columns["permutation_index"]], bool)
    judgements.set_systems(system_columns, is_stored_order)
    if state.rule:
        keys = [columns[name] for name in records.SEQUENTIAL_FIELDS]
        rows = map(state.get_stopping_cells, *keys, strict=True)
        early_order, is_capped, cap = np.array(list(rows), np.int64).reshape(-1, 3).T
        judgements.stopping = StoppingColumns(
            state.rule, early_order, is_capped > 0, cap, study.systems
        )
    questions = kind.build_questions(study.config)
    splitter = PartSplitter(study, any(question.scope == "response" for question in questions))
    for question in questions:
        spec = QuestionSpec(question.key, type(question), question.level, get_scale_cells(question))
        parts = collect_parts(question, columns, splitter)
        judgements.questions.append(build_column(judgements, spec, parts))
    if not questions:
        judgements.written_texts = [
            WrittenText(kind.get_written_text(answer) or "", kind.get_written_topics(answer))
            for answer in values
        ]
    return judgements


def collect_parts(question: Question, columns: Columns, splitter: PartSplitter) -> Parts:
    """Return the cells that an export has for `question`."""
    key, values = question.key, columns["values"]
    rows = [row for row, answer in enumerate(values) if key in answer]
    if is_single_cell(question):
        return Parts(
            np.array(rows, np.int64), encode_column([str(values[row][key]) for row in rows])
        )
    keys, permutation_indexes = columns[splitter.key_field], columns["permutation_index"]
    entries = [
        (
            row,
            format_cell(question, part.label),
            part.turn or 0,
            part.system or "",
            part.shown_position or 0,
        )
        for row in rows
        for part in splitter.split_value(
            question, values[row][key], keys[row], permutation_indexes[row]
        )
    ]
    part_rows, labels, turns, systems, shown_positions = [*zip(*entries, strict=True)] or [()] * 5
    has_systems = question.config.per_response or question.measurement == "rank"
    return Parts(
        np.array(part_rows, np.int64),
        encode_column(labels),
        np.array(turns, np.int64) if question.config.per_turn else None,
        encode_column(systems) if has_systems else None,
        np.array(shown_positions, np.int64),
    )
