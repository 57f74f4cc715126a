"""Evaluating a sequential study's stopping rule on its current answers. Nothing here writes."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from analysis.allocation import StoppingRule
from analysis.arrays import encode_column, renumber_codes
from analysis.comparison import LOSE, TIE, WIN, Votes
from analysis.crossed import NO_RATER
from analysis.group_sequential import compute_looks
from analysis.stopping import MAX_SKIPPED_SHARE, SequentialVotes, has_reached_cap
from annotation.models import AnswerSlot, Comparison, Lease, Study
from annotation.models.assignment import HAS_SCHEDULE, IS_OPEN
from annotation.sequential.criteria import list_criteria

State = AnswerSlot.State
IS_CANCELLED = HAS_SCHEDULE & Q(state=State.CANCELLED)
IS_EMPTY = IS_OPEN | Q(state__in=[State.SCHEDULED, State.UNNEEDED])
OUTCOME_BY_POSITION = {0: WIN, 1: LOSE, None: TIE}
TASK_FIELDS = ("comparison", "sequence_index", "pk", "item", "item__conversation")


@dataclass
class ComparisonStatus:
    """A comparison's state according to the current answers. The stored row may lag behind it."""

    comparison: Comparison
    voted_item_count: int
    is_capped: bool
    is_needed: bool = True

    @property
    def state(self) -> str:
        if self.is_capped:
            return Comparison.State.CAPPED
        return Comparison.State.RUNNING if self.is_needed else Comparison.State.STOPPED

    @property
    def is_resumed(self) -> bool:
        return self.state == Comparison.State.RUNNING != self.comparison.state

    def count_tie_answers(self, sequence_index: int) -> int:
        """Return how many answers the automatic tie at `sequence_index` stands for."""
        return int(sequence_index < self.voted_item_count)

    def get_early_order(self, sequence_index: int, slot_number: int | None) -> int:
        """Return a vote's `order` for the interim analyses, or -1 if they do not read it."""
        is_tested = slot_number == 0 and sequence_index < self.comparison.independent_item_count
        return sequence_index if is_tested else -1

    def get_slots(self) -> QuerySet[AnswerSlot]:
        return AnswerSlot.objects.filter(task__comparison=self.comparison)


def count_by_comparison(rows: QuerySet[Any]) -> dict[int, int]:
    return defaultdict(int, rows.values_list("task__comparison").annotate(Count("pk")))


def get_prefix_length(first_vote_count: int, tie_indexes: Iterable[int]) -> int:
    """Return the length of the item prefix with `first_vote_count` items that are not ties.
    Counting only its ties keeps them in proportion to the work done."""
    length = first_vote_count
    for index in sorted(tie_indexes):
        length += index <= length
    return length


def load_statuses(study: Study, rule: StoppingRule) -> list[ComparisonStatus]:
    """Return each comparison's counts, before the tests decide `is_needed`."""
    answers = study.answers.filter_counted()
    skips = Lease.objects.filter(task=OuterRef("task"), state=Lease.State.SKIPPED)
    answer_counts = count_by_comparison(answers)
    first_vote_counts = count_by_comparison(answers.filter(lease__slot__number=0))
    cancelled_counts = count_by_comparison(study.slots.filter(IS_CANCELLED))
    skipped_slots = study.slots.filter(IS_EMPTY, Exists(skips))
    skipped_counts = count_by_comparison(skipped_slots)
    skipped_item_counts = count_by_comparison(skipped_slots.filter(number=0))
    tasks = dict(study.tasks.values_list("comparison").annotate(Count("pk")))
    tie_indexes = defaultdict(list)
    for pk, index in study.tasks.filter(is_automatic_tie=True).values_list(*TASK_FIELDS[:2]):
        tie_indexes[pk].append(index or 0)
    statuses = []
    for comparison in study.comparisons.order_by("pk"):
        pk, cap = comparison.pk, comparison.planned_answer_count - cancelled_counts[comparison.pk]
        prefix_length = get_prefix_length(first_vote_counts[pk], tie_indexes[pk])
        is_capped = has_reached_cap(answer_counts[pk], skipped_counts[pk], cap, rule)
        if study.state == Study.State.CLOSED:
            # No slot will be filled any more, so the data is final once the items have run out.
            offered_count = prefix_length + min(skipped_item_counts[pk], prefix_length)
            is_capped |= comparison.has_reached_cap or (
                comparison.state == Comparison.State.RUNNING
                and offered_count >= (1 - MAX_SKIPPED_SHARE) * tasks[pk]
            )
        prefix_length = tasks[pk] if is_capped else max(prefix_length, comparison.voted_item_count)
        statuses.append(ComparisonStatus(comparison, prefix_length, is_capped))
    return statuses


def load_votes(
    study: Study, statuses: list[ComparisonStatus], rule: StoppingRule
) -> SequentialVotes:
    """Return the counted answers, and the automatic ties that are due, as votes."""
    pair_codes = {status.comparison.pk: code for code, status in enumerate(statuses)}
    fields = [f"task__{field}" for field in TASK_FIELDS]
    answers = study.answers.filter_counted()
    rows: list[Any] = list(
        answers.values_list(*fields, "lease__slot__number", "participant__annotator", "values")
    )
    for row in study.tasks.filter(is_automatic_tie=True).values_list(*TASK_FIELDS):
        rows += [(*row, 0, NO_RATER, {})] * statuses[pair_codes[row[0]]].count_tie_answers(row[1])
    comparison_ids, indexes, task_ids, item_ids, conversations, numbers, raters, values = [
        *zip(*rows, strict=True)
    ] or [()] * 8
    pair = np.array([pair_codes[pk] for pk in comparison_ids], np.int64)
    order = [
        statuses[code].get_early_order(index, number)
        for code, index, number in zip(pair.tolist(), indexes, numbers, strict=True)
    ]
    clusters = [(name, 0 if name else pk) for name, pk in zip(conversations, item_ids, strict=True)]
    unit, cluster = renumber_codes(np.array(task_ids, np.int64)), encode_column(clusters).codes
    criteria = []
    for question in list_criteria(study):
        positions = (question.get_preferred_position(row.get(question.key, "")) for row in values)
        outcomes = np.array([OUTCOME_BY_POSITION[position] for position in positions], np.int64)
        criteria.append(Votes(unit, pair, cluster, np.array(raters, np.int64), outcomes))
    names = [(status.comparison.system_a, status.comparison.system_b) for status in statuses]
    pairs = encode_column([name for pair_names in names for name in pair_names]).codes.reshape(
        -1, 2
    )
    is_final = np.array([status.is_capped for status in statuses])
    return SequentialVotes(criteria, np.array(order, np.int64), pairs, is_final, rule)


def compute_statuses(study: Study) -> list[ComparisonStatus]:
    """Evaluate the stopping rule for each comparison, in primary key order."""
    rule = StoppingRule.model_validate(study.stopping_rule)
    if not (statuses := load_statuses(study, rule)):  # it is being rebuilt, or has no items
        return []
    is_needed = load_votes(study, statuses, rule).find_needed_pairs(study.get_inference())
    for status, flag in zip(statuses, is_needed.tolist(), strict=True):
        status.is_needed = flag
    return statuses


def list_next_looks(study: Study) -> list[tuple[Comparison, int | None]]:
    """Return each comparison with the item count of its next interim analysis, if it has one."""
    rule = StoppingRule.model_validate(study.stopping_rule)
    if not (statuses := load_statuses(study, rule)):
        return []
    votes = load_votes(study, statuses, rule)
    looks = compute_looks(votes.criteria[0], votes.order, len(statuses), rule)
    next_looks = []
    for index, status in enumerate(statuses):
        size = looks.get_next_size(index)
        is_reachable = size and size <= status.comparison.independent_item_count
        next_looks.append((status.comparison, size if is_reachable else None))
    return next_looks


def compute_required_answer_count(statuses: Iterable[ComparisonStatus]) -> int:
    """Return the study's required answer count as `apply_stopping_rule` would leave it, given all
    of its `statuses`."""
    overdue = Lease.objects.filter(slot=OuterRef("pk"), expires_at__lt=timezone.now())
    answer_count = 0
    for status in statuses:
        required = status.get_slots().exclude(state=State.CANCELLED)
        if status.state != Comparison.State.RUNNING:
            required = required.filter(~IS_OPEN, ~Exists(overdue), state=State.ACTIVE)
        elif not status.is_resumed:
            required = required.exclude(state=State.UNNEEDED)
        answer_count += required.count()
    return answer_count
