"""Rank several responses on one screen, blind. Every two of them count as a comparison."""

import math
import random
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from analysis.block_design import BlockPlanner, balance_positions
from annotation.config import MAX_RESPONSE_COUNT
from annotation.kinds.base import Candidate, CandidatesBySystem, TaskSpec
from annotation.kinds.comparison import ComparisonKind, draw_candidate, normalize_text
from annotation.models import Study, TaskResponse
from annotation.permutations import get_permutation_index
from annotation.presets.ranking import PRESETS
from annotation.questions.ranking import Ranking

SUBSET_SIZE = 5  # the default, where the systems do not all fit on one screen


def get_block_size(study: Study) -> int:
    """Return the most systems that one task of `study` compares."""
    default = MAX_RESPONSE_COUNT if len(study.systems) <= MAX_RESPONSE_COUNT else SUBSET_SIZE
    return study.responses_per_task or default


def build_task_spec(item_id: int, responses: dict[str, Candidate]) -> TaskSpec:
    """Merge identical texts. `responses` is by system, in the study's order."""
    position_by_text: dict[tuple[str, ...], int] = {}
    originals: list[str] = []
    duplicates, duplicate_of = [], []
    for system, response in responses.items():
        text = normalize_text(response.text)
        if text in position_by_text:
            duplicates.append(system)
            duplicate_of.append(position_by_text[text])
        else:
            position_by_text[text] = len(originals)
            originals.append(system)
    systems = (*originals, *duplicates)
    response_ids = tuple(responses[system].id for system in systems)
    return TaskSpec(item_id, response_ids, systems, len(originals) == 1, tuple(duplicate_of))


def group_systems_by_response(spec: TaskSpec) -> list[list[str]]:
    """Return the systems behind each displayed response."""
    groups = [[system] for system in spec.compared_systems[: spec.displayed_count]]
    duplicates = spec.compared_systems[spec.displayed_count :]
    for system, position in zip(duplicates, spec.duplicate_of, strict=True):
        groups[position].append(system)
    return groups


def iterate_stored_blocks(study: Study) -> Iterator[tuple[int, list[str]]]:
    """Yield the item id and the systems of each task."""
    rows = TaskResponse.objects.filter(task__study=study).order_by("task")
    values = rows.values_list("task", "task__item", "response__system__name").iterator()
    for (_, item_id), group in groupby(values, itemgetter(0, 1)):
        yield item_id, [system for *_, system in group]


class RankingKind(ComparisonKind):
    presets = PRESETS
    question_type = Ranking
    scopes = {"task", "list"}
    options = {"systems", "responses_per_task"}
    response_fields = column_suffixes = ()
    response_count = 3
    exercise_response_counts = range(2, MAX_RESPONSE_COUNT + 1)
    permutation_count = math.factorial(MAX_RESPONSE_COUNT)
    task_verb = "ranked"
    balancing_method = "each system's positions balanced within and across tasks"

    def name_responses(self, values: Sequence[Any]) -> dict[str, Any]:
        return {"responses": list(values)}

    def plan_tasks(
        self, study: Study, item_id: int, candidates: CandidatesBySystem
    ) -> Iterator[TaskSpec]:
        for _, specs in self.plan_items(study, [(item_id, candidates)]):
            yield from specs

    def plan_items(
        self,
        study: Study,
        items: Iterable[tuple[int, CandidatesBySystem]],
        is_extension: bool = False,
        required_systems: Collection[str] = (),
    ) -> Iterator[tuple[int, list[TaskSpec]]]:
        """Subsets depend only on which systems have a response, never on the texts."""
        planner = BlockPlanner(get_block_size(study), random.Random(f"subsets:{study.seed}"))
        shown_by_item: dict[int, set[str]] = defaultdict(set)
        for item_id, block in iterate_stored_blocks(study) if is_extension else ():
            planner.record_block(block)
            shown_by_item[item_id].update(block)
        index_by_system = {name: index for index, name in enumerate(study.systems)}
        for item_id, candidates in items:
            systems = sorted(candidates, key=index_by_system.__getitem__)
            responses = {
                name: draw_candidate(study, item_id, name, candidates[name]) for name in systems
            }
            blocks = planner.plan_item(systems, shown_by_item.get(item_id, ()), required_systems)
            specs = [
                build_task_spec(
                    item_id, {name: responses[name] for name in systems if name in block}
                )
                for block in blocks
            ]
            yield item_id, specs

    def assign_permutations(self, specs: Sequence[TaskSpec], rng: random.Random) -> list[int]:
        orders = balance_positions(map(group_systems_by_response, specs), rng)
        return list(map(get_permutation_index, orders))


KIND = RankingKind()
