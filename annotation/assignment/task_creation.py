"""Expanding a study into tasks and answer slots, in a seeded order."""

import random
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import batched, repeat
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.utils import timezone

from annotation.assignment import slots
from annotation.kinds import get_kind
from annotation.kinds.base import Candidate, CandidatesBySystem, TaskSpec
from annotation.models import AnswerSlot, Study, Task, TaskResponse
from annotation.permutations import get_slot_permutation_index
from core.db import sql
from core.db.batching import BATCH_SIZE, iterate_batches
from core.exceptions import ConflictError, UserError
from dialogues.models import Item, Response, System

MAX_SLOT_COUNT = 10_000_000
IDLE_BATCH_FACTOR = 8
COUNTER_FIELDS = ["task_count", "last_queue_position"]  # of a study

SpecsByItem = dict[int, list[TaskSpec]]
NewSlot = tuple[int, int, int]  # task id, slot number and permutation index


class NewTask(NamedTuple):
    spec: TaskSpec
    permutation_index: int  # of its slot 0
    answer_count: int
    sequence_index: int | None = None


class DesignChangedError(ConflictError):
    """A rebuild of the study began after the request loaded it."""


@contextmanager
def lock_design(study: Study) -> Iterator[Study]:
    """Like `slots.lock_study`, for a write that was planned from the design of `study`."""
    with slots.lock_study(study.pk) as locked:
        if locked.design_version != study.design_version:
            raise DesignChangedError(
                f"The design of {locked.name!r} was changed elsewhere meanwhile. Please try again."
            )
        yield locked


def get_responses(study: Study) -> QuerySet[Response]:
    if get_kind(study.kind).has_bots:
        return Response.objects.none()
    responses = Response.objects.filter_usable().filter(system__dataset=study.dataset_id)
    return responses.filter(system__name__in=study.systems)


def find_eligible_items(study: Study) -> list[int]:
    """Return the ids of the items that would have a task, without reading any text."""
    kind = get_kind(study.kind)
    systems_by_item: dict[int, set[str]] = defaultdict(set)
    for item_id, system in get_responses(study).values_list("item", "system__name").iterator():
        systems_by_item[item_id].add(sys.intern(system))

    @cache
    def has_task(systems: frozenset[str]) -> bool:
        return any(kind.plan_tasks(study, 0, {system: [Candidate(0, "")] for system in systems}))

    items = Item.objects.filter_visible().filter(dataset=study.dataset_id).order_by("pk")
    if study.requires_target:
        items = items.exclude(target="")
    item_ids = items.values_list("pk", flat=True)
    return [pk for pk in item_ids if has_task(frozenset(systems_by_item.get(pk, ())))]


def iterate_candidates(
    study: Study, item_ids: Sequence[int], is_extension: bool
) -> Iterator[tuple[int, CandidatesBySystem]]:
    for batch in batched(item_ids, BATCH_SIZE, strict=False):
        candidates: dict[int, CandidatesBySystem] = {item_id: {} for item_id in batch}
        rows = get_responses(study).filter(item__in=batch).order_by("system", "item", "ordinal")
        for item_id, system, pk, text in rows.values_list("item", "system__name", "pk", "text"):
            candidates[item_id].setdefault(system, []).append(Candidate(pk, text))
        if is_extension:
            get_kind(study.kind).filter_candidates(study, candidates)
        yield from candidates.items()


def plan_by_item(
    study: Study,
    item_ids: Sequence[int],
    is_extension: bool = True,
    required_systems: Collection[str] = (),
) -> SpecsByItem:
    """Return the tasks of each of `item_ids`. See `StudyKind.plan_items`."""
    kind, specs_by_item, slot_count = get_kind(study.kind), {}, 0
    items = iterate_candidates(study, item_ids, is_extension)
    for item_id, specs in kind.plan_items(study, items, is_extension, required_systems):
        specs_by_item[item_id] = specs
        slot_count += len(specs) * study.answers_per_task
        check_slot_count(slot_count)
    return specs_by_item


def check_slot_count(slot_count: int) -> None:
    if slot_count > MAX_SLOT_COUNT:
        raise UserError(f"A study can ask for at most {MAX_SLOT_COUNT:,} answers.")


def get_spec_key(spec: TaskSpec) -> tuple[int, ...]:
    return spec.item_id, *([spec.bot_id] if spec.bot_id else spec.response_ids)


def get_task_keys(tasks: QuerySet[Task]) -> set[tuple[int, ...]]:
    """Return the item id, followed by the response ids or the bot id, of each task."""
    keys: dict[int, list[int]] = {}
    rows = tasks.order_by("task_responses__position")
    for pk, item_id, *ids in rows.values_list("pk", "item", "task_responses__response", "bot"):
        keys.setdefault(pk, [item_id]).extend(filter(None, ids))
    return set(map(tuple, keys.values()))


def plan_missing_tasks(
    study: Study, item_ids: Sequence[int], systems: Sequence[str]
) -> SpecsByItem:
    """Return the tasks for `item_ids` that show a response of `systems` and do not exist yet."""
    responses = get_responses(study).filter(system__name__in=systems)
    response_ids = set(responses.values_list("pk", flat=True))
    stored_keys, missing_specs = get_task_keys(study.tasks.all()), defaultdict(list)
    for item_id, specs in plan_by_item(study, item_ids, required_systems=systems).items():
        for spec in specs:
            has_system = spec.bot_id or response_ids & set(spec.response_ids)
            if has_system and get_spec_key(spec) not in stored_keys:
                missing_specs[item_id].append(spec)
    return missing_specs


def interleave_tasks(groups: Iterable[list[TaskSpec]], rng: random.Random) -> list[TaskSpec]:
    """Shuffle the tasks, spacing those of each group evenly through the whole order."""
    entries = []
    for specs in groups:
        offset = rng.random()
        shuffled = rng.sample(specs, len(specs)) if len(specs) > 1 else specs
        entries += [((index + offset) / len(specs), spec) for index, spec in enumerate(shuffled)]
    return [spec for _, spec in sorted(entries, key=lambda entry: entry[0])]


def iterate_task_batches[T](study: Study, tasks: Sequence[T]) -> Iterator[Sequence[T]]:
    """Tasks are in random order, so every commit rewrites most pages of the indexes on item and
    response. Batches are therefore larger while no annotator would wait for them."""
    size = BATCH_SIZE // study.answers_per_task + 1
    return iterate_batches(tasks, size, idle_size=IDLE_BATCH_FACTOR * size)


def add_tasks(study: Study, specs_by_item: SpecsByItem, skip_existing: bool = False) -> None:
    """Store the tasks with open slots. Takes the study lock for each batch."""
    rng = random.Random(f"order:{study.seed}:{study.task_count}")
    groups = list(specs_by_item.values())
    if get_kind(study.kind).has_bots:  # item by item, so that bots are compared on the same ones
        specs = [spec for group in rng.sample(groups, len(groups)) for spec in group]
    else:
        specs = interleave_tasks(groups, rng)
    permutation_indexes = get_kind(study.kind).assign_permutations(specs, rng)
    tasks = list(map(NewTask, specs, permutation_indexes, repeat(study.answers_per_task)))
    for batch in iterate_task_batches(study, tasks):
        with lock_design(study) as locked_study:
            if skip_existing:  # another request may be extending the study too
                item_ids = [task.spec.item_id for task in batch]
                stored_keys = get_task_keys(study.tasks.filter(item__in=item_ids))
                batch = [task for task in batch if get_spec_key(task.spec) not in stored_keys]
            open_slots(locked_study, insert_tasks(locked_study, batch))
    study.refresh_from_db(fields=COUNTER_FIELDS)


def lock_responses(study: Study, specs: Sequence[TaskSpec]) -> None:
    """Raises `ConflictError` if a writer has retracted a response since it was planned."""
    systems = System.objects.filter(dataset=study.dataset_id, name__in=study.systems)
    if not systems.exclude(source=System.Source.FILE).exists():
        return
    response_ids = {pk for spec in specs for pk in spec.response_ids}
    responses = Response.objects.select_for_update().filter(is_erased=False)
    for batch in batched(response_ids, BATCH_SIZE, strict=False):
        if len(responses.filter(pk__in=batch).values_list("pk")) < len(batch):
            raise ConflictError(
                "A writer took back a text while tasks were being added. Please try again."
            )


def list_slots(
    task_id: int, response_count: int, first_permutation_index: int, numbers: range
) -> list[NewSlot]:
    """Return slots of a task that displays `response_count` responses, each in its own order."""
    return [
        (
            task_id,
            number,
            get_slot_permutation_index(response_count, first_permutation_index, number),
        )
        for number in numbers
    ]


def insert_tasks(study: Study, tasks: Sequence[NewTask], **shared_fields: Any) -> list[NewSlot]:
    """Store `tasks`, and return the slots that they need. Requires the study lock."""
    specs = [task.spec for task in tasks]
    lock_responses(study, specs)
    fields = ["item", "bot", "is_automatic_tie", "required_answer_count", "sequence_index"]
    rows = [
        (spec.item_id, spec.bot_id, spec.is_automatic_tie, count, index)
        for spec, _, count, index in tasks
    ]
    sql.insert_rows(Task, fields, rows, study_id=study.pk, **shared_fields)
    task_ids = list(study.tasks.order_by("-pk").values_list("pk", flat=True)[: len(specs)])[::-1]
    task_responses, new_slots = [], []
    for task_id, (spec, permutation_index, answer_count, _) in zip(task_ids, tasks, strict=True):
        originals = [None] * spec.displayed_count + list(spec.duplicate_of)
        task_responses += [
            (task_id, position, pk, originals[position])
            for position, pk in enumerate(spec.response_ids)
        ]
        if not spec.is_automatic_tie:
            new_slots += list_slots(
                task_id, spec.displayed_count, permutation_index, range(answer_count)
            )
    sql.insert_rows(TaskResponse, ["task", "position", "response", "duplicate_of"], task_responses)
    study.task_count += sum(not spec.is_automatic_tie for spec in specs)
    study.updated_at = timezone.now()
    sql.update_row(study, "task_count", "updated_at")
    return new_slots


def insert_slots(
    study: Study, new_slots: Sequence[NewSlot], order_field: str, order: Iterable[int], state: str
) -> None:
    """Store `new_slots` in `state`, with the successive values of `order` in `order_field`."""
    fields = ["task", "number", "permutation_index", order_field]
    rows = [(*slot, order_value) for slot, order_value in zip(new_slots, order, strict=True)]
    sql.insert_rows(AnswerSlot, fields, rows, study_id=study.pk, state=state)


def open_slots(study: Study, new_slots: Sequence[NewSlot]) -> None:
    """Store `new_slots` at the end of the queue. Requires the study lock."""
    first_position = study.last_queue_position + 1
    study.last_queue_position += len(new_slots)
    positions = range(first_position, study.last_queue_position + 1)
    insert_slots(study, new_slots, "queue_position", positions, AnswerSlot.State.ACTIVE)
    sql.update_row(study, "last_queue_position")
