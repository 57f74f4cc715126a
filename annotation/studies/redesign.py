"""Editing a study: its name and config at any time, and its design until the first answer."""

from typing import Any

from annotation.kinds import get_kind
from annotation.models import Event, Study
from annotation.studies import design, rebuilding, renaming, updates
from core.actors import Actor
from core.exceptions import UserError
from core.models import Role
from core.permissions import get_role, require_role
from core.validation import Line, validate_model

# These can show annotators, and so the editor, texts that the study did not have.
DATASET_OPTIONS = {"systems", "against", "sample", "stratify", "exclude_items_of", "seed"}


class StudyEdit(updates.StudyChanges, design.Design):
    """The options of `segue edit`. One that is omitted keeps its value."""

    name: Line | None = None


def redesign_study(study: Study, changes: StudyEdit, actor: Actor) -> list[str]:
    """Apply all of `changes` or none, and return the names of the options that changed. The tasks
    are built again if any option of the design changed, other than `lease_seconds`."""
    require_role(actor, study, Role.EDITOR)
    study.refresh_from_db()
    is_renamed = changes.name not in (None, study.name)
    if changes.name is not None and is_renamed:
        renaming.prepare_name(changes.name)
    redesigned, option_names = resolve_design(study, changes, actor)
    get_kind(study.kind).check_design(redesigned)
    has_new_design = bool(set(option_names) - {"lease_seconds"})
    if study.is_rebuilding and not has_new_design:
        rebuilding.resume_abandoned_rebuilds()  # so that repeating a killed command completes it
        study.refresh_from_db()

    with rebuilding.lock_for_edit(study, redesigned, actor, has_new_design) as locked:
        design.check_consent_covers(locked, redesigned.systems)
        if option_names or is_renamed:
            updates.check_version(locked, changes, ["name"] * is_renamed + option_names)
        config_names = updates.save_changes(locked, changes)
        if changes.name is not None and is_renamed:
            renaming.save_name(locked, changes.name)
        if has_new_design and locked.state != Study.State.DRAFT:
            text = f"Changed before the first answer: {', '.join(option_names)}."
            locked.events.create(kind=Event.Kind.REDESIGNED, text=text)
        if "lease_seconds" in option_names:
            locked.lease_seconds = redesigned.lease_seconds
            locked.config_version += 1  # an edit form that is already loaded would revert this
            locked.save(update_fields=["lease_seconds", "config_version"])
    updates.refresh_study(study, has_new_config=bool(config_names) and not has_new_design)
    return ["name"] * is_renamed + option_names + config_names


def resolve_design(study: Study, changes: StudyEdit, actor: Actor) -> tuple[Study, list[str]]:
    """Return an unsaved copy of `study` with `changes`, and the names of the changed options."""
    current_values = design.get_design_values(study, actor)
    values = design.override_design(current_values, changes)
    redesigned = updates.copy_with_changes(study, changes, actor)
    if not (option_names := list_changed_options(current_values, values)):
        return redesigned, []
    if option_names == ["lease_seconds"]:
        redesigned.lease_seconds = values["lease_seconds"]
        return redesigned, option_names
    if DATASET_OPTIONS.intersection(option_names) and not get_role(actor, study.dataset):
        raise UserError("Changing items or systems needs access to the study's dataset.")
    design.apply_design(redesigned, validate_model(design.Design, values), actor)
    # An editor cannot remove the exclusion of a study that they cannot read.
    readable_ids = {other.pk for other in design.get_excluded_studies(study, actor)}
    unreadable_ids = set(study.excluded_study_ids) - readable_ids
    redesigned.excluded_study_ids = sorted({*redesigned.excluded_study_ids, *unreadable_ids})
    return redesigned, list_changed_options(
        current_values, design.get_design_values(redesigned, actor)
    )


def list_changed_options(current_values: dict[str, Any], values: dict[str, Any]) -> list[str]:
    return [name for name in design.Design.model_fields if values[name] != current_values[name]]
