"""Results that are computed from all of a study's answers, in the background if it is large."""

from collections.abc import Callable, Hashable

from django.db.models import Count, Max, Q, Sum

from annotation import lifecycle
from annotation.models import Answer, Participant, Study
from core import background
from core.background import Result
from dialogues.models import Response, System

MAX_INLINE_ANSWER_COUNT = 2_000
PAGE_TIMEOUT_SECONDS = 0.1


def get_study_result[T](
    study: Study,
    key: Hashable,
    compute: Callable[[], T],
    timeout_seconds: float = PAGE_TIMEOUT_SECONDS,
    extra_version: object = None,
) -> Result[T] | None:
    """Return the result of `compute`, or None while it runs. `compute` must not depend on the user.

    A result is marked as outdated once the answers or `extra_version` differ. It is not returned at
    all once `key` or `get_revision` differs.
    """
    if not study.answers.all()[MAX_INLINE_ANSWER_COUNT:].exists():
        return Result(compute())
    progress = lifecycle.get_progress(study)
    is_counted = Q(status=Answer.Status.COUNTED)
    checksum = study.answers.aggregate(Count("pk"), Max("pk"), total=Sum("pk", filter=is_counted))
    key = key, lifecycle.get_stage(study, progress), get_revision(study)
    # The stopping rule updates comparisons some time after the answer that decides one.
    comparisons = list(study.comparisons.order_by("pk").values_list("state", "has_reached_cap"))
    version = progress, checksum, comparisons, extra_version
    return background.get_result(key, version, compute, timeout_seconds)


def get_revision(study: Study) -> Hashable:
    """Return a value that changes with any edit, exclusion, withdrawal or erased text."""
    participant_counts = study.participants.aggregate(
        withdrawn=Count("pk", filter=Q(status__in=Participant.WITHDRAWN_STATUSES)),
        stale=Count("pk", filter=Q(has_stale_answers=True)),
    )
    written_systems = study.dataset.systems.exclude(source=System.Source.FILE)
    return (
        *(study.code, study.name, study.config_version, study.design_version, *study.systems),
        *(study.dataset.name, study.dataset.updated_at, *participant_counts.values()),
        study.events.count(),
        Response.objects.filter(system__in=written_systems, is_erased=True).count(),
    )
