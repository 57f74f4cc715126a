"""A study's config as annotators read it.

A config stores the English texts of its preset and of the default consent, so that its `language`
can change. A text is translated only if a preset has the same text in the same field.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from django.utils.translation import gettext
from pydantic import BaseModel

from annotation.config import DEFAULT_CONSENT, StudyConfig
from annotation.kinds import get_kinds
from annotation.kinds.base import StudyKind
from core.languages.activation import ENGLISH

type FieldPath = tuple[str, ...]  # field names, each with the key or value of its list element

TEXT_FIELDS = {
    "title",
    "consent",
    "instructions",
    "prompt",
    "help",
    "label",
    "definition",
    "example",
}


def map_texts[M: BaseModel](
    model: M, convert: Callable[[FieldPath, str], str], path: FieldPath = ()
) -> M:
    """Return `model` with `convert` applied to each of its `TEXT_FIELDS`, at any depth."""
    path += (getattr(model, "key", getattr(model, "value", "")),)
    changes: dict[str, Any] = {}
    for name, value in model:
        if name in TEXT_FIELDS and value:
            changes[name] = convert((*path, name), value)
        elif isinstance(value, list) and all(isinstance(element, BaseModel) for element in value):
            changes[name] = [map_texts(element, convert, (*path, name)) for element in value]
    return model.model_copy(update=changes)


@cache
def get_preset_texts() -> dict[tuple[FieldPath, str], None]:
    """Return the path and the text of all that presets supply, as an ordered set."""
    texts: dict[tuple[FieldPath, str], None] = {(("", "consent"), DEFAULT_CONSENT): None}

    def record_text(path: FieldPath, text: str) -> str:
        texts[path, text] = None
        return text

    for kind in get_kinds().values():
        for preset in kind.presets.values():
            map_texts(preset.config, record_text)
            map_texts(preset.config.model_copy(update=preset.generic_texts), record_text)
    return texts


def localize_config(config: StudyConfig) -> StudyConfig:
    """Return `config` with the texts of presets in its language. It is for display only."""
    if (config.language, config.strings) == ENGLISH:
        return config
    preset_texts = get_preset_texts()
    with config.use_language():
        return map_texts(
            config, lambda path, text: gettext(text) if (path, text) in preset_texts else text
        )


def dump_annotator_texts(kind: StudyKind, config: StudyConfig) -> dict[str, Any]:
    """Return the consent, instructions and questions as they are displayed, in JSON form. Unlike
    `localize_config`, this includes the choices that a question's type supplies."""
    config = localize_config(config)
    with config.use_language():
        questions = [
            question.config.model_dump(include={"key", "prompt", "help"})
            | {"choices": [choice.model_dump() for choice in question.choices]}
            for question in kind.build_questions(config)
        ]
    names = {"language", "title", "consent", "instructions"}
    return config.model_dump(include=names) | {"questions": questions}
