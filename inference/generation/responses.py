"""Generating a response to each item, turn by turn if the item has follow-ups."""

from dataclasses import dataclass, field
from typing import Any

from dialogues.messages import Message, ResponseContent
from dialogues.records import ItemContent
from inference.backends.base import Backend, CancellationCheck, Prompt
from inference.completions import Completion, Failure
from inference.generation.recipes import Recipe
from inference.training.data import load_examples_by_id


@dataclass
class GeneratedResponse:
    """The completions of an item's turns. A failed turn is the last, and fails the whole item."""

    item: ItemContent
    completions: list[Completion] = field(default_factory=list)

    @property
    def failure(self) -> Failure | None:
        last = self.completions[-1]
        return last.failure or (None if last.text.strip() else Failure("empty"))

    @property
    def is_finished(self) -> bool:
        return bool(self.failure) or len(self.completions) > len(self.item.follow_ups or ())

    @property
    def is_truncated(self) -> bool:
        return any(completion.is_truncated for completion in self.completions)

    @property
    def reasoning(self) -> str:
        return "\n\n".join(filter(None, (completion.reasoning for completion in self.completions)))

    @property
    def details(self) -> dict[str, Any] | None:
        """The value of `Response.details`, which no annotator, export or release receives."""
        details = self.completions[-1].details
        return (details or {}) | {"reasoning": self.reasoning} if self.reasoning else details

    def list_exchanges(self) -> list[Message]:
        """Return each reply so far that has a follow-up, and that follow-up."""
        pairs = zip(self.completions, self.item.follow_ups or (), strict=False)
        return [
            message
            for completion, follow_up in pairs
            for message in (Message("assistant", completion.text), Message("user", follow_up))
        ]

    def build_next_item(self) -> ItemContent:
        """Return the item with this system's own history appended to its context."""
        if not self.completions:
            return self.item
        roles, context = zip(*self.item.get_turns(), *self.list_exchanges(), strict=True)
        follow_ups = (self.item.follow_ups or ())[len(self.completions) :]
        return self.item._replace(context=context, roles=roles, follow_ups=follow_ups)

    def build_content(self) -> ResponseContent:
        """Requires that no turn failed."""
        text = self.completions[-1].text
        return (
            (*self.list_exchanges(), Message("assistant", text)) if self.item.follow_ups else text
        )


def generate_responses(
    backend: Backend,
    recipe: Recipe,
    items: dict[int, ItemContent],
    check_cancelled: CancellationCheck,
) -> dict[int, GeneratedResponse]:
    """Return a response for each of `items`. Both are keyed by item id."""
    pending = responses = {pk: GeneratedResponse(item) for pk, item in items.items()}
    while pending:
        next_items = {pk: response.build_next_item() for pk, response in pending.items()}
        prompts = build_prompts(backend, recipe, next_items)
        completions = backend.complete_prompts(prompts, recipe, check_cancelled)
        for response, completion in zip(pending.values(), completions, strict=True):
            response.completions.append(completion)
        pending = {pk: response for pk, response in pending.items() if not response.is_finished}
    return responses


def build_prompts(backend: Backend, recipe: Recipe, items: dict[int, ItemContent]) -> list[Prompt]:
    prompts = [
        recipe.build_prompt(item, backend.escape_text, backend.is_chat_model)
        for item in items.values()
    ]
    if backend.reads_history:
        examples = load_examples_by_id(list(items))
        for index, (example, item) in enumerate(zip(examples, items.values(), strict=True)):
            example.context = item.context  # it includes any follow-ups so far
            prompts[index] = prompts[index]._replace(example=example)
    return prompts
