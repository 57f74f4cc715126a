"""A recipe is every setting that determines a system's responses."""

from collections.abc import Callable
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from core.validation import Count, Line, StrictModel, Text, validate_model
from dialogues.records import ItemContent
from inference.backends.base import (
    TURN_STOP_SEQUENCES,
    TURN_TOKEN_LIMIT,
    DecodingOptions,
    ModelSource,
    Prompt,
)
from inference.backends.registry import get_backend_name
from inference.examples import Example
from inference.generation import prompts
from inference.generation.prompts.chat import ChatPrompt, is_chat_item

LOCAL_DEFAULTS = {"temperature": 0.0, "top_p": 1.0, "seed": 0}
TURN_DEFAULTS = {"max_new_tokens": TURN_TOKEN_LIMIT, "stop": TURN_STOP_SEQUENCES}
TRAINED_MODEL_FIELDS = {"model", "previous"}
UNCOMPARED_FIELDS = {"key_variable", "version"}


class PromptOptions(StrictModel):
    # "chat" gets a whole reply, and "turn" one trimmed turn. "auto" is "chat" for items with roles.
    mode: Literal["auto", "chat", "turn"] = "auto"
    system_prompt: Text = ""  # precedes the item's own
    template: prompts.Template | None = None  # None: the default that suits each item
    shots: int | None = Field(default=None, ge=0)  # None: all of the template's examples


class Recipe(DecodingOptions, PromptOptions, ModelSource):
    """Stored in job parameters and in provenance, so its field names never change."""

    # Version 1 has only one-turn prompts, with the instruction in the first user message.
    version: Literal[1, 2] = 2

    @classmethod
    def from_stored(cls, values: dict[str, Any]) -> Self:
        return validate_model(cls, {"version": 1} | values)

    @model_validator(mode="before")
    @classmethod
    def fill_local_defaults(cls, values: Any) -> Any:
        """Only an endpoint has defaults of its own, to which a setting can be left."""
        if not isinstance(values, dict) or values.get("endpoint"):
            return values
        return values | {key: LOCAL_DEFAULTS[key] for key in LOCAL_DEFAULTS if not values.get(key)}

    @model_validator(mode="after")
    def validate_backend_options(self) -> Self:
        defaults = LOCAL_DEFAULTS | TURN_DEFAULTS
        changed = {
            name
            for name, field in Recipe.model_fields.items()
            if getattr(self, name) not in (field.default, defaults.get(name, field.default))
        } - {"version"}
        if self.backend_name == "trained" and (unused := changed - TRAINED_MODEL_FIELDS):
            raise ValueError(f"a trained model has fixed settings and takes no {min(unused)}")
        if self.backend_name != "trained" and "previous" in changed:
            raise ValueError("previous applies only to a trained C2T2 model")
        if not self.endpoint and (unused := changed & {"extra", "key_variable"}):
            raise ValueError(f"{min(unused)} applies only to an endpoint")
        return self

    @property
    def backend_name(self) -> str:
        return get_backend_name(self)

    def is_chat(self, item: ItemContent, is_chat_model: bool) -> bool:
        """Return whether `item` gets a whole reply."""
        if self.mode != "auto":
            return self.mode == "chat"
        return self.version > 1 and is_chat_model and not self.plain and is_chat_item(item)

    def sends_own_messages(self, item: ItemContent, is_chat_model: bool) -> bool:
        """Return whether `item` goes to the model with no template."""
        has_messages = bool(item.context or item.system_prompt or self.system_prompt)
        return has_messages and not self.template and self.is_chat(item, is_chat_model)

    def build_prompt(
        self, item: ItemContent, escape_text: Callable[[str], str] = str, is_chat_model: bool = True
    ) -> Prompt:
        """Pass the back end's `escape_text` and `is_chat_model`."""
        system_prompt = "\n\n".join(filter(None, [self.system_prompt, item.system_prompt]))
        escaped = item._replace(
            context=tuple(map(escape_text, item.context)),
            target=escape_text(item.target),
            knowledge=escape_text(item.knowledge),
            system_prompt=escape_text(system_prompt),
        )
        builder: ChatPrompt | prompts.ItemPrompt
        if self.sends_own_messages(item, is_chat_model):
            builder = ChatPrompt(escaped)
        else:
            name = prompts.get_default_name(item)
            template = self.template or prompts.load_default_template(name)
            # A server that silently drops the oldest messages, as Ollama does, keeps a system one.
            has_system_message = bool(self.endpoint) and self.version > 1
            shot_count = len(template.examples[: self.shots])
            builder = prompts.ItemPrompt(template, escaped, shot_count, has_system_message)
        return Prompt(
            messages=builder.build_messages(),
            seed_key=item.compute_key(),
            truncate=builder.truncate_messages,
            example=Example(item.context, item.target, item.knowledge),
            is_whole_reply=self.is_chat(item, is_chat_model),
        )

    def list_differences(self, other: Recipe) -> list[str]:
        """Return the settings in which the responses of the two recipes would differ."""
        names = (name for name in Recipe.model_fields if name not in UNCOMPARED_FIELDS)
        return [name for name in names if getattr(self, name) != getattr(other, name)]

    def has_larger_budget(self, other: Recipe) -> bool:
        return (self.max_new_tokens or 0) > (other.max_new_tokens or TURN_TOKEN_LIMIT)


class GenerationRequest(DecodingOptions, PromptOptions, ModelSource):
    """Omitted settings come from the existing `system`, or else from the defaults."""

    system: Line = ""
    limit: Count | None = None
    study: Line = ""  # only the items of this study
    retry_failed: bool = False  # only the items that failed before
    preview: bool = False
