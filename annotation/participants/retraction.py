"""Deleting texts that their authors retracted, by undo, withdrawal or erasure.

Such a text is removed from the database, so no export, report or API reply has to filter it out.
"""

from contextlib import suppress
from typing import Any

from django.db.models import Q, QuerySet

from annotation.assignment import attention_checks, slots
from annotation.models import AnswerSlot, AttentionCheck, Lease, Study, Task, TaskResponse
from dialogues.messages import ERASED_TEXT
from dialogues.models import Response


def erase_responses(responses: QuerySet[Response]) -> None:
    """Delete `responses`. One that a task references becomes a placeholder, so that existing
    judgements stay valid; its task is cancelled. Requires a transaction."""
    rows = list(responses.select_for_update(of=["self"]).values_list("pk", "text", "messages"))
    if not rows:
        return
    response_ids = {pk for pk, _, _ in rows}
    texts = {text for _, text, _ in rows}
    texts |= {message["content"] for _, _, messages in rows for message in messages or ()}
    references = TaskResponse.objects.filter(response__in=response_ids)
    tasks = Task.objects.filter(pk__in=references.values("task"))
    for study_id in sorted(set(tasks.values_list("study", flat=True))):
        # A study that is being deleted serves no tasks.
        with suppress(Study.DoesNotExist), slots.lock_study(study_id) as study:
            cancel_tasks(study, tasks.filter(study=study))
            erase_exercise_copies(study, texts)
    is_affected = Q(related_response__in=response_ids) | Q(unrelated_response__in=response_ids)
    AttentionCheck.objects.filter(is_affected).delete()
    referenced_ids = set(references.values_list("response", flat=True))
    Response.objects.filter(pk__in=response_ids - referenced_ids).delete()
    Response.objects.filter(pk__in=referenced_ids).update(
        text=ERASED_TEXT, messages=None, is_erased=True, author=None, answer=None, details=None
    )


def cancel_tasks(study: Study, tasks: QuerySet[Task]) -> None:
    """Cancel the unanswered slots of `tasks` and retire their leases. Requires the study lock."""
    slots.cancel_slots(AnswerSlot.objects.filter(task__in=tasks))
    leases = Lease.objects.filter(task__in=tasks, state__in=[Lease.State.HELD, Lease.State.EXPIRED])
    leases.update(state=Lease.State.RETIRED, expires_at=None)
    study.participants.filter(undoable_lease__task__in=tasks).update(undoable_lease=None)


def erase_texts(response: str | list[dict[str, str]], texts: set[str]) -> Any:
    """Return `response` without `texts`. A check can have one of them as a message."""
    if isinstance(response, str):
        return ERASED_TEXT if response in texts else response
    return [message | {"content": erase_texts(message["content"], texts)} for message in response]


def erase_exercise_copies(study: Study, texts: set[str]) -> None:
    """Erase `texts` from generated attention checks and rehearsals, whose leases hold copies."""
    leases = Lease.objects.filter(participant__study=study, task=None, is_practice=False)
    for lease in leases.select_related("participant"):
        if not lease.exercise:
            continue
        responses = [erase_texts(response, texts) for response in lease.exercise["responses"]]
        if responses == lease.exercise["responses"]:
            continue
        lease.exercise["responses"] = responses
        lease.save(update_fields=["exercise"])
        study.participants.filter(undoable_lease=lease).update(undoable_lease=None)
        if lease.state == Lease.State.HELD:
            attention_checks.release_lease(study, lease.participant, lease, Lease.State.RETIRED)
