"""Storing and loading a judge's votes."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from annotation.models import Participant
from annotation.questions.base import Question
from annotation.questions.parts import Address
from inference.completions import FAILURE_LABELS
from inference.judges.models import NO_PART, Judge, JudgeVote
from inference.judges.questions import compute_question_digest, list_judged_questions
from inference.judges.targets import JudgedTask, VoteTarget

UNPARSED = "unparsed"
MISSING_VOTE_LABELS = FAILURE_LABELS | {UNPARSED: "no verdict could be read"}
MAX_RATIONALE_LENGTH = 20_000
MAX_FILTERED_KEYS = 500


class Vote(NamedTuple):
    target: VoteTarget
    label: str  # as an answer stores it, or "" if there is a `failure`
    failure: str = ""
    rationale: str = ""
    id: int = 0  # of the row, once it is stored


def get_questions_by_digest(judge: Judge) -> dict[str, Question]:
    return {
        compute_question_digest(question, is_prompted=judge.settings is not None): question
        for question in list_judged_questions(judge.study)
    }


def load_votes(
    judge: Judge, tasks: Collection[JudgedTask], with_rationales: bool = False
) -> list[Vote]:
    """Return the votes on `tasks` that answer the study's current questions."""
    questions, tasks_by_key = get_questions_by_digest(judge), {task.key: task for task in tasks}
    rows = judge.votes.filter(question_digest__in=questions).order_by("pk")
    if len(tasks) <= MAX_FILTERED_KEYS:
        rows = rows.filter(task_key__in=tasks_by_key)
    fields = ["task_key", "question_digest", "position", "turn", "permutation_index", "pk"]
    fields += ["label", "failure", *["rationale"] * with_rationales]
    votes = []
    for key, digest, position, turn, order, pk, *cells in rows.values_list(*fields).iterator():
        if task := tasks_by_key.get(key):
            address = Address(*(None if part == NO_PART else part for part in (position, turn)))
            vote = Vote(VoteTarget(task, questions[digest], address, order), *cells)
            votes.append(vote._replace(id=pk))
    return votes


def store_votes(judge: Judge, votes: Sequence[Vote]) -> None:
    """Requires the study lock, and that `votes` are on tasks which were loaded under it.

    An undo deletes a text but keeps its answer, so it would not delete a rationale that quotes the
    text. None is stored while that can happen.
    """
    digests = {question.key: digest for digest, question in get_questions_by_digest(judge).items()}
    writing_ids = {pk for vote in votes for pk in vote.target.task.writing_ids if pk}
    writers = Participant.objects.filter(undoable_lease__answer__in=writing_ids)
    undoable_ids = set(writers.values_list("undoable_lease__answer", flat=True))
    rows = [
        JudgeVote(
            judge=judge,
            item_id=task.item_id,
            task_key=task.key,
            question_digest=digests[question.key],
            position=NO_PART if position is None else position,
            turn=NO_PART if turn is None else turn,
            permutation_index=permutation_index,
            label=label,
            failure=failure,
            rationale=text[:MAX_RATIONALE_LENGTH]
            if undoable_ids.isdisjoint(task.writing_ids)
            else "",
            first_writing_id=task.writing_ids[0],
            second_writing_id=task.writing_ids[-1],
        )
        for (task, question, (position, turn), permutation_index), label, failure, text, _ in votes
    ]
    # A cancelled job's last chunk may be stored concurrently with its successor's.
    JudgeVote.objects.bulk_create(rows, ignore_conflicts=True)


def count_failures(votes: Collection[Vote]) -> dict[str, int]:
    return dict(Counter(vote.failure for vote in votes if vote.failure).most_common())


def format_failures(counts: dict[str, int]) -> str:
    return ", ".join(f"{MISSING_VOTE_LABELS[cause]} ({count:,})" for cause, count in counts.items())
