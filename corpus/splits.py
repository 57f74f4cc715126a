"""Copying a dataset into training, development and test sets."""

from contextlib import ExitStack
from itertools import compress
from typing import Any, NamedTuple

from django.db import transaction

from analysis.splits import UNASSIGNED, split_in_domain, split_out_of_domain
from core.actors import Actor
from core.exceptions import ConflictError, UserError
from core.models import Role
from core.names import check_name
from core.permissions import grant_ownership, require_role
from corpus.leakage import get_topics
from corpus.schemas import SplitOptions
from dialogues.models import Dataset, ImportBatch, Item, Response
from dialogues.storage import ITEM_FIELDS, RESPONSE_FIELDS, open_batch, update_batch, write_rows

SPLIT_NAMES = ("train", "dev", "test")


class SplitResult(NamedTuple):
    datasets: list[Dataset]
    unassigned_count: int  # items whose topics fall in different splits


def assign_splits(items: list[Item], options: SplitOptions) -> list[int]:
    """Return each item's index into `SPLIT_NAMES`, or `UNASSIGNED`."""
    if options.kind == "in-domain":
        units = [
            item.conversation or get_topics(item.context, item.target) or item.pk for item in items
        ]
        return split_in_domain(units, options.shares, options.seed)
    if not all(item.target and not item.conversation for item in items):
        raise UserError("An out-of-domain split needs topic pairs. Split dialogues in-domain.")
    topic_sets = [get_topics(item.context, item.target) for item in items]
    return split_out_of_domain(topic_sets, options.shares, options.seed)


def split_dataset(dataset: Dataset, options: SplitOptions, actor: Actor) -> SplitResult:
    """Create the three datasets, which are published together or not at all."""
    require_role(actor, dataset, Role.EDITOR)
    prefix = options.name or f"{dataset.name}-{'id' if options.kind == 'in-domain' else 'ood'}"
    names = [f"{prefix}-{split_name}" for split_name in SPLIT_NAMES]
    for name in names:
        check_name("dataset", name)
    items = list(dataset.items.filter_visible().order_by("pk"))
    assignments = assign_splits(items, options)
    if not set(assignments) >= {0, 1, 2}:
        raise UserError(f"{dataset.name} has too few independent items to fill three splits.")
    provenance = {"split": options.model_dump(exclude={"name"}) | {"of": dataset.name}}
    with ExitStack() as stack:
        batches = [stack.enter_context(open_batch(name)) for name in names]
        if other := Dataset.objects.filter_visible().filter(name__in=names).first():
            raise ConflictError(f"There is already a dataset {other.name!r}. Choose another name.")
        for index, batch in enumerate(batches):
            subset = list(compress(items, (split == index for split in assignments)))
            copy_items(dataset, subset, batch, provenance, actor)
        with transaction.atomic():
            for batch in batches:
                update_batch(batch, is_published=True)
                grant_ownership(actor, batch.dataset)
    return SplitResult([batch.dataset for batch in batches], assignments.count(UNASSIGNED))


def copy_items(
    source: Dataset, items: list[Item], batch: ImportBatch, provenance: dict[str, Any], actor: Actor
) -> None:
    """Copy `items`, their usable responses and the systems of `source` into `batch`."""
    new_system_ids = {}
    for system in source.systems.filter_visible().order_by("pk"):
        if system.bot and system.has_endpoint and not actor.is_superuser:
            continue  # the owner of the copy could share an administrator's key with anyone
        fields = {"name": system.name, "source": system.source, "bot": system.bot, "batch": batch}
        copy = batch.dataset.systems.create(provenance=system.provenance | provenance, **fields)
        new_system_ids[system.pk] = copy.pk
    rows = [[getattr(item, field) for field in ITEM_FIELDS] for item in items]
    write_rows(batch, Item, ITEM_FIELDS, rows, dataset_id=batch.dataset_id)
    ids_by_key = dict(batch.items.values_list("key", "pk"))
    new_item_ids = {item.pk: ids_by_key[item.key] for item in items}
    response_fields = [*RESPONSE_FIELDS, "author", "answer", "details"]
    responses = (
        Response.objects.filter_usable().filter(system__in=list(new_system_ids)).order_by("pk")
    )
    rows = [
        [new_system_ids[system_id], new_item_ids[item_id], *values]
        for system_id, item_id, *values in responses.values_list(*response_fields).iterator()
        if item_id in new_item_ids
    ]
    write_rows(batch, Response, response_fields, rows)
