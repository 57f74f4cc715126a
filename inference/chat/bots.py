"""Adding a bot to a dataset, and listing the systems that can chat."""

from django.db import IntegrityError, transaction
from django.http import Http404
from pydantic import Field

from core.actors import Actor
from core.exceptions import ConflictError, UserError
from core.models import Role
from core.names import check_system_name
from core.permissions import lookup_name_or_404, require_role
from core.validation import Line, Text, validate_model
from dialogues.models import Dataset, System
from dialogues.permissions import get_dataset_or_404
from inference.backends.base import DecodingOptions, ModelSource
from inference.generation.jobs import authorize_recipe
from inference.generation.recipes import Recipe
from inference.trained_models import find_trained_model


class NewBot(DecodingOptions, ModelSource):
    name: Line
    model: Line = Field(min_length=1)
    system_prompt: Text = ""  # precedes the item's own


def add_bot(dataset: Dataset, new_bot: NewBot, actor: Actor) -> System:
    """Create a system that has a recipe and no responses. Its recipe never changes afterwards."""
    require_role(actor, dataset, Role.EDITOR)
    check_system_name(new_bot.name)
    recipe = validate_model(Recipe, new_bot.model_dump(exclude={"name"}))
    authorize_recipe(actor, recipe)
    if recipe.system_prompt and recipe.backend_name in ("scripted", "copy"):
        raise UserError(f"{recipe.model} follows fixed rules, and takes no system_prompt.")
    provenance = {}
    if recipe.backend_name == "trained":  # a later model can reuse the name
        provenance["revision"] = f"sha256:{find_trained_model(recipe.model, actor).digest}"
    try:
        with transaction.atomic():
            return dataset.systems.create(
                name=new_bot.name,
                source=System.Source.BOT,
                bot=recipe.model_dump(),
                provenance=provenance,
            )
    except IntegrityError:
        raise ConflictError(
            f"There is already a system {new_bot.name!r}. Choose another name, or delete it first."
        ) from None


def list_bots(dataset: Dataset) -> list[System]:
    return [system for system in dataset.systems.filter_visible().order_by("pk") if system.can_chat]


def get_bot_or_404(actor: Actor, dataset_name: str, name: str) -> System:
    dataset = get_dataset_or_404(actor, dataset_name, Role.EDITOR)
    system = lookup_name_or_404(dataset.systems.filter_visible(), name)
    if not system.can_chat:
        raise Http404
    return system
