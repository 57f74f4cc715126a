"""The study lock, and the queue of answer slots.

Unless a function says otherwise, callers hold the study lock, which keeps queue positions in order.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from itertools import batched, groupby
from operator import itemgetter
from typing import Any

from django.db import connection
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.http import Http404
from django.utils import timezone

from annotation.models import Answer, AnswerSlot, Lease, Participant, Study, Task
from annotation.models.assignment import IS_OPEN
from core.db import sql
from core.db.batching import BATCH_SIZE, WriteThrottle
from core.db.transactions import open_write_transaction

ACTIVITY_WINDOW = timedelta(minutes=1)
OVERDUE_LEASES_QUERY = "WHERE study_id = %s AND expires_at < %s ORDER BY expires_at LIMIT 20"
# Any lease of a linked participant rules a task out, since it may yet be answered.
#
# The query must walk the queue's index and stop at the first match, whatever the planner's
# statistics. If PostgreSQL expects only one match, it tests every open slot and sorts them instead.
# It would for a new study's id, which "(SELECT %s)" hides, and for "IS NULL" in place of "<> 1".
# Scalar subqueries, unlike joins, probe the indexes by task, and one annotator may have very many
# leases and responses.
OPEN_SLOTS_QUERY = """
    WHERE base.study_id = (SELECT %s) AND base.queue_position > (SELECT %s)
    {condition}
    AND COALESCE(
        (
            SELECT 1 FROM annotation_lease AS lease
            WHERE lease.task_id = base.task_id
            AND lease.participant_id IN (
                SELECT id FROM annotation_participant WHERE annotator_id IN ({annotator_ids})
            )
            AND (lease.state NOT IN ('expired', 'retired') OR lease.participant_id <> %s)
            LIMIT 1
        ),
        (
            SELECT 1 FROM annotation_taskresponse AS task_response
            WHERE task_response.task_id = base.task_id
            AND (SELECT author_id FROM dialogues_response WHERE id = task_response.response_id)
                IN ({annotator_ids})
            LIMIT 1
        ),
        0
    ) <> 1
    ORDER BY base.queue_position"""


class DeletedStudyError(Study.DoesNotExist, Http404):
    """The study was deleted after the request loaded it."""


@contextmanager
def lock_study(study_id: int) -> Iterator[Study]:
    """Open a transaction that holds the study lock, and yield a fresh copy of the study."""
    with open_write_transaction():
        yield select_study_for_update(study_id)


def select_study_for_update(study_id: int) -> Study:
    """Take the study lock in the current write transaction, and return a fresh copy."""
    row_lock = "" if connection.vendor == "sqlite" else "FOR UPDATE"
    rows = sql.select_rows(Study, f"WHERE id = %s {row_lock}", study_id)
    if not rows or rows[0].state == Study.State.DELETING:
        raise DeletedStudyError
    return rows[0]


def find_open_slot(study: Study, participant: Participant) -> AnswerSlot | None:
    """Return the first open slot after `participant.queue_cursor` that they may be given."""
    return select_open_slot(study, participant, participant.queue_cursor, "")


def find_open_bot_slot(study: Study, participant: Participant, bot_id: int) -> AnswerSlot | None:
    """Like `find_open_slot`, for one bot's tasks. Bots are taken in turn, so it needs no cursor."""
    condition = f"AND (SELECT bot_id FROM annotation_task WHERE id = base.task_id) = {bot_id:d}"
    return select_open_slot(study, participant, 0, condition)


def select_open_slot(
    study: Study, participant: Participant, cursor: int, condition: str
) -> AnswerSlot | None:
    annotator_ids = participant.linked_annotator_ids
    placeholders = ", ".join(["%s"] * len(annotator_ids))
    query = OPEN_SLOTS_QUERY.format(annotator_ids=placeholders, condition=condition)
    parameters = (study.pk, cursor, *annotator_ids, participant.pk, *annotator_ids)
    return sql.select_first(AnswerSlot, query, *parameters)


def requeue_by_slot_number(study_id: int) -> None:
    """Queue every task's slot 0 before any slot 1, and so on, so that participants with a quota
    are not left with several slots of the same few tasks. Takes the study lock for each batch."""
    open_slots = AnswerSlot.objects.filter(IS_OPEN, study=study_id)
    fields = ("number", "queue_position")
    rows: list[Any] = list(open_slots.filter(number__gt=0).order_by(*fields).values_list(*fields))
    throttle = WriteThrottle()
    for _, group in groupby(rows, key=itemgetter(0)):
        for positions in batched((position for _, position in group), BATCH_SIZE, strict=False):
            with lock_study(study_id) as study:
                offset = study.last_queue_position + 1 - positions[0]
                batch = open_slots.filter(queue_position__in=positions)
                batch.update(queue_position=F("queue_position") + offset)
                study.last_queue_position = positions[-1] + offset
                sql.update_row(study, "last_queue_position")
            throttle.pause()


def add_required_answers(task_ids: Sequence[int], count: int) -> None:
    tasks = Task.objects.filter(pk__in=task_ids)
    tasks.update(required_answer_count=F("required_answer_count") + count)


def take_slot(slot: AnswerSlot) -> None:
    """Remove `slot` from the queue, for a lease."""
    if slot.state == AnswerSlot.State.UNNEEDED:
        add_required_answers([slot.task_id], 1)
    slot.queue_position, slot.state = None, AnswerSlot.State.ACTIVE
    sql.update_row(slot, "queue_position", "state")


def assign_open_slots(leases: Sequence[Lease]) -> list[Lease]:
    """Give each lease an unassigned slot of its task, and return the leases that got one."""
    is_unopened = Q(state__in=[AnswerSlot.State.SCHEDULED, AnswerSlot.State.UNNEEDED])
    task_slots = AnswerSlot.objects.filter(task__in=[lease.task_id for lease in leases])
    slots_by_task: dict[int | None, list[AnswerSlot]] = defaultdict(list)
    for slot in task_slots.filter(IS_OPEN | is_unopened).order_by("number"):
        slots_by_task[slot.task_id].append(slot)
    assigned_leases = []
    for lease in leases:
        if candidates := slots_by_task[lease.task_id]:
            slot = max(candidates, key=lambda slot: get_slot_priority(slot, lease))
            candidates.remove(slot)
            take_slot(slot)
            lease.slot_id = slot.pk
            sql.update_row(lease, "slot")
            assigned_leases.append(lease)
    return assigned_leases


def get_slot_priority(slot: AnswerSlot, lease: Lease) -> tuple[bool, bool]:
    """Prefer the slot that the early-stopping test reads, then the permutation that was shown."""
    is_first_vote = slot.schedule_index is not None and slot.number == 0
    return is_first_vote, slot.permutation_index == lease.permutation_index


def end_lease(lease: Lease, state: Lease.State) -> None:
    """Save `lease` in `state`, without reopening its slot."""
    lease.state, lease.expires_at = state, None
    sql.update_row(lease, "state", "expires_at", "slot")


def release_lease(study: Study, lease: Lease, state: Lease.State) -> None:
    """Save `lease` in `state`, and reopen its slot."""
    end_lease(lease, state)
    if lease.slot_id:
        reopen_slots(study, [lease.slot_id])


def reopen_slots(study: Study, slot_ids: Sequence[int]) -> None:
    """Give each slot to the oldest surplus answer to its task, or else append it to the queue."""
    active_slots = AnswerSlot.objects.filter(pk__in=slot_ids, state=AnswerSlot.State.ACTIVE)
    erased_tasks = Task.objects.filter(slots__in=slot_ids).filter_erased()
    cancel_slots(active_slots.filter(task__in=erased_tasks))
    freed_slots = list(active_slots.order_by("pk"))
    # A nested lock has its own copy of the study, and may have advanced this counter.
    study.refresh_from_db(fields=["last_queue_position"])
    surplus_by_task: dict[int | None, list[Answer]] = defaultdict(list)
    if study.state != Study.State.CLOSED:
        answers = Answer.objects.filter(task__in=[slot.task_id for slot in freed_slots])
        for answer in answers.filter(status=Answer.Status.SURPLUS).order_by("-pk"):
            surplus_by_task[answer.task_id].append(answer)
    for slot in freed_slots:
        if surplus_by_task[slot.task_id]:
            answer = surplus_by_task[slot.task_id].pop()
            Lease.objects.filter(pk=answer.lease_id).update(slot=slot)
            Answer.objects.filter(pk=answer.pk).update(status=Answer.Status.COUNTED)
        else:
            slot.queue_position = study.last_queue_position = study.last_queue_position + 1
            sql.update_row(slot, "queue_position")
    study.save(update_fields=["last_queue_position"])


def expire_overdue_leases(study: Study) -> None:
    """Release the oldest overdue leases. The query's limit bounds the work of one request."""
    now = sql.adapt_time(timezone.now())
    for lease in sql.select_rows(Lease, OVERDUE_LEASES_QUERY, study.pk, now):
        release_lease(study, lease, Lease.State.EXPIRED)


def cancel_slots(slots: QuerySet[AnswerSlot]) -> None:
    """Cancel those of `slots` that have no answer, and lower their tasks' required counts."""
    has_answer = Exists(Lease.objects.filter(slot=OuterRef("pk"), state=Lease.State.ANSWERED))
    empty_slots = list(slots.exclude(state=AnswerSlot.State.CANCELLED).exclude(has_answer))
    Lease.objects.filter(slot__in=empty_slots).update(slot=None)
    rows = AnswerSlot.objects.filter(pk__in=[slot.pk for slot in empty_slots])
    rows.update(state=AnswerSlot.State.CANCELLED, queue_position=None)
    required_slots = (slot for slot in empty_slots if slot.state != AnswerSlot.State.UNNEEDED)
    counts = Counter(slot.task_id for slot in required_slots)
    for count in set(counts.values()):
        add_required_answers([task_id for task_id in counts if counts[task_id] == count], -count)


def has_recent_lease() -> bool:
    """Return whether any annotator was given a task within `ACTIVITY_WINDOW`. Needs no lock."""
    latest_lease = sql.select_first(Lease, "ORDER BY id DESC")
    return latest_lease is not None and latest_lease.started_at > timezone.now() - ACTIVITY_WINDOW


def retire_leases(study: Study) -> None:
    """Retire every unanswered lease, so that no answer to what was displayed is accepted."""
    leases = Lease.objects.filter(participant__study=study)
    held_leases = leases.filter(state=Lease.State.HELD).exclude(slot=None)
    slot_ids = list(held_leases.values_list("slot", flat=True))
    leases.filter(state__in=[Lease.State.HELD, Lease.State.EXPIRED]).update(
        state=Lease.State.RETIRED, expires_at=None
    )
    reopen_slots(study, slot_ids)
    study.participants.update(check_count=0, undoable_lease=None)
