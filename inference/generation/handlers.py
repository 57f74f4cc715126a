"""The worker's side of generation jobs. `SEGUE_JOB_HANDLERS` names this module."""

from collections.abc import Sequence
from typing import Any

from core.actors import Actor
from core.exceptions import UserError
from core.jobs.worker import StoreResultCallback, make_cancellation_check
from core.models import Job
from dialogues.messages import dump_response, format_response_text
from dialogues.models import Item, Response, System
from dialogues.provenance import is_path
from dialogues.records import ItemContent
from inference.backends.base import Backend
from inference.backends.registry import load_backend
from inference.completions import FAILURE_LABELS
from inference.generation.failures import store_failures
from inference.generation.jobs import authorize_recipe, get_stored_recipe, require_same_recipe
from inference.generation.provenance import create_provenance, record_provenance
from inference.generation.recipes import Recipe
from inference.generation.responses import GeneratedResponse, generate_responses
from inference.generation.summaries import summarize_responses
from inference.models import FailedItem


def authorize_job(job: Job, actor: Actor) -> None:
    authorize_recipe(actor, Recipe.from_stored(job.params["recipe"]))


def get_values_to_redact(job: Job) -> list[str]:
    recipe = job.params["recipe"]
    paths = [recipe["model"]] if is_path(recipe["model"]) else []
    return [*paths, recipe["endpoint"]] if recipe["endpoint"] else paths


def load_contents(item_ids: Sequence[int]) -> dict[int, ItemContent]:
    """Return the content of each item by id, in the order of `item_ids`."""
    items = map(Item.objects.in_bulk(item_ids).__getitem__, item_ids)
    return {item.pk: ItemContent.from_item(item) for item in items}


def run_recipe(
    job: Job, item_ids: list[int]
) -> tuple[Recipe, Backend, dict[int, GeneratedResponse]]:
    recipe, items = Recipe.from_stored(job.params["recipe"]), load_contents(item_ids)
    backend = load_backend(recipe, job.pk)
    return recipe, backend, generate_responses(backend, recipe, items, make_cancellation_check(job))


def preview_chunk(job: Job, item_ids: list[int]) -> StoreResultCallback:
    """Generate responses into the chunk's result, without creating a system."""
    _, _, responses = run_recipe(job, item_ids)
    rows = list(map(build_preview_row, responses.values()))
    return lambda: {"preview": rows} | summarize_responses(responses.values())


def build_preview_row(response: GeneratedResponse) -> dict[str, Any]:
    item, failure = response.item, response.failure
    row: dict[str, Any] = {
        "context": item.context,
        "target": item.target,
        "knowledge": item.knowledge,
        "text": "" if failure else format_response_text(response.build_content()),
        "cut": response.is_truncated,
        "details": response.details,
    }
    optional_values = {
        "roles": item.roles,
        "system_prompt": item.system_prompt,
        "failure": failure and FAILURE_LABELS[failure.cause],
    }
    return row | {key: value for key, value in optional_values.items() if value}


def generate_chunk(job: Job, item_ids: list[int]) -> StoreResultCallback:
    recipe, backend, responses = run_recipe(job, item_ids)

    def store_responses() -> dict[str, Any]:
        system = lock_system(job, recipe, backend)
        record_provenance(system, recipe, backend, responses.values())
        rows = []
        for pk, response in responses.items():
            if not response.failure:
                text, messages = dump_response(response.build_content())
                fields = {"text": text, "messages": messages, "details": response.details}
                rows.append(Response(system=system, item_id=pk, **fields))
        # A failed job's last chunk may be stored concurrently with its successor's.
        Response.objects.bulk_create(rows, ignore_conflicts=True)
        store_failures(system, responses)
        return summarize_responses(responses.values())

    return store_responses


def lock_system(job: Job, recipe: Recipe, backend: Backend) -> System:
    """Lock the job's system, and check that its responses have this recipe and model revision.

    The system is created with its first chunk, so a failed start leaves its name free.
    """
    name, provenance = job.params["system"], create_provenance(recipe, backend)
    defaults = {"source": System.Source.MODEL, "provenance": provenance}
    systems = System.objects.select_for_update()
    system, _ = systems.get_or_create(dataset=job.dataset, name=name, defaults=defaults)
    stored_recipe = get_stored_recipe(system)
    if not system.responses.exists():
        has_other_revision = system.provenance["revision"] != backend.revision
        if has_other_revision or recipe.list_differences(Recipe.from_stored(stored_recipe)):
            FailedItem.objects.filter(system=system).delete()
            system.provenance = provenance
        return system
    require_same_recipe(name, stored_recipe, recipe, allow_larger_budget=True)
    if system.provenance["revision"] != backend.revision:
        raise UserError(
            f"The system {name!r} was started with revision {system.provenance['revision']} of "
            f"its model, and this is {backend.revision}. Choose a new name."
        )
    return system
