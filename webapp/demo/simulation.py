"""The demo's finished study, whose answers come from a seeded script."""

import random
from collections.abc import Iterator, Sequence

from django.db import transaction

from annotation import lifecycle
from annotation.models import Annotator, Answer, Lease, Participant, Study, Task
from annotation.models.participants import SIMULATED_PREFIX
from annotation.studies import creation
from core.actors import SYSTEM

STUDY_NAME = "demo-simulated"
DATASET_NAME = "demo-advice"
SEED = 1
ANNOTATOR_COUNT = 12
ANSWERS_PER_TASK = 3
# Each system's mean quality on each question, in standard deviations of an annotator's noise.
QUALITY_BY_SYSTEM = {
    "detailed": {"naturalness": 0.7, "appropriateness": 2.0},
    "concise": {"naturalness": 2.0, "appropriateness": 1.9},
    "evasive": {"naturalness": 0.4, "appropriateness": 0.0},
}
RESPONSE_STANDARD_DEVIATION = 0.8
TIE_MARGIN = 0.5


@transaction.atomic
def create_simulated_study() -> None:
    """Create the study closed and complete. One transaction keeps real annotators out of it."""
    options = creation.StudyOptions(
        name=STUDY_NAME,
        dataset=DATASET_NAME,
        preset="c2t2-pairwise",
        per_item=ANSWERS_PER_TASK,
        seed=SEED,
    )
    study = creation.create_study(options, SYSTEM)
    study.is_simulated, study.is_link_open = True, False
    study.save(update_fields=["is_simulated", "is_link_open"])
    participants = [add_participant(study, number) for number in range(1, ANNOTATOR_COUNT + 1)]
    answers = list(simulate_answers(study, participants))
    Lease.objects.bulk_create(answer.lease for answer in answers)
    Answer.objects.bulk_create(answers)
    Participant.objects.bulk_update(participants, ["answer_count"])
    study.slots.update(queue_position=None)
    lifecycle.apply_transition(study, "close")


def add_participant(study: Study, number: int) -> Participant:
    annotator, _ = Annotator.objects.get_or_create(pseudonym=f"{SIMULATED_PREFIX}{number:02}")
    return study.participants.create(annotator=annotator)


def simulate_answers(study: Study, participants: Sequence[Participant]) -> Iterator[Answer]:
    """Yield an unsaved answer and lease for each slot, and count it in its participant."""
    rng = random.Random(SEED)
    keys = [question.key for question in study.config.questions]
    tasks = study.tasks.filter_answerable().order_by("pk")
    for task in tasks.prefetch_related("slots", "task_responses__response__system"):
        margins = {key: compute_margin(task, key) for key in keys}
        slots = sorted(task.slots.all(), key=lambda slot: slot.number)
        for slot, participant in zip(slots, rng.sample(participants, len(slots)), strict=True):
            participant.answer_count += 1
            fields = {"study": study, "task": task, "participant": participant}
            lease = Lease(
                slot=slot,
                permutation_index=slot.permutation_index,
                state=Lease.State.ANSWERED,
                **fields,
            )
            yield Answer(
                lease=lease,
                values={key: choose_label(rng.gauss(margins[key])) for key in keys},
                status=Answer.Status.COUNTED,
                duration_seconds=rng.uniform(10, 30),
                **fields,
            )


def compute_margin(task: Task, question_key: str) -> float:
    """Return the first response's quality minus the second's. A text's quality is fixed."""
    qualities = {}
    for entry in task.task_responses.all():
        mean = QUALITY_BY_SYSTEM.get(entry.response.system.name, {}).get(question_key, 0)
        rng = random.Random(f"{question_key}:{entry.response.text}")
        qualities[entry.position] = rng.gauss(mean, RESPONSE_STANDARD_DEVIATION)
    return qualities[0] - qualities[1]


def choose_label(margin: float) -> str:
    if abs(margin) < TIE_MARGIN:
        return "tie"
    return "a" if margin > 0 else "b"
