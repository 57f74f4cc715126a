"""A study's answers as flat records: the one source of its report and its exports."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import batched
from typing import Any

from django.db.models import Count, F, Q, QuerySet, TextField
from django.db.models.functions import Cast
from pydantic_core import from_json

from annotation.kinds import get_kind, get_questions
from annotation.models import Answer, Study, Task
from annotation.models.assignment import join_responses
from annotation.transcripts import iterate_rated_messages
from dialogues.messages import format_response_text
from reports.sources.columns import AUTOMATIC
from reports.sources.study.state import StudyState

# Each record field's ORM lookup, from `Task` or from `Answer`.
TASK_LOOKUPS = {
    "task": "pk",
    "item": "item__key",
    "conversation": "item__conversation",
    "context": "item__context",
    "roles": "item__roles",
    "system_prompt": "item__system_prompt",
    "target": "item__target",
    "knowledge": "item__knowledge",
    "comparison": "comparison",
    "sequence_index": "sequence_index",
}
ANSWER_LOOKUPS = {
    "annotator": "participant__annotator__pseudonym",
    "values": "values",
    "status": "status",
    "permutation_index": "lease__permutation_index",
    "seconds": "duration_seconds",
    "slot_number": "lease__slot__number",
}
JSON_FIELDS = ("context", "values")
SEQUENTIAL_FIELDS = ["comparison", "sequence_index", "slot_number"]


def get_system_fields(study: Study) -> list[str]:
    return [f"system{suffix}" for suffix in get_kind(study.kind).column_suffixes]


def get_response_lookups(study: Study) -> dict[str, str]:
    """Return the system fields, then the response fields. The lookups need `join_responses`."""
    return {
        name + suffix: f"position_{position}__response__{lookup}"
        for name, lookup in (("system", "system__name"), ("response", "text"))
        for position, suffix in enumerate(get_kind(study.kind).column_suffixes)
    }


def list_response_fields(study: Study) -> list[str]:
    """A response that was written in a live chat belongs to one answer, and has a `chat_id`."""
    return [*get_response_lookups(study), *["chat_id"] * get_kind(study.kind).has_bots]


def get_tasks(study: Study) -> QuerySet[Task]:
    return join_responses(study.tasks.all(), len(get_system_fields(study)))


def iterate_records(
    state: StudyState, fields: Sequence[str], answers: QuerySet[Answer]
) -> Iterator[Sequence[Any]]:
    """Yield `fields` of each of `answers`, then of each answer that an automatic tie replaces."""
    study, response_lookups = state.study, get_response_lookups(state.study)
    lookups: dict[str, Any] = {name: f"task__{lookup}" for name, lookup in TASK_LOOKUPS.items()}
    lookups |= ANSWER_LOOKUPS | response_lookups | {"answer": "pk"}
    if get_kind(study.kind).has_bots:  # `iterate_batches` loads the response
        lookups |= {"system": "task__bot__name", "chat_id": F("pk")}
    # Most JSON values repeat, so they are read as text and each is decoded once.
    json_indexes = [index for index, name in enumerate(fields) if name in JSON_FIELDS]
    lookups |= {name: Cast(lookups[name], TextField()) for name in JSON_FIELDS}
    decode_json = lru_cache(maxsize=2**10)(from_json)
    answers = join_responses(answers, len(get_system_fields(study)), "task__")
    rows = answers.order_by("pk").values_list(*(lookups[name] for name in fields))
    for row in map(list, rows.iterator()):
        for index in json_indexes:
            row[index] = decode_json(row[index])
        yield row

    labels = {question.key: question.tie_label for question in get_questions(study)}
    values = {key: label for key, label in labels.items() if label is not None}
    tie = {"annotator": AUTOMATIC, "values": values, "status": AUTOMATIC, "slot_number": 0}
    lookups = TASK_LOOKUPS | response_lookups
    task_fields, weights = [name for name in fields if name in lookups], get_tie_weights(state)
    ties = get_tasks(study).filter(is_automatic_tie=True).order_by("pk")
    tie_rows = ties.values_list("pk", *(lookups[name] for name in task_fields))
    for task_id, *cells in tie_rows.iterator():
        record = tie | dict(zip(task_fields, cells, strict=True))
        yield from [[record.get(name) for name in fields]] * weights.get(task_id, 0)


def iterate_batches(
    state: StudyState, fields: Sequence[str], answers: QuerySet[Answer], size: int
) -> Iterator[dict[str, Sequence[Any]]]:
    """Yield `size` records at a time, as a column for each of `fields`."""
    for rows in batched(iterate_records(state, fields, answers), size, strict=False):
        batch: dict[str, Sequence[Any]] = dict(zip(fields, zip(*rows, strict=True), strict=True))
        if ids := batch.get("chat_id"):
            messages = dict(iterate_rated_messages(Answer.objects.filter(pk__in=ids)))
            batch["response"] = [format_response_text(messages.get(pk, "")) for pk in ids]
        yield batch


def get_tie_weights(state: StudyState) -> dict[int, int]:
    """Return the number of answers that each automatic tie replaces, by task id.

    Ties keep pace with their pair's other tasks, or they would dominate an incomplete study.
    """
    tasks = get_tasks(state.study)
    ties = tasks.filter(is_automatic_tie=True).order_by("pk")
    if state.rule:
        statuses = state.statuses
        rows: Any = ties.values_list("pk", "comparison", "sequence_index")
        return {pk: statuses[comparison].count_tie_answers(index) for pk, comparison, index in rows}
    if not (weights := dict(ties.values_list("pk", "required_answer_count"))):
        return weights
    positions = range(len(get_system_fields(state.study)))
    system_lookups = ["study", *(f"position_{index}__response__system" for index in positions)]
    tie_ids_by_systems = defaultdict(list)
    for task_id, *systems in ties.values_list("pk", *system_lookups):
        tie_ids_by_systems[tuple(systems)].append(task_id)
    is_counted = Q(answers__status=Answer.Status.COUNTED)
    tasks = tasks.filter(is_automatic_tie=False, required_answer_count__gt=0)
    counts = tasks.values_list(*system_lookups).annotate(
        task_count=Count("pk", distinct=True),
        started_count=Count("pk", distinct=True, filter=is_counted),
        answer_count=Count("answers", filter=is_counted),
    )
    for *systems, task_count, started_count, answer_count in counts:
        tie_ids = tie_ids_by_systems[tuple(systems)]
        reached_count = round(len(tie_ids) * started_count / task_count)
        for index, task_id in enumerate(tie_ids):
            weights[task_id] = round(answer_count / started_count) if index < reached_count else 0
    return weights
