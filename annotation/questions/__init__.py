"""The registry of question types. Each is a module here with a `QUESTION_TYPE`, a template and a
script. A module without one holds what several types share."""

import pkgutil
from functools import cache
from importlib import import_module

from annotation.questions.base import Question
from core.exceptions import UserError


@cache
def get_question_types() -> dict[str, type[Question]]:
    names = (module.name for module in pkgutil.iter_modules(__path__))
    modules = [import_module(f"{__name__}.{name}") for name in names]
    types = [module.QUESTION_TYPE for module in modules if hasattr(module, "QUESTION_TYPE")]
    return {question_type.name: question_type for question_type in types}


def get_question_type(name: str) -> type[Question]:
    if name not in (types := get_question_types()):
        raise UserError(f"There is no question type {name!r}. The types are: {', '.join(types)}.")
    return types[name]
