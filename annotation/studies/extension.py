"""Extending a study. Each size is a total, so repeating a request changes nothing."""

from dataclasses import dataclass

from django.db import models

from annotation import lifecycle
from annotation.assignment import check_pool, task_creation
from annotation.assignment.task_creation import SpecsByItem
from annotation.kinds import get_kind
from annotation.models import AnswerSlot, Event, Study, Task
from annotation.studies import sampling
from annotation.studies.design import (
    MAX_ANSWERS_PER_TASK,
    authorize_bots,
    check_consent_covers,
    resolve_systems,
)
from annotation.text_format import resolve_text_format
from core.actors import Actor
from core.db.batching import BATCH_SIZE, iterate_batches
from core.exceptions import UserError
from core.models import Role
from core.permissions import get_role, require_role
from core.validation import Count, Line, StrictModel


class ExtensionOptions(StrictModel):
    """The options of `segue extend`."""

    per_item: Count | None = None  # answers per task
    items: Count | None = None  # total item count
    systems: list[Line] = []  # systems whose missing tasks are added
    reopen: bool = False


@dataclass
class ExtensionResult:
    previous_answers_per_task: int
    previous_item_count: int
    answers_per_task: int
    added_systems: list[str]
    added_item_count: int = 0
    has_new_responses: bool = False  # for items that were already in the study
    is_reopened: bool = False

    def describe_changes(self) -> str:
        """Return the changes as a list of clauses, or "" if there are none."""
        clauses = []
        if (previous := self.previous_answers_per_task) < self.answers_per_task:
            clauses.append(f"answers for each task rose from {previous} to {self.answers_per_task}")
        if self.added_item_count:
            item_count = self.previous_item_count + self.added_item_count
            clauses.append(f"items rose from {self.previous_item_count:,} to {item_count:,}")
        if self.added_systems:
            clauses.append(f"{', '.join(self.added_systems)} joined the systems")
        elif self.has_new_responses:
            clauses.append("responses that were new since its start were added")
        if self.is_reopened:
            clauses.append("it was reopened")
        return "; ".join(clauses)


def extend_study(study: Study, options: ExtensionOptions, actor: Actor) -> ExtensionResult:
    """Add answer slots, items or systems. A closed study stays closed unless `reopen` is set."""
    require_role(actor, study, Role.EDITOR)
    check_options(study, options, actor)
    added_systems = [name for name in dict.fromkeys(options.systems) if name not in study.systems]
    if added_systems:
        names = [*study.systems, *added_systems]
        names = resolve_systems(study.dataset, get_kind(study.kind), names, study.baseline_system)
        authorize_bots(study, added_systems, actor)
        check_consent_covers(study, names)
        study.systems = names
    item_ids = set(study.tasks.values_list("item", flat=True))
    answers_per_task = options.per_item or study.answers_per_task
    result = ExtensionResult(study.answers_per_task, len(item_ids), answers_per_task, added_systems)
    study.answers_per_task = answers_per_task

    specs_by_item = plan_new_items(study, item_ids, options)
    result.added_item_count = len(specs_by_item)
    if options.systems:
        missing_specs = task_creation.plan_missing_tasks(study, sorted(item_ids), options.systems)
        result.has_new_responses = bool(missing_specs)
        specs_by_item = missing_specs | specs_by_item
    task_count = study.task_count + sum(map(len, specs_by_item.values()))
    task_creation.check_slot_count(task_count * answers_per_task)

    if result.describe_changes():
        save_extension(study, result)
    add_answer_slots(study)
    task_creation.add_tasks(study, specs_by_item, skip_existing=True)
    study.refresh_from_db()
    resolve_text_format(study)
    check_pool.fill_pool(study)
    if options.reopen and study.state == Study.State.CLOSED:
        lifecycle.apply_transition(study, "open")
        result.is_reopened = True
    return result


def check_options(study: Study, options: ExtensionOptions, actor: Actor) -> None:
    study.check_not_rebuilding()
    study.check_not_simulated()
    if study.stopping_rule:
        raise UserError(
            "A sequential study cannot be extended: its error rate was divided among its "
            "comparisons at creation. Create a new study instead."
        )
    if options.per_item and not study.answers_per_task <= options.per_item <= MAX_ANSWERS_PER_TASK:
        raise UserError(
            f"Answers for each task can only rise from {study.answers_per_task}, to at most "
            f"{MAX_ANSWERS_PER_TASK:,} (got {options.per_item:,})."
        )
    if (options.items or options.systems) and not get_role(actor, study.dataset):
        raise UserError("Adding items or systems needs access to the study's dataset.")


def plan_new_items(study: Study, item_ids: set[int], options: ExtensionOptions) -> SpecsByItem:
    """Plan the tasks of the random items that bring `item_ids` up to `options.items`."""
    missing_count = (options.items or len(item_ids)) - len(item_ids)
    if missing_count < 0:
        raise UserError(f"The study already has {len(item_ids):,} items, and cannot shrink.")
    if missing_count == 0:
        return {}
    new_item_ids = sampling.select_items(study, missing_count, item_ids)
    return task_creation.plan_by_item(study, new_item_ids, required_systems=options.systems)


def save_extension(study: Study, result: ExtensionResult) -> None:
    with task_creation.lock_design(study) as locked:
        lifecycle.record_verdicts_shown(locked)
        locked.systems += [name for name in result.added_systems if name not in locked.systems]
        locked.answers_per_task = max(locked.answers_per_task, result.answers_per_task)
        locked.is_exploratory |= locked.has_shown_verdicts
        if locked.sample_size and result.added_item_count:
            item_count = result.previous_item_count + result.added_item_count
            locked.sample_size = max(locked.sample_size, item_count)
        locked.save(update_fields=["systems", "answers_per_task", "sample_size", "is_exploratory"])
        if not lifecycle.has_answers(locked):
            locked.config_version += 1  # an edit form that is already loaded would revert this
            locked.save(update_fields=["config_version"])
        else:
            timing = " after its results could be seen" if locked.has_shown_verdicts else ""
            text = f"The study was extended{timing}: {result.describe_changes()}."
            locked.events.create(kind=Event.Kind.EXTENDED, text=text)


def add_answer_slots(study: Study) -> None:
    """Give every task `answers_per_task` slots, continuing its rotation of permutations."""
    tasks = study.tasks.filter_erased(False).filter(
        required_answer_count__lt=study.answers_per_task
    )
    task_ids = list(tasks.order_by("pk").values_list("pk", flat=True))
    is_displayed = models.Q(task__task_responses__duplicate_of__isnull=True)
    for batch in iterate_batches(task_ids, BATCH_SIZE // study.answers_per_task + 1):
        with task_creation.lock_design(study) as locked:
            slot_count = locked.answers_per_task
            tasks = Task.objects.filter(pk__in=batch, required_answer_count__lt=slot_count)
            first_slots = AnswerSlot.objects.filter(task__in=tasks, number=0).order_by("task")
            rows = first_slots.values_list(
                "task", "task__required_answer_count", "permutation_index"
            ).annotate(response_count=models.Count("task__task_responses", filter=is_displayed))
            new_slots = [
                slot
                for task_id, existing_count, permutation_index, response_count in rows
                for slot in task_creation.list_slots(
                    task_id, response_count, permutation_index, range(existing_count, slot_count)
                )
            ]
            task_creation.open_slots(locked, new_slots)
            tasks.update(required_answer_count=slot_count)
    lifecycle.promote_surplus_answers(study)
