"""Turning a live conversation into a back end's prompt and decoding options."""

import re
from collections.abc import Sequence

from dialogues.messages import Message
from dialogues.models import Item
from dialogues.records import NO_KNOWLEDGE, ItemContent
from inference.backends.base import Backend, DecodingOptions, Prompt
from inference.examples import Example
from inference.generation.prompts.chat import TARGET_INSTRUCTION
from inference.generation.recipes import Recipe

REPLY_TOKEN_LIMIT = 256  # a local chat model's default
# The first character of a common control token. An endpoint's tokenizer is unknown, and many
# servers parse these inside a message.
CONTROL_TOKEN_START = re.compile(
    r"<(?=[|｜]|/?(?:s|think|bos|eos|(?:start|end)_of_turn)>|</?SYS>>)"
    r"|\[(?=(?:/?INST|/?SYSTEM_PROMPT|SEP|CLS)\])"
)


def escape_control_tokens(text: str) -> str:
    return CONTROL_TOKEN_START.sub(r"\g<0> ", text)


def uses_chat_format(recipe: Recipe, backend: Backend) -> bool:
    return backend.is_chat_model and not recipe.plain


def build_options(recipe: Recipe, backend: Backend) -> DecodingOptions:
    """A chat model may write several lines. Any other keeps the defaults for one turn."""
    values = {name: getattr(recipe, name) for name in DecodingOptions.model_fields}
    if uses_chat_format(recipe, backend) and recipe.mode != "turn":
        values["stop"] = recipe.stop or []
        if window := getattr(backend, "context_window", None):
            values["max_new_tokens"] = recipe.max_new_tokens or min(REPLY_TOKEN_LIMIT, window // 2)
    return DecodingOptions(**values)


def build_prompt(
    recipe: Recipe, backend: Backend, item: Item, messages: Sequence[Message]
) -> Prompt:
    """`messages` is the whole dialogue so far, with the opening turns of `item`.

    It is never a whole reply, so one that reaches the token limit loses its incomplete last
    sentence instead of ending the conversation.
    """
    is_chat = uses_chat_format(recipe, backend)
    texts = [escape_control_tokens(message.content) for message in messages]
    if not is_chat or recipe.template:  # in a transcript, a new line could forge another turn
        texts = [" ".join(text.split()) for text in texts]
    roles = tuple(message.role for message in messages)
    content = ItemContent(tuple(texts), item.target, item.knowledge, roles, item.system_prompt)
    if item.target and not is_chat and not recipe.template:  # the transition prompt has one turn
        parts = [item.system_prompt, TARGET_INSTRUCTION + item.target]
        content = content._replace(target="", system_prompt="\n\n".join(filter(None, parts)))
    live_recipe = recipe.model_copy(update={"mode": "chat" if is_chat else "turn"})
    prompt = live_recipe.build_prompt(content, backend.escape_text, backend.is_chat_model)
    candidates = tuple(item.candidates or [item.knowledge or NO_KNOWLEDGE])
    gold_index = candidates.index(item.knowledge) if item.knowledge in candidates else 0
    example = Example(content.context, item.target, item.knowledge, candidates, gold_index)
    return prompt._replace(example=example, is_whole_reply=False)
