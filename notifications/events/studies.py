"""Studies that are complete or stalled."""

from collections.abc import Container, Iterator
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import Exists, OuterRef, QuerySet, Subquery
from django.template.defaultfilters import pluralize
from django.utils import timezone

from annotation import lifecycle, models
from annotation.models import Answer, AnswerSlot, Lease, Study
from annotation.models.assignment import CAN_EXPIRE, IS_OPEN
from crowd.models import Batch
from notifications.events.base import Event, make_study_event


def get_annotated_studies() -> QuerySet[Any]:
    """Annotate with index lookups only, because this runs periodically on every study."""
    study = OuterRef("pk")
    statuses = [Answer.Status.COUNTED, Answer.Status.PENDING]
    last_answer = Answer.objects.filter(study=study, status__in=statuses).order_by("-pk")[:1]
    changes = models.Event.objects.filter(study=study).exclude(kind=models.Event.Kind.CONFIG_EDITED)
    studies = Study.objects.filter_visible().filter(is_rebuilding=False, is_simulated=False)
    return studies.order_by("pk").annotate(
        last_answer_id=Subquery(last_answer.values("pk")),
        last_answer_at=Subquery(last_answer.values("created_at")),
        last_change_at=Subquery(changes.order_by("-pk").values("created_at")[:1]),
        has_open_slot=Exists(AnswerSlot.objects.filter(IS_OPEN, study=study)),
        has_held_slot=Exists(Lease.objects.filter(CAN_EXPIRE, study=study)),
        was_offered=Exists(Batch.objects.filter(study=study, was_offered=True)),
    )


def iterate_study_events(processed_keys: Container[str]) -> Iterator[Event]:
    """A completion is keyed by the last answer. An extension or an exclusion therefore leads to
    another one, and closing and reopening do not. `processed_keys` saves recounting answers."""
    for study in get_annotated_studies():
        if study.last_answer_id and not (study.has_open_slot or study.has_held_slot):
            key = f"complete:{study.pk}:{study.last_answer_id}"
            if key in processed_keys:
                continue
            if (progress := lifecycle.get_progress(study)).is_complete:
                cause = "Its stopping rule ended it" if study.stopping_rule else "It ended"
                text = f"{cause} with {progress.answer_count:,} answer(s). The report is ready."
                yield make_study_event(study, {key}, "is complete", text, "report/")
                continue
        if event := find_stall(study):
            yield event


def find_stall(study: Any) -> Event | None:
    """`study` is incomplete, and from `get_annotated_studies`. Opening, publishing, extending and
    excluding restart the timeout, as an answer does."""
    if study.state != Study.State.OPEN or not (study.last_answer_id or study.was_offered):
        return None
    active_at = max(filter(None, [study.created_at, study.last_answer_at, study.last_change_at]))
    hours = settings.SEGUE_STALL_HOURS
    if timezone.now() - active_at < timedelta(hours=hours):
        return None
    key = f"stall:{study.pk}:{active_at.timestamp()}"
    text = f"It is open and incomplete, and has had no answer for {hours} hour{pluralize(hours)}."
    return make_study_event(study, {key}, "has stalled", text, "")
