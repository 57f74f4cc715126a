"""Creating a sequential study's tasks, with every slot up to the cap scheduled and none open."""

import random
from collections import Counter, defaultdict
from itertools import chain

from analysis.allocation import StoppingRule, build_rule, build_schedule
from annotation.assignment import task_creation
from annotation.assignment.strata import load_strata
from annotation.assignment.task_creation import NewTask, SpecsByItem, insert_slots, insert_tasks
from annotation.kinds import get_kind
from annotation.kinds.base import TaskSpec
from annotation.models import AnswerSlot, Study
from annotation.sequential.criteria import check_criteria, list_criteria
from dialogues.models import Item


def group_by_systems(specs_by_item: SpecsByItem) -> dict[tuple[str, ...], list[TaskSpec]]:
    specs_by_systems = defaultdict(list)
    for spec in chain.from_iterable(specs_by_item.values()):
        specs_by_systems[spec.compared_systems].append(spec)
    return specs_by_systems


def get_conversations(study: Study) -> dict[int, str]:
    """Return the conversation of each item that has one, by item id."""
    items = Item.objects.filter(dataset=study.dataset_id).exclude(conversation="")
    return dict(items.values_list("pk", "conversation"))


def build_stopping_rule(study: Study, specs_by_item: SpecsByItem) -> StoppingRule:
    """The cap defaults to, and is limited by, a comparison's answer count in a fixed design."""
    check_criteria(study)
    groups = group_by_systems(specs_by_item).values()
    conversation_by_item = get_conversations(study)
    max_cap = max(map(len, groups)) * study.answers_per_task
    return build_rule(
        "best" if study.is_best_system_search else "all",
        cap=min(study.requested_cap or max_cap, max_cap),
        rater_count=study.answers_per_task,
        hypothesis_count=len(groups) * len(list_criteria(study)),
        item_count=max(
            len({conversation_by_item.get(spec.item_id) or spec.item_id for spec in specs})
            for specs in groups
        ),
    )


def shuffle_by_conversation(
    specs: list[TaskSpec], conversation_by_item: dict[int, str], rng: random.Random
) -> tuple[list[TaskSpec], int]:
    """Shuffle `specs`, with one item of each conversation first. Also returns the length of that
    prefix, since only its items are independent."""
    cluster_sizes: Counter[object] = Counter()
    occurrence_indexes = {}
    for spec in rng.sample(specs, len(specs)):
        cluster = conversation_by_item.get(spec.item_id) or spec.item_id
        occurrence_indexes[spec] = cluster_sizes[cluster]
        cluster_sizes[cluster] += 1
    specs = sorted(occurrence_indexes, key=lambda spec: occurrence_indexes[spec])
    prefix_length = len(cluster_sizes)
    # Without this second shuffle, long conversations would tend to come first.
    return rng.sample(specs[:prefix_length], prefix_length) + specs[prefix_length:], prefix_length


def interleave_strata(
    specs: list[TaskSpec], stratum_by_item: dict[int, str], rng: random.Random
) -> list[TaskSpec]:
    """Reorder `specs` so that every prefix has each stratum in proportion to its size.

    Round-robin order would overweight small strata early on, and an interim analysis would then
    estimate another mean than the final one.
    """
    specs_by_stratum = defaultdict(list)
    for spec in specs:
        specs_by_stratum[stratum_by_item.get(spec.item_id, "")].append(spec)
    return task_creation.interleave_tasks(specs_by_stratum.values(), rng)


def get_schedule_indexes(specs: list[TaskSpec], rule: StoppingRule) -> dict[int, list[int]]:
    """Return the schedule indexes of each task's slots, by sequence index, for the prefix of
    `specs` that fits within `rule.cap`. An automatic tie has no slots."""
    schedule: dict[int, list[int]] = {}
    for schedule_index, slot in enumerate(build_schedule(len(specs), rule)):
        is_tie = specs[slot.rank].is_automatic_tie
        schedule.setdefault(slot.rank, []).extend([] if is_tie else [schedule_index])
    return schedule


def add_tasks(study: Study, specs_by_item: SpecsByItem) -> None:
    """Store a comparison for each pair of systems. Takes the study lock for each batch of tasks."""
    rule = StoppingRule.model_validate(study.stopping_rule)
    conversation_by_item, stratum_by_item = get_conversations(study), load_strata(study)
    for (system_a, system_b), specs in group_by_systems(specs_by_item).items():
        rng = random.Random(f"order:{study.seed}:{system_a}:{system_b}")
        specs, independent_count = shuffle_by_conversation(specs, conversation_by_item, rng)
        if stratum_by_item:
            specs = [
                *interleave_strata(specs[:independent_count], stratum_by_item, rng),
                *interleave_strata(specs[independent_count:], stratum_by_item, rng),
            ]
        schedule = get_schedule_indexes(specs, rule)
        with task_creation.lock_design(study):
            comparison = study.comparisons.create(
                system_a=system_a,
                system_b=system_b,
                independent_item_count=min(independent_count, len(schedule)),
                planned_answer_count=sum(map(len, schedule.values())),
            )
        permutation_indexes = get_kind(study.kind).assign_permutations(specs[: len(schedule)], rng)
        for indexes in task_creation.iterate_task_batches(study, sorted(schedule)):
            tasks = [
                NewTask(specs[index], permutation_indexes[index], len(schedule[index]), index)
                for index in indexes
            ]
            order = chain.from_iterable(schedule[index] for index in indexes)
            with task_creation.lock_design(study) as locked_study:
                new_slots = insert_tasks(locked_study, tasks, comparison_id=comparison.pk)
                insert_slots(study, new_slots, "schedule_index", order, AnswerSlot.State.SCHEDULED)
    study.refresh_from_db(fields=task_creation.COUNTER_FIELDS)
