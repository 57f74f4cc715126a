"""Opening a sequential study's slots on demand, and throttling. Callers hold the study lock."""

import random
from datetime import timedelta

from django.db.models import Count, Sum
from django.utils import timezone

from annotation.assignment import bot_order, slots
from annotation.kinds import get_kind
from annotation.models import AnswerSlot, Participant, Study
from annotation.models.assignment import HAS_SCHEDULE
from annotation.sequential.criteria import list_criteria

MIN_WINDOW_SIZE, MAX_WINDOW_SIZE = 8, 512  # slots opened at once
UNTHROTTLED_ANSWERS_PER_COMPARISON = 10
MAX_ANSWER_SHARE = 0.4
MAX_THROTTLED_COUNT = 2  # no more annotators can exceed MAX_ANSWER_SHARE at once
ABSENCE_TIMEOUT = timedelta(minutes=5)


def find_open_slot(study: Study, participant: Participant) -> AnswerSlot | None:
    """Return the participant's next slot in any study. A sequential study opens its slots a window
    at a time, round-robin by comparison. A short queue gets reopened slots taken soon."""
    if study.is_rebuilding:
        return None
    if get_kind(study.kind).has_bots:
        return bot_order.find_open_slot(study, participant)
    window_size = MIN_WINDOW_SIZE
    while (open_slot := slots.find_open_slot(study, participant)) is None and study.stopping_rule:
        participant.queue_cursor = study.last_queue_position
        scheduled = study.slots.filter(HAS_SCHEDULE, state=AnswerSlot.State.SCHEDULED)
        if not (window := list(scheduled.order_by("schedule_index", "pk")[:window_size])):
            return None
        # In a fixed order, annotators who answer round-robin would each see only one comparison.
        rng = random.Random(f"turns:{study.seed}:{study.last_queue_position}")
        for slot in sorted(window, key=lambda slot: (slot.schedule_index, rng.random())):
            slot.state = AnswerSlot.State.ACTIVE
            slot.queue_position = study.last_queue_position = study.last_queue_position + 1
        AnswerSlot.objects.bulk_update(window, ["state", "queue_position"])
        study.save(update_fields=["last_queue_position"])
        window_size = min(2 * window_size, MAX_WINDOW_SIZE)
    return open_slot


def is_throttled(study: Study, participant: Participant) -> bool:
    """Return whether `participant` must wait, having given too large a share of the answers.

    A population verdict needs several annotators, so one fast annotator could only use up the cap.
    Nobody waits for colleagues who have joined but are not at work.
    """
    if not study.stopping_rule or study.inference == "panel" or participant.quota is not None:
        return False
    pair_count = study.stopping_rule["hypotheses"] / len(list_criteria(study))
    allowance = UNTHROTTLED_ANSWERS_PER_COMPARISON * (
        len(study.systems) - 1 if study.is_best_system_search else pair_count
    )
    if participant.answer_count < allowance:
        return False
    # `participant.answer_count` may not have been saved yet.
    colleagues = study.participants.exclude_rehearsals().exclude(pk=participant.pk)
    totals = colleagues.aggregate(answers=Sum("answer_count", default=0), colleagues=Count("pk"))
    answer_total = totals["answers"] + participant.answer_count
    max_share = max(MAX_ANSWER_SHARE, 1 / study.answers_per_task)
    if participant.answer_count < allowance + max_share * answer_total:
        return False
    now = timezone.now()
    recent_leases = study.leases.filter(expires_at__gt=now, started_at__gt=now - ABSENCE_TIMEOUT)
    return not totals["colleagues"] or recent_leases.exclude(participant=participant).exists()
