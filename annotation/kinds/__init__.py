"""The registry of study kinds. Each is a module here with a `KIND`, and a template of that name.
A module without one holds what several kinds share."""

import pkgutil
from functools import cache
from importlib import import_module

from annotation.kinds.base import StudyKind
from annotation.models import Study
from annotation.questions.base import Question
from core.exceptions import UserError


@cache
def get_kinds() -> dict[str, StudyKind]:
    names = (module.name for module in pkgutil.iter_modules(__path__))
    modules = {name: import_module(f"{__name__}.{name}") for name in names}
    return {name: module.KIND for name, module in modules.items() if hasattr(module, "KIND")}


def get_kind(name: str) -> StudyKind:
    if name not in get_kinds():
        raise UserError(f"There is no kind {name!r}. The kinds are: {', '.join(get_kinds())}.")
    return get_kinds()[name]


def get_kinds_by_preset() -> dict[str, StudyKind]:
    return {preset: kind for kind in get_kinds().values() for preset in kind.presets}


def get_questions(study: Study) -> list[Question]:
    return get_kind(study.kind).build_questions(study.config)
