"""Rows written directly to a benchmark server's database. `Server.run_fixture` calls these."""

import json
from collections.abc import Callable
from typing import Any

from django.db import connection, transaction

from annotation.kinds import get_kind
from annotation.models import Annotator, Flag, Participant, Study
from annotation.participants import joining
from core.db import sql

# SQLite only. INSERT ... SELECT, because a benchmark needs up to a million answers.
INSERT_LEASES = """
    INSERT INTO annotation_lease (
        public_id, study_id, participant_id, task_id, slot_id,
        is_practice, permutation_index, state, started_at
    )
    SELECT
        lower(hex(randomblob(12))), study_id, %s, task_id, id,
        0, permutation_index, 'answered', datetime('now', '-1 hour')
    FROM annotation_answerslot
    WHERE study_id = %s AND number = %s AND task_id <= %s
"""
INSERT_ANSWERS = """
    INSERT INTO annotation_answer (
        lease_id, study_id, task_id, participant_id,
        status, created_at, duration_seconds, is_pasted, previously_assigned, "values"
    )
    SELECT
        id, study_id, task_id, participant_id,
        'counted', started_at, 4, 0, 0,
        json_object(
            'naturalness', substr('ab', 1 + (random() & 1), 1),
            'appropriateness', substr('ab', 1 + (random() & 1), 1)
        )
    FROM annotation_lease
    WHERE participant_id = %s
"""
# The parameters are the first participant's id, the participant count and the study's id.
INSERT_SHARED_LEASES = """
    INSERT INTO annotation_lease (
        public_id, study_id, participant_id, task_id, slot_id,
        is_practice, permutation_index, state, started_at
    )
    SELECT
        printf('%%024d', id), study_id, %s + (task_id + 7 * number) %% %s, task_id, id,
        0, permutation_index, 'answered', datetime('now', '-1 hour')
    FROM annotation_answerslot
    WHERE study_id = %s
"""
INSERT_EMPTY_ANSWERS = """
    INSERT INTO annotation_answer (
        lease_id, study_id, task_id, participant_id,
        status, created_at, duration_seconds, is_pasted, previously_assigned, "values"
    )
    SELECT id, study_id, task_id, participant_id, 'counted', started_at, 4 + id %% 9, 0, 0, '{}'
    FROM annotation_lease
    WHERE study_id = %s
"""
INSERT_CONVERSATIONS = """
    INSERT INTO annotation_conversation (study_id, lease_id, participant_id, task_id)
    SELECT study_id, id, participant_id, task_id FROM annotation_lease WHERE study_id = %s
"""
INSERT_TURNS = """
    INSERT INTO annotation_chatturn (
        conversation_id, position, client_id, content, reply, state, error,
        created_at, visible_at, finished_at, claimable_at, attempt_count, failure_count
    )
    SELECT
        id, column1, column1, 'Message ' || id, 'Reply ' || id, 'replied', '',
        datetime('now', '-2 seconds'), datetime('now'), datetime('now'), datetime('now'), 1, 0
    FROM annotation_conversation
    CROSS JOIN (VALUES (0), (1), (2))
    WHERE study_id = %s
"""
FLAG_COUNT = 1_000


def insert_answers(study_name: str, participant_count: int, task_count: int) -> str:
    """Add participants who have each answered the first `task_count` tasks at random.

    Return the bearer token of the last participant.
    """
    study = Study.objects.get(name=study_name)
    last_task_id = study.tasks.order_by("pk")[task_count - 1].pk
    for slot_number in range(participant_count):
        request = joining.JoinRequest(None, "", "")
        participant, token = joining.join_study(joining.resolve_join_code(study.code), request)
        slots = study.slots.filter(number=slot_number, task__lte=last_task_id)
        with transaction.atomic():
            sql.execute(INSERT_LEASES, participant.pk, study.pk, slot_number, last_task_id)
            sql.execute(INSERT_ANSWERS, participant.pk)
            participant.queue_cursor = slots.latest("task").queue_position
            participant.answer_count = task_count
            participant.save()
            slots.update(queue_position=None)
    return token


@transaction.atomic
def answer_every_slot(study: Study, participant_count: int) -> None:
    """Add participants who share the slots evenly, and some flags. The answers have no values."""
    annotators = Annotator.objects.bulk_create(Annotator() for _ in range(participant_count))
    participants = Participant.objects.bulk_create(
        Participant(study=study, annotator=annotator) for annotator in annotators
    )
    sql.execute(INSERT_SHARED_LEASES, participants[0].pk, participant_count, study.pk)
    sql.execute(INSERT_EMPTY_ANSWERS, study.pk)
    study.slots.update(queue_position=None)
    Flag.objects.bulk_create(
        Flag(study=study, lease=lease, comment="The reply is cut off.")
        for lease in study.leases.all()[:FLAG_COUNT]
    )
    if get_kind(study.kind).has_bots:
        sql.execute(INSERT_CONVERSATIONS, study.pk)
        sql.execute(INSERT_TURNS, study.pk)


@transaction.atomic
def replace_values(study: Study, draw_values: Callable[[], dict[str, Any]]) -> None:
    rows = [(json.dumps(draw_values()), pk) for pk in study.answers.values_list("pk", flat=True)]
    with connection.cursor() as cursor:
        cursor.executemany('UPDATE annotation_answer SET "values" = %s WHERE id = %s', rows)
