"""Studies whose answers are written straight to the database, which is faster than the API."""

from annotation.assignment.content import load_task_content
from annotation.kinds import get_kind
from annotation.models import Answer, Lease
from annotation.participants import statuses
from dialogues.messages import Message, dump_response
from dialogues.models import Response
from tests.support import samples
from tests.support.raters import Rater


def make_question(key, type=None, choices="", **settings):
    choices = [{"value": value} for value in choices.split()]
    return {"key": key, "prompt": f"{key}?", "type": type, "choices": choices, **settings}


def create_study(dataset, kind, *questions, **settings):
    return samples.create_sample_study(dataset, kind, config={"questions": questions}, **settings)


def make_dialogues(turn_count=2, **filters):
    """Turn each response into a dialogue in which every assistant turn has its text."""
    for response in Response.objects.filter(**filters):
        turns = [Message("user", "Go on."), Message("assistant", response.text)] * turn_count
        response.text, response.messages = dump_response(tuple(turns[1:]))
        response.save()


def add_answers(study, *strategies):
    """Let one simulated annotator for each strategy answer every task, and return their
    participants. A strategy maps a task's index and its displayed responses to what is sent."""
    kind, tasks = get_kind(study.kind), study.tasks.filter_answerable().order_by("pk")
    participants = [
        statuses.find_participant(study, Rater(study.link).pseudonym) for _ in strategies
    ]
    study.leases.all().delete()
    contents = {task.pk: load_task_content(task.pk) for task in tasks}
    slots = {(slot.task_id, slot.number): slot for slot in study.slots.all()}
    answers = []
    for number, (participant, strategy) in enumerate(zip(participants, strategies, strict=True)):
        for index, (task_id, content) in enumerate(contents.items()):
            slot = slots[task_id, number]
            permutation_index = slot.permutation_index
            sent = strategy(index, kind.arrange_responses(content.responses, permutation_index))
            shared = {"study": study, "participant": participant, "task_id": task_id}
            lease = Lease(
                slot=slot, permutation_index=permutation_index, state="answered", **shared
            )
            values = kind.clean_answer(study, content, permutation_index, sent)
            answers.append(
                Answer(lease=lease, values=values, status="counted", duration_seconds=9, **shared)
            )
    Lease.objects.bulk_create(answer.lease for answer in answers)
    Answer.objects.bulk_create(answers)
    study.slots.filter(number__lt=len(strategies)).update(queue_position=None)
    return participants
