"""Templates that turn an item into messages. The defaults are the TOML files in this package."""

import re
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files

from pydantic import Field, field_validator

from core.validation import StrictModel, Text, parse_toml, validate_model
from dialogues.messages import Message, get_last_turn
from dialogues.records import ItemContent
from inference.backends.base import WindowCheck
from inference.completions import Messages
from inference.generation.truncation import find_longest_fit

PLACEHOLDERS = ("context", "dialogue", "target", "knowledge")
SPEAKERS = {"user": "They", "assistant": "You"}
PLACEHOLDER_PATTERN = re.compile(r"\{(\w+)\}")


class FewShotExample(StrictModel):
    context: list[Text] = Field(min_length=1)
    target: Text = ""
    knowledge: Text = ""
    response: Text


class Template(StrictModel):
    instruction: Text = ""
    prompt: Text
    examples: list[FewShotExample] = Field(default=[], max_length=50)

    @field_validator("prompt")
    @classmethod
    def validate_placeholders(cls, prompt: str) -> str:
        used = set(PLACEHOLDER_PATTERN.findall(prompt))
        if not used or not used <= set(PLACEHOLDERS):
            raise ValueError(f"use one or more of {', '.join(f'{{{n}}}' for n in PLACEHOLDERS)}")
        return prompt

    def render_item(self, item: ItemContent) -> str:
        dialogue = (f"{SPEAKERS[role]} said: {text}" for role, text in item.get_turns())
        values = {"context": "\n".join(item.context), "dialogue": "\n".join(dialogue)}
        values |= {"target": item.target, "knowledge": item.knowledge}
        return PLACEHOLDER_PATTERN.sub(lambda match: values[match[1]], self.prompt)


def parse_template(name: str, text: str) -> Template:
    """Parse TOML `text`. `name` identifies it in error messages."""
    return validate_model(Template, parse_toml(name, text))


def get_default_name(item: ItemContent) -> str:
    return "transition" if item.target else "grounded" if item.knowledge else "reply"


def read_default_text(name: str) -> str:
    return (files(__name__) / f"{name}.toml").read_text("utf-8")


@cache
def load_default_template(name: str) -> Template:
    return parse_template(name, read_default_text(name))


@dataclass(frozen=True)
class ItemPrompt:
    """A template applied to an item, after the template's first `shot_count` examples."""

    template: Template
    item: ItemContent
    shot_count: int
    has_system_message: bool = False  # otherwise the instructions start the first user message

    def build_messages(self) -> Messages:
        messages = []
        for example in self.template.examples[: self.shot_count]:
            content = ItemContent(tuple(example.context), example.target, example.knowledge)
            messages.append(Message("user", self.template.render_item(content)))
            messages.append(Message("assistant", example.response))
        messages.append(Message("user", self.template.render_item(self.item)))
        parts = [self.item.system_prompt, self.template.instruction]
        if self.has_system_message and any(parts):
            return [Message("system", "\n\n".join(filter(None, parts))), *messages]
        parts.append(messages[0].content)
        first_content = "\n\n".join(filter(None, parts)).lstrip()
        return [Message("user", first_content), *messages[1:]]

    @property
    def earlier_turn_count(self) -> int:
        return len(self.item.context[:-1])

    @property
    def max_removals(self) -> int:
        item = self.item
        texts = get_last_turn(item.context), item.knowledge, item.target, item.system_prompt
        return self.earlier_turn_count + self.shot_count + max(1, *map(len, texts)) - 1

    def build_shortened_messages(self, removal_count: int) -> Messages:
        """Remove the oldest turns, then the examples, then characters of the longest texts."""
        item, removed_turns = self.item, min(removal_count, self.earlier_turn_count)
        removed_shots = min(removal_count - removed_turns, self.shot_count)
        item = item._replace(
            context=item.context[removed_turns:], roles=item.roles and item.roles[removed_turns:]
        )
        if removal_count > removed_turns + removed_shots:
            size = self.max_removals - removal_count + 1
            item = item._replace(
                context=tuple(turn[-size:] for turn in item.context),
                target=item.target[:size],
                knowledge=item.knowledge[:size],
                system_prompt=item.system_prompt[:size],
            )
        return replace(self, item=item, shot_count=self.shot_count - removed_shots).build_messages()

    def truncate_messages(self, fits_window: WindowCheck) -> Messages | None:
        return find_longest_fit(self.build_shortened_messages, self.max_removals, fits_window)
