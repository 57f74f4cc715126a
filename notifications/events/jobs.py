"""Jobs that have finished or failed. A job's title and error can quote data, so neither is used."""

from collections.abc import Iterator
from datetime import timedelta

from django.db.models import F, Q
from django.db.models.functions import Now

from core.actors import SYSTEM
from core.models import Job
from dialogues.permissions import get_jobs
from notifications.events.base import Event

MIN_DURATION = timedelta(minutes=1)  # a shorter job that succeeded was probably watched
MAX_AGE = timedelta(days=7)
# The label of each handler, and the dataset's page that shows its jobs. Previews are not reported.
LABELS_AND_PAGES = {
    "generation": ("Generation", "generate"),
    "judging": ("Judging", ""),
    "training": ("Training", "train"),
    "scoring": ("Scoring", "scores"),
    "corpus-description": ("Corpus description", "corpus"),
    "topic-shift-extraction": ("Topic shift extraction", "shifts"),
}


def iterate_job_events() -> Iterator[Event]:
    is_long = Q(finished_at__gte=F("created_at") + MIN_DURATION)
    jobs = get_jobs(SYSTEM).filter(
        Q(state=Job.State.FAILED) | Q(is_long, state=Job.State.DONE),
        handler__in=LABELS_AND_PAGES,
        finished_at__gt=Now() - MAX_AGE,
    )
    return map(make_job_event, jobs.defer("params", "error").order_by("finished_at"))


def make_job_event(job: Job) -> Event:
    """The key has the end time, because a resumed job ends again."""
    assert job.finished_at
    label, page = LABELS_AND_PAGES[job.handler]
    has_failed = job.state == Job.State.FAILED
    return Event(
        {f"job:{job.pk}:{job.finished_at.timestamp()}"},
        title=f"{label} on “{job.dataset.name}” has {'failed' if has_failed else 'finished'}",
        text=f"See the {'error' if has_failed else 'result'} of job {job.pk} in Segue.",
        path=f"/datasets/{job.dataset.name}/" + (f"{page}/{job.pk}/" if page else ""),
        is_visible_to=lambda actor: get_jobs(actor).filter(pk=job.pk).exists(),
    )
