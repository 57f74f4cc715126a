"""Starting a generation job: resolving its recipe, authorizing it and enqueuing it."""

import hashlib
from itertools import batched
from pathlib import PureWindowsPath
from typing import Any

from analysis.phrases import join_names
from annotation.models import Task
from core.actors import Actor
from core.exceptions import ConflictError, UserError
from core.jobs import queue
from core.models import Job, Role
from core.names import check_system_name
from core.permissions import require_role
from core.validation import validate_model
from dialogues.models import Dataset, Response, System
from dialogues.permissions import get_datasets
from dialogues.provenance import redact_sources
from inference.backends.registry import BACKENDS
from inference.backends.scripted import find_script
from inference.generation.failures import get_failures
from inference.generation.recipes import GenerationRequest, Recipe
from inference.generation.selection import get_item_ids, select_item_ids
from inference.sources import ADMINISTRATOR_REQUIRED, authorize_model_names
from inference.trained_models import TRAINED_PREFIX, find_trained_model, get_trained_models
from inference.training.data import check_required_fields
from inference.training.jobs import TRAINING_HANDLER

GENERATION_HANDLER = "generation"  # a key of SEGUE_JOB_HANDLERS, like the next
PREVIEW_HANDLER = "generation-preview"
PREVIEW_ITEM_COUNT = 5
SOURCE_FIELDS = ("model", "endpoint")


def start_generation(
    dataset: Dataset, request: GenerationRequest, actor: Actor, skip_failed: bool = False
) -> Job | None:
    """Start or resume a system, or start a preview. Return None if no response is missing.

    Items that failed before are tried again, unless `skip_failed` is set.
    """
    require_role(actor, dataset, Role.EDITOR)
    name = request.system
    settings = request.model_dump(include=request.model_fields_set & set(Recipe.model_fields))
    item_ids = select_item_ids(dataset, request, actor, skip_failed)
    if request.preview:
        return enqueue_preview(dataset, create_recipe(dataset, name, settings, actor), item_ids)
    check_system_name(name)
    if system := System.objects.filter(dataset=dataset, name=name).first():
        recipe = resume_recipe(system, settings, actor)
    elif request.retry_failed:
        raise UserError(f"There is no system {name!r} in {dataset.name}, so nothing to retry.")
    else:
        recipe = create_recipe(dataset, name, settings, actor)
    return enqueue_generation(dataset, name, recipe, item_ids)


def resume_recipe(system: System, settings: dict[str, Any], actor: Actor) -> Recipe:
    """Apply `settings` to the stored recipe. Any can change while `system` has no response."""
    stored = get_stored_recipe(system)
    has_responses = system.responses.exists()
    if Task.objects.filter(bot=system).exists():  # a chat study's bot keeps its recipe
        require_same_recipe(system.name, stored, Recipe.from_stored(stored | settings))
    has_other_model = any(settings.get(key, stored[key]) != stored[key] for key in SOURCE_FIELDS)
    if has_other_model and not has_responses:
        return create_recipe(
            system.dataset, system.name, {"model": stored["model"]} | settings, actor
        )
    recipe = Recipe.from_stored(stored | settings)
    authorize_recipe(actor, recipe)
    if has_responses:
        has_failures = get_failures(system.dataset, system.name).exists()
        require_same_recipe(system.name, stored, recipe, allow_larger_budget=has_failures)
    return recipe


def create_recipe(dataset: Dataset, name: str, settings: dict[str, Any], actor: Actor) -> Recipe:
    """Validate and authorize `settings`. The model defaults to the trained model called `name`."""
    if "model" not in settings and name:
        jobs = Job.objects.filter(handler=TRAINING_HANDLER, dataset__in=get_datasets(actor))
        if get_trained_models(actor).filter(name=name).exists():
            settings = settings | {"model": TRAINED_PREFIX + name}
        elif jobs.filter(params__system=name).exists():
            raise UserError(f"There is no finished model {name!r}. Train it, or name a --model.")
    recipe = validate_model(Recipe, settings)
    authorize_recipe(actor, recipe)
    if recipe.backend_name == "trained":
        architecture = find_trained_model(recipe.model, actor).architecture
        check_required_fields(architecture, dataset)
        if recipe.previous == "own" and architecture != "c2t2":
            raise UserError(f"previous applies only to a C2T2 model, not to {architecture}.")
    return recipe


def authorize_recipe(actor: Actor, recipe: Recipe) -> None:
    """Pass the final recipe, after merging the request with any stored settings."""
    if recipe.backend_name == "trained":
        find_trained_model(recipe.model, actor)
        return
    if recipe.backend_name == "scripted":
        find_script(recipe.model)
        return
    authorize_model_names(actor, [recipe.model])
    revision = PureWindowsPath(recipe.revision)  # the hub cache joins it to a directory
    is_unsafe_path = revision.anchor or ".." in revision.parts
    if (recipe.endpoint or recipe.trust_remote_code or is_unsafe_path) and not actor.is_superuser:
        raise UserError(ADMINISTRATOR_REQUIRED)


def get_stored_recipe(system: System) -> dict[str, Any]:
    """Raise `ConflictError` unless a model generated the responses of `system`."""
    if system.source != System.Source.MODEL or "recipe" not in system.provenance:
        raise ConflictError(
            f"The system {system.name!r} comes from a {system.source}. Choose another name."
        )
    return system.provenance["recipe"]


def require_same_recipe(
    name: str, stored_recipe: dict[str, Any], recipe: Recipe, allow_larger_budget: bool = False
) -> None:
    stored = Recipe.from_stored(stored_recipe)
    changed = recipe.list_differences(stored)
    if allow_larger_budget and recipe.has_larger_budget(stored):
        changed.remove("max_new_tokens")
    if changed:
        budget_hint = " A retry can only raise max_new_tokens." if allow_larger_budget else ""
        raise ConflictError(
            f"The system {name!r} was started with another {join_names(changed)}. "
            f"Resume it with the same settings, or choose a new name.{budget_hint}"
        )


def enqueue_generation(
    dataset: Dataset, name: str, recipe: Recipe, item_ids: list[int] | None = None
) -> Job | None:
    """Enqueue those of `item_ids` (by default all) that have no response. Does not authorize."""
    responses = Response.objects.filter(system__dataset=dataset, system__name=name)
    completed_ids = set(responses.values_list("item", flat=True))
    item_ids = get_item_ids(dataset) if item_ids is None else item_ids
    if not (missing_ids := [pk for pk in item_ids if pk not in completed_ids]):
        return None
    backend = BACKENDS[recipe.backend_name]
    job = queue.start_job(
        dataset,
        title=f"Generating {name}",
        handler=GENERATION_HANDLER,
        queue=backend.queue_name,
        resource_key=f"generate:{dataset.pk}:{hashlib.sha256(name.encode()).hexdigest()}",
        params={"system": name, "recipe": recipe.model_dump()},
        payloads=[list(ids) for ids in batched(missing_ids, backend.chunk_size, strict=False)],
    )
    require_same_recipe(name, job.params["recipe"], recipe)
    return job


def enqueue_preview(dataset: Dataset, recipe: Recipe, item_ids: list[int] | None = None) -> Job:
    """Enqueue `PREVIEW_ITEM_COUNT` evenly spaced items of `item_ids`. Does not authorize."""
    if not (item_ids := get_item_ids(dataset) if item_ids is None else item_ids):
        raise UserError("There are no such items to preview.")
    item_ids = item_ids[:: max(1, len(item_ids) // PREVIEW_ITEM_COUNT)][:PREVIEW_ITEM_COUNT]
    digest = hashlib.sha256(f"{recipe.model_dump_json()}{item_ids}".encode()).hexdigest()
    return queue.start_job(
        dataset,
        title=f"Previewing {redact_sources(recipe.model, 'model')}"[:300],
        handler=PREVIEW_HANDLER,
        queue=BACKENDS[recipe.backend_name].queue_name,
        resource_key=f"preview:{dataset.pk}:{digest}",
        params={"recipe": recipe.model_dump()},
        payloads=[item_ids],
    )
