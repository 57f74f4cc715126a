"""Random answers, written directly to a benchmark server's database from `segue shell`."""

import random
from typing import Any

from annotation.kinds import get_questions
from annotation.models import Study
from benchmarks import fixtures

ANNOTATOR_COUNT = 60
MAX_SPAN_START, SPAN_LENGTH = 6, 5


def draw_label(question: Any, response_count: int, rng: random.Random) -> Any:
    match question.name:
        case "preference":
            return rng.choice(["a", "b", "tie"])
        case "ranking":
            return rng.sample(range(1, response_count + 1), response_count)
        case "slider":
            return rng.randrange(101)
        case "text":
            return f"Comment {rng.randrange(10_000)}"
    values = [choice.value for choice in question.choices]
    if question.name == "choice":
        return rng.choice(values)
    values = [value for value in values if rng.random() < 0.3]
    if question.name == "multi_choice":
        return values
    start = rng.randrange(MAX_SPAN_START)
    return [{"start": start, "end": start + SPAN_LENGTH, "category": value} for value in values]


def answer_study(name: str) -> None:
    study, rng = Study.objects.get(name=name), random.Random(0)
    questions, response_count = get_questions(study), len(study.systems)
    fixtures.answer_every_slot(study, ANNOTATOR_COUNT)
    fixtures.replace_values(
        study, lambda: {row.key: draw_label(row, response_count, rng) for row in questions}
    )
