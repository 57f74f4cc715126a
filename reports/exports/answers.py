"""The answer table: a row for each answer and question."""

import json
from collections.abc import Generator, Iterator
from functools import cache
from typing import Any

from annotation import lifecycle
from annotation.kinds import get_kind
from annotation.models import Answer, Study
from dialogues.messages import get_roles
from reports.exports.tables import BATCH_ROW_COUNT, Batch, Table, get_column_types
from reports.options import ExportOptions
from reports.sources.columns import AUTOMATIC, FREE_TEXT_LEVEL, LEADING_COLUMNS, SCALE_SEPARATOR
from reports.sources.study import records
from reports.sources.study.parts import (
    Part,
    PartSplitter,
    get_key_field,
    get_scale_cells,
    is_single_cell,
    list_part_columns,
)
from reports.sources.study.state import StudyState

TASK_FIELDS = ["item", "task", "conversation"]
ANSWER_FIELDS = ["annotator", "values", "status", "seconds", "permutation_index"]
SEQUENTIAL_COLUMNS = ["early_order", "capped", "cap"]
QUESTION_COLUMNS = ["question", "level", "scale", "type"]
EMPTY_PART_CELLS = Part(None)[1:]
COLUMN_TYPES = {
    **dict.fromkeys(["task", "chat_id", "early_order", "cap", "turn", "shown_position"], int),
    **dict.fromkeys(["context", "roles"], list[str]),
    "seconds": float,
}


def get_text_columns(study: Study) -> list[str]:
    """Return the columns for what annotators saw."""
    optional_columns = {
        "knowledge": study.config.show_knowledge,
        "roles": study.tasks.filter(item__roles__isnull=False).exists(),
        "system_prompt": study.config.show_system_prompt,
    }
    used_columns = (name for name, is_used in optional_columns.items() if is_used)
    return [*records.list_response_fields(study), "context", "target", *used_columns]


def build_table(study: Study, options: ExportOptions) -> Table:
    """Return the table from which `segue agreement` can recompute the report."""
    builder = AnswerTableBuilder(study, options)
    return Table(get_column_types(builder.list_columns(), COLUMN_TYPES), builder.iterate_batches())


class AnswerTableBuilder:
    def __init__(self, study: Study, options: ExportOptions) -> None:
        self.study, self.options = study, options
        self.kind, self.state = get_kind(study.kind), StudyState(study)
        self.questions = self.kind.build_questions(study.config)
        self.text_columns = get_text_columns(study)
        self.worker_ids = get_worker_ids(study) if options.worker_ids else {}
        self.study_cells = get_study_cells(self.state)

    def list_columns(self) -> list[str]:
        return [
            *LEADING_COLUMNS,
            *self.text_columns,
            *self.kind.order_columns,
            *("conversation", "seconds"),
            *([*SEQUENTIAL_COLUMNS, "stopping_rule"] if self.state.rule else []),
            *("level", "scale", "study", "stage"),
            *(["worker_id"] if self.options.worker_ids else []),
            *("inference", "type"),
            *list_part_columns(self.questions),
        ]

    def iterate_batches(self) -> Generator[Batch]:
        fields = [*TASK_FIELDS, *ANSWER_FIELDS, *self.text_columns, get_key_field(self.study)]
        fields += records.SEQUENTIAL_FIELDS if self.state.rule else []
        fields = list(dict.fromkeys(fields))
        answers = self.study.answers.filter_counted()
        if self.options.rows == "all":
            answers = self.study.answers.filter_exportable()
        columns = self.list_columns()
        for batch in records.iterate_batches(self.state, fields, answers, BATCH_ROW_COUNT):
            if not (parts := list(self.iterate_parts(batch))):
                continue
            indexes, *cells = zip(*parts, strict=True)
            batch |= self.compute_answer_columns(batch)
            yield {
                **dict(zip([*QUESTION_COLUMNS, *Part._fields], cells, strict=True)),
                **{name: [cell] * len(parts) for name, cell in self.study_cells.items()},
                **{
                    name: [answer_cells[index] for index in indexes]
                    for name, answer_cells in batch.items()
                    if name in columns
                },
            }

    def iterate_parts(self, batch: Batch) -> Iterator[tuple[Any, ...]]:
        """Yield for each row: its answer's index, the `QUESTION_COLUMNS`, and a `Part`'s cells."""
        keys = batch[get_key_field(self.study)]
        splitter = PartSplitter(self.study, has_texts=True, keys=keys)
        descriptions = [
            (
                question,
                is_single_cell(question),
                FREE_TEXT_LEVEL if question.measurement == "text" else question.level,
                SCALE_SEPARATOR.join(get_scale_cells(question)),
            )
            for question in self.questions
        ]
        for index, values in enumerate(batch["values"]):
            # A database may reorder JSON keys.
            for key, text in () if self.questions else sorted(values.items()):
                yield index, key, FREE_TEXT_LEVEL, "", FREE_TEXT_LEVEL, *Part(text)
            for question, is_single, level, scale in descriptions:
                if (stored := values.get(question.key)) is None:
                    continue
                cells = index, question.key, level, scale, question.name
                if is_single:
                    yield *cells, stored, *EMPTY_PART_CELLS
                    continue
                permutation_index = batch["permutation_index"][index]
                for part in splitter.split_value(question, stored, keys[index], permutation_index):
                    yield *cells, *part

    def compute_answer_columns(self, batch: Batch) -> Batch:
        """Return the columns that are not record fields as stored, with a cell for each answer."""
        columns = self.compute_order_columns(batch)
        columns["context"] = list(map(tuple, batch["context"]))
        columns["seconds"] = [seconds and round(seconds, 2) for seconds in batch["seconds"]]
        if "roles" in batch:
            roles = map(get_roles, map(len, batch["context"]), batch["roles"], strict=True)
            columns["roles"] = list(map(tuple, roles))
        if self.options.worker_ids:
            columns["worker_id"] = [self.worker_ids.get(name, "") for name in batch["annotator"]]
        if self.state.rule:
            fields = (batch[name] for name in ("status", *records.SEQUENTIAL_FIELDS))
            rows = map(self.get_sequential_cells, *fields, strict=True)
            columns |= zip(SEQUENTIAL_COLUMNS, zip(*rows, strict=True), strict=True)
        return columns

    def compute_order_columns(self, batch: Batch) -> Batch:
        """Return the system that was displayed at each of the kind's `order_columns`."""
        system_columns = [batch[name] for name in records.get_system_fields(self.study)]

        @cache
        def arrange_columns(permutation_index: int) -> Any:
            return self.kind.arrange_responses(system_columns, permutation_index)

        return {
            name: [
                None if permutation is None else arrange_columns(permutation)[position][index]
                for index, permutation in enumerate(batch["permutation_index"])
            ]
            for position, name in enumerate(self.kind.order_columns)
        }

    def get_sequential_cells(self, status: str, *keys: Any) -> tuple[int | None, str, int]:
        order, is_capped, cap = self.state.get_stopping_cells(*keys)
        is_tested = order >= 0 and status in (Answer.Status.COUNTED, AUTOMATIC)
        return order if is_tested else None, "yes" if is_capped else "no", cap


def get_study_cells(state: StudyState) -> dict[str, str]:
    """Return the cells that are the same in every row."""
    study = state.study
    # PostgreSQL reorders the keys of `study.stopping_rule`, and the model restores their order.
    systems = {"systems": study.systems} if study.is_best_system_search else {}
    return {
        "study": study.name,
        "stage": lifecycle.get_stage(study, state.progress),
        "inference": study.get_inference(),
        "stopping_rule": json.dumps(state.rule.model_dump() | systems) if state.rule else "",
    }


def get_worker_ids(study: Study) -> dict[str, str]:
    """Return crowd platforms' worker ids, by pseudonym."""
    participants = study.participants.exclude(submission__worker=None)
    return dict(participants.values_list("annotator__pseudonym", "submission__worker__remote_id"))
