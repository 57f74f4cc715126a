"""The datasets and jobs that an actor may access."""

from collections.abc import Iterable

from django.db.models import Q, QuerySet

from core.actors import SYSTEM, Actor
from core.exceptions import UserError
from core.models import Job, Role
from core.names import find_by_name
from core.permissions import filter_by_role, get_by_name_or_404
from dialogues.models import Dataset, System


def get_datasets(actor: Actor, role: Role = Role.VIEWER) -> QuerySet[Dataset]:
    return filter_by_role(actor, Dataset.objects.filter_visible(), role)


def get_dataset_or_404(actor: Actor, name: str, role: Role = Role.VIEWER) -> Dataset:
    return get_by_name_or_404(actor, get_datasets(SYSTEM), name, role)


def find_dataset(name: str, actor: Actor) -> Dataset:
    """Return a dataset that `actor` can edit, or raise a `UserError` that lists those."""
    return find_by_name("dataset", get_datasets(actor, Role.EDITOR), name)


def get_jobs(actor: Actor) -> QuerySet[Job]:
    """Exclude other users' private jobs, whose results may use studies that `actor` cannot see."""
    jobs = Job.objects.select_related("dataset").filter(dataset__in=get_datasets(actor))
    return jobs if actor.is_superuser else jobs.filter(Q(private_to=None) | Q(private_to=actor.pk))


def get_readable_jobs(actor: Actor, handler: str) -> QuerySet[Job]:
    """Return the jobs that `get_jobs` allows, plus other users' finished ones.

    Pass each result's per-study sections through `filter_study_sections` before showing it.
    """
    jobs = Job.objects.select_related("dataset").filter(dataset__in=get_datasets(actor))
    is_readable = Q(state=Job.State.DONE) | Q(pk__in=get_jobs(actor))
    return jobs.filter(is_readable, handler=handler).order_by("-pk")


def can_read_full_result(actor: Actor, job: Job) -> bool:
    return actor.is_superuser or (actor.pk is not None and job.private_to_id == actor.pk)


def authorize_chat(actor: Actor, systems: Iterable[System]) -> None:
    """An administrator lends an endpoint to editors by adding a bot, not by generating with it."""
    for system in systems:
        if system.has_endpoint and not system.bot and not actor.is_superuser:
            raise UserError(
                f"The system {system.name!r} was generated through an endpoint, so only an "
                "administrator can chat with it. They can share it with `segue system add`."
            )
