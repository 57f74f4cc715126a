"""How much work a participant has left, and how they submit a finished crowd assignment."""

import math
from typing import Any

from annotation.assignment import attention_checks
from annotation.kinds import get_kind
from annotation.models import Answer, Lease, Participant, Study


def has_quota_left(participant: Participant) -> bool:
    """Attention checks do not count towards `participant.quota`."""
    if participant.quota is None:
        return True
    check_count = participant.answers.filter(status=Answer.Status.CHECK).count()
    return participant.answer_count - check_count < participant.quota


def get_completion(study: Study, participant: Participant) -> dict[str, Any] | None:
    """Return how to submit the crowd assignment, unless they declined all the work offered."""
    if not participant.completion or participant.is_timed_out:
        return None
    if participant.status == Participant.Status.WITHDRAWN:
        return participant.completion if participant.answer_count else None
    if study.state == Study.State.CLOSED:
        return participant.completion
    leases = Lease.objects.exclude(task=None).filter(
        participant__study=study, participant__annotator__in=participant.linked_annotator_ids
    )
    has_skipped = leases.filter(state=Lease.State.SKIPPED).exists()
    done_states = [Lease.State.ANSWERED, Lease.State.INTERRUPTED]
    if has_skipped and not leases.filter(state__in=done_states).exists():
        return None
    return participant.completion


def estimate_remaining_count(study: Study, participant: Participant, held_lease: Lease) -> int:
    """Return about how many tasks remain, including `held_lease`, if nobody else takes them. Each
    answer lowers it by one, so it does not reveal which tasks are attention checks."""
    is_holding_check = attention_checks.is_check(participant, held_lease)
    done_check_count = participant.check_count - is_holding_check
    done_task_count = participant.answer_count - done_check_count
    if participant.quota is None:
        cursor = 0 if get_kind(study.kind).has_bots else participant.queue_cursor
        queue_length = study.last_queue_position - cursor
        available_count = math.ceil(queue_length / study.answers_per_task) + (not is_holding_check)
        if study.stopping_rule:  # its slots are queued on demand
            available_count += study.task_count
    else:
        available_count = participant.quota - done_task_count
    task_count = max(0, min(available_count, study.task_count - done_task_count))
    check_count = 0
    if attention_checks.has_checks(study) and not participant.is_rehearsal:
        check_count = attention_checks.estimate_check_count(study, done_task_count + task_count)
        check_count -= done_check_count
    return max(1, task_count + max(is_holding_check, check_count))
