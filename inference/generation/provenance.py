"""The record, on a system, of how its responses were generated."""

from collections.abc import Collection
from importlib.metadata import version
from typing import Any

from core.exceptions import UserError
from dialogues.models import System
from inference.backends.base import Backend
from inference.completions import TokenUsage, sum_usage
from inference.generation.prompts import get_default_name, load_default_template
from inference.generation.recipes import Recipe
from inference.generation.responses import GeneratedResponse


def create_provenance(recipe: Recipe, backend: Backend) -> dict[str, Any]:
    return {
        "recipe": recipe.model_dump(),
        "revision": backend.revision,
        "prompts": {},
        "ran_on": [],
    }


def record_provenance(
    system: System, recipe: Recipe, backend: Backend, responses: Collection[GeneratedResponse]
) -> None:
    """Add one chunk's prompts, settings, usage and environment. Requires the lock on `system`."""
    provenance = system.provenance
    provenance |= backend.provenance
    # A raised budget becomes the recipe's only once it has worked, so one too large can be undone.
    if any(not response.failure for response in responses):
        provenance["recipe"] = recipe.model_dump()
    if backend.reads_messages and recipe.template is None:
        items = (response.item for response in responses)
        templated = (i for i in items if not recipe.sends_own_messages(i, backend.is_chat_model))
        for name in set(map(get_default_name, templated)):
            template = load_default_template(name).model_dump()
            if provenance["prompts"].setdefault(name, template) != template:
                raise UserError(f"The default {name} prompt changed after {system.name!r} started.")
    for response in responses:
        if not response.failure:
            count_request(provenance, response)
    usages = [completion.usage for response in responses for completion in response.completions]
    if any(usage := sum_usage([TokenUsage(**provenance.get("usage", {})), *usages])):
        provenance["usage"] = usage._asdict()
    environment = backend.environment | {"segue": version("segue")}
    if environment not in provenance["ran_on"]:
        provenance["ran_on"].append(environment)
    system.save(update_fields=["provenance"])


def count_request(provenance: dict[str, Any], response: GeneratedResponse) -> None:
    """`provenance["sent"]` has each distinct group of settings, with its number of responses."""
    completion = response.completions[-1]
    if completion.sent_settings is None:
        return
    request = {"settings": completion.sent_settings, "refused": list(completion.refused_fields)}
    for entry in provenance.setdefault("sent", []):
        if all(entry[key] == value for key, value in request.items()):
            entry["responses"] += 1
            return
    provenance["sent"].append(request | {"responses": 1})
