"""The share of each transition strategy, from a strategy study's labels."""

from collections import Counter, defaultdict
from typing import Any

from annotation.kinds import get_kind, get_questions
from annotation.models import Study
from annotation.quality.adjudication import Dispute, get_current_rulings
from dialogues.models import Response, System

QUESTION_KEY = "strategy"


def compute_strategy_shares(study: Study, systems: list[System]) -> dict[str, Any] | None:
    """Count each text under its adjudicated label, or else its majority label, if it has one."""
    question = next((row for row in get_questions(study) if row.key == QUESTION_KEY), None)
    if not question or question.measurement != "scale" or question.has_parts or not question.labels:
        return None
    if get_kind(study.kind).get_single_responses(study) is None:
        return None
    votes_by_task: dict[int, Counter[str]] = defaultdict(Counter)
    responses = Response.objects.filter_usable().filter(system__in=systems)
    answers = study.answers.filter_counted().filter(task__task_responses__response__in=responses)
    for task_id, values in answers.values_list("task", "values"):
        if QUESTION_KEY in values:
            votes_by_task[task_id][values[QUESTION_KEY]] += 1
    if not votes_by_task:
        return None
    rulings, label_counts = get_current_rulings(study), Counter[str]()
    for task_id, votes in votes_by_task.items():
        [(label, count)] = votes.most_common(1)
        if ruling := rulings.get(Dispute(task_id, QUESTION_KEY)):
            label_counts[str(ruling.label)] += 1
        elif 2 * count > votes.total():
            label_counts[label] += 1
    choices = [choice for choice in question.choices if not question.is_missing(choice.value)]
    total = sum(label_counts[choice.value] for choice in choices)
    labels = [
        {
            "label": choice.value,
            "title": choice.label or choice.value,
            "texts": label_counts[choice.value],
            "percent": 100 * label_counts[choice.value] / total if total else None,
        }
        for choice in choices
    ]
    unsettled_count = len(votes_by_task) - total
    return {"study": study.name, "texts": total, "unsettled": unsettled_count, "labels": labels}
