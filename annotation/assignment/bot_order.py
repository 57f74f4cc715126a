"""Choosing a participant's next task where tasks have bots. Callers hold the study lock."""

from collections import Counter

from annotation.assignment import slots
from annotation.models import AnswerSlot, ChatUsage, Conversation, Lease, Participant, Study
from annotation.models.assignment import IS_OPEN
from annotation.permutations import get_williams_row
from dialogues.models import System


def find_open_slot(study: Study, participant: Participant) -> AnswerSlot | None:
    """Return a slot for the participant's unfinished conversation, or else for their next bot.
    There is none once the remaining model calls cannot complete a conversation."""
    if slot := find_resumable_slot(participant):
        return slot
    remaining_count = ChatUsage.get_call_limit(study) - study.chat_usage.call_count
    if remaining_count < study.config.min_turns:
        return None
    for bot_id in order_bots(study, participant):
        if slot := slots.find_open_bot_slot(study, participant, bot_id):
            return slot
    return None


def find_resumable_slot(participant: Participant) -> AnswerSlot | None:
    """Return an open slot of a task on which the participant chatted until their lease expired."""
    ended_leases = participant.leases.filter(task__isnull=False).exclude(
        state__in=[Lease.State.EXPIRED, Lease.State.RETIRED]
    )
    conversations = Conversation.objects.filter(participant=participant)
    task_ids = conversations.exclude(task__in=ended_leases.values("task")).values("task")
    return AnswerSlot.objects.filter(IS_OPEN, task__in=task_ids).order_by("queue_position").first()


def order_bots(study: Study, participant: Participant) -> list[int]:
    """Return the bots' ids, with those first that the annotator has met least often.

    Ties follow a row of a Williams design, which advances with each annotator and each round. A
    skipped or expired task is not a meeting, so skipping leads to the same bot again.
    """
    bots = System.objects.filter(dataset=study.dataset_id, name__in=study.systems)
    bot_ids = list(bots.order_by("pk").values_list("pk", flat=True))
    participations = study.participants.filter(annotator__in=participant.linked_annotator_ids)
    participant_ids = list(participations.values_list("pk", flat=True))
    meetings = Lease.objects.filter(
        participant__in=participant_ids, state__in=[Lease.State.ANSWERED, Lease.State.INTERRUPTED]
    )
    counts = Counter(meetings.values_list("task__bot", flat=True))
    earlier_participants = study.participants.exclude_rehearsals().filter(
        pk__lt=min(participant_ids)
    )
    round_number = min(counts[pk] for pk in bot_ids)
    row = get_williams_row(len(bot_ids), earlier_participants.count() + round_number)
    return sorted((bot_ids[index] for index in row), key=counts.__getitem__)
