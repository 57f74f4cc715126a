"""A study's design: the options that determine its tasks, and the tasks that follow from them."""

import secrets
from collections.abc import Collection, Sequence
from copy import copy
from typing import Any

from pydantic import Field

from analysis.allocation import Goal, Inference
from annotation.assignment import check_pool, strata, task_creation
from annotation.assignment.task_creation import SpecsByItem
from annotation.config import MAX_RESPONSE_COUNT
from annotation.kinds import get_kind
from annotation.kinds.base import StudyKind
from annotation.models import Study
from annotation.models.chat import MAX_DEFAULT_CALL_LIMIT
from annotation.permissions import get_studies
from annotation.sequential import early_stopping, schedule
from annotation.studies import sampling
from annotation.text_format import resolve_text_format
from core.actors import Actor
from core.exceptions import ConflictError, UserError
from core.names import find_by_name, format_names
from core.validation import Count, Line, StrictModel
from dialogues.datasets import find_system
from dialogues.models import Dataset, System
from dialogues.permissions import authorize_chat

DEFAULT_LEASE_SECONDS = 600
MAX_ANSWERS_PER_TASK = 1_000
MIN_RESPONSES_PER_TASK = 3
MAX_EXCLUDED_STUDY_COUNT = 100
# The `Study` field that stores each option, except `sequential`, `goal` and `exclude_items_of`.
FIELD_BY_OPTION = {
    "systems": "systems",
    "against": "baseline_system",
    "per_item": "answers_per_task",
    "responses_per_task": "responses_per_task",
    "sample": "sample_size",
    "stratify": "stratify_column",
    "lease_seconds": "lease_seconds",
    "seed": "seed",
    "cap": "requested_cap",
    "inference": "inference",
}


class Design(StrictModel):
    """The options that `segue create` and `segue edit` share."""

    systems: list[Line] = []  # empty for every system that has responses
    against: Line = ""  # the baseline system
    per_item: Count | None = None  # answers per task
    responses_per_task: int | None = Field(
        default=None, ge=MIN_RESPONSES_PER_TASK, le=MAX_RESPONSE_COUNT
    )
    sample: Count | None = None  # item count
    stratify: Line = ""  # a metadata column
    exclude_items_of: list[Line] = Field(default=[], max_length=MAX_EXCLUDED_STUDY_COUNT)
    lease_seconds: Count = DEFAULT_LEASE_SECONDS
    seed: Count | None = None
    sequential: bool = False
    cap: Count | None = None  # maximum judgements per sequential comparison
    goal: Goal = "all"  # of a sequential study
    inference: Inference = "population"


def get_excluded_studies(study: Study, actor: Actor) -> list[Study]:
    """Return the studies whose items `study` excludes, of those that `actor` can read."""
    return list(get_studies(actor).filter(pk__in=study.excluded_study_ids).order_by("pk"))


def get_design_values(study: Study, actor: Actor) -> dict[str, Any]:
    """Return the `Design` options that reproduce `study`."""
    return {option: getattr(study, field) for option, field in FIELD_BY_OPTION.items()} | {
        "exclude_items_of": [other.name for other in get_excluded_studies(study, actor)],
        "sequential": bool(study.stopping_rule),
        "goal": "best" if study.is_best_system_search else "all",
    }


def override_design(values: dict[str, Any], options: Design) -> dict[str, Any]:
    """Return `values` with the design options that were given explicitly in `options`."""
    overrides = options.model_dump(include=set(Design.model_fields), exclude_unset=True)
    if overrides.get("sequential") is False:
        values = values | {"cap": None, "goal": "all"}
    return values | overrides


def apply_design(study: Study, design: Design, actor: Actor) -> None:
    """Validate `design` and set its fields on `study`, without saving. The stopping rule holds only
    the goal until `plan_tasks` completes it."""
    kind = get_kind(study.kind)
    previous_systems = study.systems
    if design.per_item and design.per_item > MAX_ANSWERS_PER_TASK:
        raise UserError(f"A task can have at most {MAX_ANSWERS_PER_TASK:,} answers.")
    if design.responses_per_task and "responses_per_task" not in kind.options:
        raise UserError(f"A {kind.name} study has a fixed number of responses per task.")
    for option, field in FIELD_BY_OPTION.items():
        setattr(study, field, getattr(design, option))
    study.systems = resolve_systems(study.dataset, kind, design.systems, design.against)
    authorize_bots(study, set(study.systems) - set(previous_systems), actor)
    kind.check_design(study)
    check_sequential_options(kind, design)
    study.answers_per_task = design.per_item or kind.default_answers_per_task
    study.seed = design.seed or secrets.randbits(31)
    study.stopping_rule = {"goal": design.goal} if design.sequential else None
    if design.stratify:
        study.stratify_column = strata.resolve_column(study.dataset, design.stratify)
    names = filter(None, design.exclude_items_of)
    excluded_studies = {find_by_name("study", get_studies(actor), name) for name in names}
    for excluded in excluded_studies:
        if excluded.pk == study.pk:
            raise UserError("exclude_items_of cannot name the study itself.")
        excluded.check_not_rebuilding()  # some of its tasks may be missing
    study.excluded_study_ids = sorted(excluded.pk for excluded in excluded_studies)


def check_sequential_options(kind: StudyKind, design: Design) -> None:
    if not design.sequential:
        if design.cap or design.goal != "all":
            raise UserError("Only a sequential study has a cap or a goal. Add --sequential.")
    elif "sequential" not in kind.options:
        raise UserError(f"A {kind.name} study cannot be sequential.")
    elif design.goal == "best" and design.against:
        raise UserError("goal 'best' may need any pair of systems, so it cannot take against.")


def resolve_systems(
    dataset: Dataset, kind: StudyKind, names: Sequence[str], baseline: str
) -> list[str]:
    """Validate `names` and `baseline`, and return the names of the study's systems."""
    if baseline and "against" not in kind.options:
        raise UserError(f"A {kind.name} study has no system to compare against.")
    if "systems" not in kind.options:
        if names:
            raise UserError(f"A {kind.name} study shows no responses, so it takes no systems.")
        return []
    if len(set(names)) < len(names):
        raise UserError(f"A system is named twice in: {format_names(names)}.")
    systems = System.objects.filter_visible().filter(dataset=dataset).order_by("pk")
    if kind.has_bots and systems.filter(bot__isnull=False).exists():
        systems = systems.filter(bot__isnull=False)  # a generated system must then be named
    names = list(names) or [row.name for row in systems if not kind.find_system_error(row)]
    if baseline and baseline not in names:
        names.insert(0, baseline)
    for name in names:
        if error := kind.find_system_error(find_system(dataset, name)):
            raise UserError(f"The system {name!r} {error}.")
    if kind.has_bots and not names:
        raise UserError(f"A {kind.name} study needs a bot. Add one with `segue system add`.")
    if len(names) < kind.response_count:
        raise UserError(
            f"A {kind.name} study needs responses from at least {kind.response_count} "
            f"system(s), and has {len(names)}."
        )
    return names


def authorize_bots(study: Study, added_names: Collection[str], actor: Actor) -> None:
    if get_kind(study.kind).has_bots:
        authorize_chat(actor, study.dataset.systems.filter(name__in=added_names))
        authorize_call_limit(study, added_names, actor)


def authorize_call_limit(study: Study, bot_names: Collection[str], actor: Actor) -> None:
    """An endpoint bot spends an administrator's key, so editors stay within the default limit."""
    if actor.is_superuser or (study.config.max_model_calls or 0) <= MAX_DEFAULT_CALL_LIMIT:
        return
    if any(bot.has_endpoint for bot in study.dataset.systems.filter(name__in=bot_names)):
        raise UserError(
            "With an endpoint bot, only an administrator can set max_model_calls above "
            f"{MAX_DEFAULT_CALL_LIMIT:,}."
        )


def check_consent_covers(study: Study, systems: list[str]) -> None:
    """Raise `ConflictError` if `systems` need a consent notice that participants did not see."""
    kind, changed = get_kind(study.kind), copy(study)
    changed.systems = systems
    has_new_notice = set(kind.get_consent_notices(changed)) - set(kind.get_consent_notices(study))
    if has_new_notice and study.participants.exclude_rehearsals().exists():
        raise ConflictError(
            "The study's participants did not consent to their messages going to an endpoint. "
            "Copy the study with `segue create --like`, and add the bot there."
        )


def plan_tasks(study: Study) -> SpecsByItem:
    """Return all the tasks of `study`'s design, and fit its unsaved stopping rule to them."""
    item_ids = sampling.select_items(study, study.sample_size)
    specs_by_item = task_creation.plan_by_item(study, item_ids, is_extension=False)
    if study.stopping_rule and specs_by_item:
        study.stopping_rule = schedule.build_stopping_rule(study, specs_by_item).model_dump()
    return specs_by_item


def require_tasks(study: Study, specs_by_item: SpecsByItem) -> None:
    if specs_by_item:
        return
    if study.excluded_study_ids and task_creation.find_eligible_items(study):
        raise UserError(
            f"Every eligible item in {study.dataset.name!r} is in a study that "
            "--exclude-items-of names, so there are no tasks."
        )
    requirements = {
        "a target (topic B)": study.requires_target,
        "responses from the chosen systems": study.systems,
    }
    description = " and ".join(text for text, applies in requirements.items() if applies)
    raise UserError(f"No item in {study.dataset.name!r} has {description}, so there are no tasks.")


def write_tasks(study: Study, specs_by_item: SpecsByItem) -> None:
    """Store the tasks of a study that has none, and everything that is derived from them."""
    if study.stopping_rule:
        schedule.add_tasks(study, specs_by_item)
    else:
        task_creation.add_tasks(study, specs_by_item)
    resolve_text_format(study)
    check_pool.fill_pool(study)
    early_stopping.apply_stopping_rule(study)
