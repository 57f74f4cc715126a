"""A study's tasks as judges see them, and the votes that each needs."""

from collections.abc import Collection, Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from annotation.models import Study, TaskResponse
from annotation.permutations import get_permutation
from annotation.questions.base import Question
from annotation.questions.parts import Address, Display
from dialogues.messages import ResponseContent, load_response

TASK_LOOKUPS = [
    *("task", "task__item", "task__item__key", "task__item__conversation"),
    "task__is_automatic_tie",
]
RESPONSE_LOOKUPS = [
    *("response", "response__system__name", "response__answer"),
    *("response__text", "response__messages"),
]


class JudgedTask(NamedTuple):
    """The tuples have an element for each response, in stored order."""

    id: int
    item_id: int
    item_key: str
    conversation: str
    is_automatic_tie: bool
    key: str  # its responses' ids, joined by commas. Unlike `id`, it survives a redesign
    systems: tuple[str, ...]
    writing_ids: tuple[int | None, ...]  # the answer in which an annotator wrote the response
    responses: tuple[ResponseContent, ...]

    def get_display(self, permutation_index: int = 0) -> Display:
        return Display(self.responses, get_permutation(len(self.responses), permutation_index))


class VoteTarget(NamedTuple):
    """What one vote is about."""

    task: JudgedTask
    question: Question
    address: Address
    permutation_index: int

    @property
    def key(self) -> tuple[str, str, Address, int]:
        return self.task.key, self.question.key, self.address, self.permutation_index


def load_tasks(study: Study, task_ids: Collection[int] | None = None) -> list[JudgedTask]:
    """Return the tasks that have no erased response, in the order of their ids."""
    tasks = study.tasks.filter_erased(False)
    tasks = tasks if task_ids is None else tasks.filter(pk__in=task_ids)
    entries = TaskResponse.objects.filter(task__in=tasks).order_by("task", "position")
    rows = entries.values_list(*TASK_LOOKUPS, *RESPONSE_LOOKUPS).iterator()
    judged_tasks = []
    for cells, group in groupby(rows, itemgetter(slice(len(TASK_LOOKUPS)))):
        *_, ids, systems, writing_ids, texts, messages = zip(*group, strict=True)
        responses = tuple(map(load_response, texts, messages, strict=True))
        key = ",".join(map(str, ids))
        judged_tasks.append(JudgedTask._make([*cells, key, systems, writing_ids, responses]))
    return judged_tasks


def iterate_targets(task: JudgedTask, questions: list[Question]) -> Iterator[VoteTarget]:
    """Yield each part of each question in every display order. Identical texts are not judged."""
    # With one response or two, there are as many orders as responses.
    for permutation_index in range(0 if task.is_automatic_tie else len(task.responses)):
        for question in questions:
            for address in task.get_display().list_addresses(question):
                yield VoteTarget(task, question, address, permutation_index)
