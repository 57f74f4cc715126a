"""Choose the better of two responses, blind (C2T2, section 4.6; OTTers, section 3.4)."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

from annotation.kinds.base import CandidatesBySystem, TaskSpec
from annotation.kinds.comparison import ComparisonKind, draw_candidate, normalize_text
from annotation.models import Study
from annotation.presets.pairwise import PRESETS
from annotation.questions.preference import SIDES, Preference
from annotation.questions.ties import allows_automatic_ties

BALANCE_BLOCK_SIZE = 8


def generate_balanced_sides(count: int, rng: random.Random) -> Iterator[int]:
    """Yield 0 and 1 by block randomization: balanced at any stage, with no pattern to learn."""
    for start in range(0, count, BALANCE_BLOCK_SIZE):
        offset = rng.getrandbits(1)
        block = [(index + offset) % 2 for index in range(min(BALANCE_BLOCK_SIZE, count - start))]
        yield from rng.sample(block, len(block))


class Pairwise(ComparisonKind):
    presets = PRESETS
    question_type = Preference
    scopes = {"task", "response", "pair"}
    options = {"systems", "against", "sequential"}
    response_fields = SIDES
    column_suffixes = ("_a", "_b")
    order_columns = ("shown_left",)
    task_verb = "compared"
    balancing_method = "sides balanced within each pair of systems"

    def plan_tasks(
        self, study: Study, item_id: int, candidates: CandidatesBySystem
    ) -> Iterator[TaskSpec]:
        baseline = study.baseline_system
        systems = sorted(candidates, key=lambda name: (name != baseline, study.systems.index(name)))
        responses = {
            name: draw_candidate(study, item_id, name, candidates[name]) for name in systems
        }
        for pair in combinations(systems, 2):
            if baseline in ("", pair[0]):
                first, second = responses[pair[0]], responses[pair[1]]
                is_identical = normalize_text(first.text) == normalize_text(second.text)
                is_tie = is_identical and allows_automatic_ties(self.build_questions(study.config))
                yield TaskSpec(item_id, (first.id, second.id), pair, is_tie)

    def assign_permutations(self, specs: Sequence[TaskSpec], rng: random.Random) -> list[int]:
        """Balance the sides within each pair of systems."""
        indexes_by_pair = defaultdict(list)
        for index, spec in enumerate(specs):
            if not spec.is_automatic_tie:
                indexes_by_pair[spec.compared_systems].append(index)
        sides: dict[int, int] = {}
        for indexes in indexes_by_pair.values():
            sides.update(zip(indexes, generate_balanced_sides(len(indexes), rng), strict=True))
        return [sides.get(index, 0) for index in range(len(specs))]


KIND = Pairwise()
