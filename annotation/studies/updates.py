"""Updating a study's config and its shared link."""

from copy import copy
from typing import Any

from pydantic import Field

from annotation import lifecycle
from annotation.assignment import check_pool, slots
from annotation.config import StudyConfig
from annotation.kinds import get_kind
from annotation.models import Event, Study
from annotation.participants import joining
from annotation.questionnaire.answers import get_real_answers
from annotation.sequential.criteria import count_hypotheses
from annotation.studies import design, rebuilding
from annotation.text_format import resolve_text_format
from core.actors import Actor
from core.exceptions import ConflictError
from core.models import Role
from core.permissions import require_role
from core.validation import StrictModel

# Frozen by the first answer, because a change would alter the meaning of existing answers.
FROZEN_SETTINGS = {
    "questions",
    "split_tie",
    "whole_conversations",
    "show_knowledge",
    "practice",
    "pass_mark",
    "text_format",
    "show_system_prompt",
    "show_target",
    "min_turns",
    "max_turns",
}


class StudyChanges(StrictModel):
    config: dict[str, Any] = {}
    config_version: int | None = Field(
        default=None, description="If given and outdated, the reply is 409 and nothing changes."
    )
    link_open: bool | None = None


class VersionConflictError(ConflictError):
    """The config has changed since the editor read it."""


def update_study(study: Study, changes: StudyChanges, actor: Actor) -> list[str]:
    """Apply `changes`, and return the sorted names of the config settings that changed."""
    require_role(actor, study, Role.EDITOR)
    study.refresh_from_db()
    edited = copy_with_changes(study, changes, actor)
    get_kind(study.kind).check_design(edited)
    with rebuilding.lock_for_edit(study, edited, actor) as locked:
        changed_names = save_changes(locked, changes)
    refresh_study(study, has_new_config=bool(changed_names))
    return changed_names


def resolve_config(study: Study, changes: StudyChanges) -> StudyConfig:
    if not changes.config:
        return study.config
    return get_kind(study.kind).apply_changes(study.config, changes.config)


def copy_with_changes(study: Study, changes: StudyChanges, actor: Actor) -> Study:
    """Return an unsaved copy of `study` whose `config` has `changes`."""
    edited = copy(study)
    edited.config = resolve_config(study, changes)
    if (edited.config.max_model_calls or 0) > (study.config.max_model_calls or 0):
        design.authorize_call_limit(edited, edited.systems, actor)
    return edited


def save_changes(study: Study, changes: StudyChanges) -> list[str]:
    """Store `changes`, and return the names of the changed settings. Requires the study lock."""
    config = resolve_config(study, changes)
    changed_names = sorted(name for name, value in config if value != getattr(study.config, name))
    if changed_names:
        check_version(study, changes, changed_names)
        save_config(study, config, changed_names)
    if changes.link_open is not None:
        joining.set_link_open(study, changes.link_open)
    return changed_names


def check_version(study: Study, changes: StudyChanges, changed_names: list[str]) -> None:
    if changes.config_version not in (None, study.config_version):
        raise VersionConflictError(
            "Not saved: this study was edited elsewhere after you loaded it. Saving would "
            f"replace its {', '.join(changed_names)}."
        )


def refresh_study(study: Study, has_new_config: bool) -> None:
    """Reload `study`, and update what is derived from its config outside the study lock."""
    study.refresh_from_db()
    if has_new_config:
        resolve_text_format(study)
    if not study.is_rebuilding:
        check_pool.fill_pool(study)


def replace_study_link(study: Study, actor: Actor) -> None:
    require_role(actor, study, Role.EDITOR)
    joining.replace_link(study)


def save_config(study: Study, config: StudyConfig, changed_names: list[str]) -> None:
    if "questionnaire" in changed_names and get_real_answers(study).exists():
        raise ConflictError("The questionnaire has answers, so it cannot change.")
    frozen_names = ", ".join(name for name in changed_names if name in FROZEN_SETTINGS)
    if lifecycle.has_answers(study):
        if frozen_names:
            raise ConflictError(f"The study has answers, so these cannot change: {frozen_names}.")
        text = f"Changed after the first answer: {', '.join(changed_names)}."
        study.events.create(
            kind=Event.Kind.CONFIG_EDITED, text=text, previous_config=study.config_data
        )
    elif frozen_names:
        slots.retire_leases(study)
    study.config, study.config_data = config, config.model_dump()
    count_hypotheses(study)
    study.config_version += 1
    study.save(update_fields=["config_data", "config_version", "stopping_rule"])


def rename_question_keys(config: StudyConfig, new_keys: dict[str, str]) -> dict[str, Any]:
    """Return the changes that make exercises and `auto_checks` follow renamed questions."""
    changes = config.model_dump(include={"practice", "checks", "auto_checks"})
    for exercise in (*changes["practice"], *changes["checks"]):
        exercise["right"] = {
            new_keys.get(key, key): labels for key, labels in exercise["right"].items()
        }
    changes["auto_checks"] = new_keys.get(changes["auto_checks"], changes["auto_checks"])
    return changes
