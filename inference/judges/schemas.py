"""The settings of a model judge, and the request that starts one."""

from typing import Any

from core.exceptions import UserError
from core.validation import Count, Line, validate_model
from inference.backends.base import ModelSource
from inference.generation.recipes import Recipe

JUDGING_BACKENDS = ("local", "endpoint")
ENDPOINT_SETTINGS = ("max_new_tokens", "temperature", "seed")
RESUMABLE_SETTINGS = {"key_variable", "max_new_tokens"}  # these may change between runs


class JudgeSettings(ModelSource):
    """Stored in `Judge.settings`. `Recipe` validates the ranges. None is left to the endpoint."""

    model: Line = ""
    max_new_tokens: int | None = None
    temperature: float | None = None
    seed: int | None = None
    extra: dict[str, Any] = {}

    def build_recipe(self) -> Recipe:
        if not self.model:
            raise UserError("A new judge needs a model (--model), or a file of votes (--file).")
        recipe = validate_model(Recipe, self.model_dump(include=set(JudgeSettings.model_fields)))
        if recipe.backend_name not in JUDGING_BACKENDS:
            raise UserError(f"{self.model!r} only writes replies. Name a language model.")
        for name in () if self.endpoint else ENDPOINT_SETTINGS:
            if getattr(self, name) is not None:
                raise UserError(
                    f"{name} applies only to an endpoint. A local model is scored by the "
                    "likelihood of each choice."
                )
        return recipe


class JudgingRequest(JudgeSettings):
    """Omitted settings come from the existing judge called `name`."""

    name: Line
    limit: Count | None = None  # only the study's first tasks
