"""The items for which a model gave no usable response."""

from django.db.models import Count, Exists, OuterRef, QuerySet

from core.actors import Actor
from dialogues.models import Dataset, Response, System
from inference.generation.responses import GeneratedResponse
from inference.models import FailedItem


def get_failures(dataset: Dataset, system_name: str = "") -> QuerySet[FailedItem]:
    """Leave out deleted items, and items whose response has since been imported."""
    responses = Response.objects.filter(system=OuterRef("system"), item=OuterRef("item"))
    failures = FailedItem.objects.filter(
        ~Exists(responses),
        system__in=dataset.systems.filter_visible(),
        item__batch__is_published=True,
    )
    failures = failures.filter(system__name=system_name) if system_name else failures
    return failures.select_related("system", "item").order_by("system", "item")


def count_causes(failures: QuerySet[FailedItem]) -> dict[str, int]:
    return dict(failures.order_by().values_list("cause").annotate(Count("pk")))


def get_visible_message(failure: FailedItem, actor: Actor) -> str:
    """A server's error may name its host or a path. A refusal is the model's own text."""
    return failure.message if actor.is_superuser or failure.cause == "refused" else ""


def store_failures(system: System, responses: dict[int, GeneratedResponse]) -> None:
    """Replace the failures of the items in `responses`. Requires the lock on `system`."""
    FailedItem.objects.filter(system=system, item__in=list(responses)).delete()
    FailedItem.objects.bulk_create(
        FailedItem(system=system, item_id=pk, reasoning=response.reasoning, **failure._asdict())
        for pk, response in responses.items()
        if (failure := response.failure)
    )
