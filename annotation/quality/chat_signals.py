"""Signals that are particular to conversations with bots."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from django.db.models import Exists, OuterRef

from annotation.models import ChatTurn, Conversation, Lease, Study
from annotation.quality.columns import PartColumn
from annotation.quality.signals import Signal


def find_control_failures(study: Study, columns: Sequence[PartColumn]) -> Iterator[Signal]:
    """Detect annotators whose mean for the control bot is not below their mean for the others.
    It reads the first question that has an ordered scale, on which higher must be better."""
    if not study.config.control_bot:
        return
    ordered_columns = (
        column
        for column in columns
        if column.question.measurement == "scale" and column.question.level != "nominal"
    )
    if (column := next(ordered_columns, None)) is None:
        return
    control_tasks = study.tasks.filter(bot__name=study.config.control_bot)
    control_ids = set(control_tasks.values_list("pk", flat=True))
    scores: dict[tuple[int, bool], list[int]] = defaultdict(list)
    for code, task_id, score in zip(
        column.annotator_codes.tolist(),
        column.table.task_ids[column.rows].tolist(),
        column.get_scale_codes().tolist(),
        strict=True,
    ):
        scores[code, task_id in control_ids].append(score)
    for (code, is_control), control_scores in scores.items():
        other_scores = scores.get((code, False))
        if is_control and other_scores and fmean(control_scores) >= fmean(other_scores):
            yield (
                code,
                f"Did not rate the control bot lower than the others on {column.question.key}",
            )


def find_skipped_conversations(study: Study) -> Iterator[tuple[int, str]]:
    """Yield the id of each annotator who skipped or flagged a task after a reply, with a signal."""
    skips = Lease.objects.filter(
        participant=OuterRef("participant"), task=OuterRef("task"), state=Lease.State.SKIPPED
    )
    replies = ChatTurn.objects.filter(conversation=OuterRef("pk"), state=ChatTurn.State.REPLIED)
    conversations = Conversation.objects.filter(Exists(skips), Exists(replies), study=study)
    counts = Counter(conversations.values_list("participant__annotator", flat=True))
    for annotator_id, count in counts.items():
        yield annotator_id, f"Skipped conversations after seeing the bot reply: {count}"
