"""Creating studies."""

from typing import Any

from django.db import IntegrityError, transaction

from annotation.assignment import slots
from annotation.assignment.task_creation import SpecsByItem
from annotation.kinds import get_kind, get_kinds_by_preset
from annotation.kinds.base import KIND_OPTIONS, StudyKind
from annotation.models import Study
from annotation.permissions import get_studies
from annotation.presets import Preset
from annotation.studies import deletion, design
from core.actors import Actor
from core.exceptions import ConflictError, UserError
from core.names import check_name, find_by_name, format_names
from core.permissions import grant_ownership
from core.validation import Line, validate_model
from dialogues.models import Dataset
from dialogues.permissions import find_dataset


class StudyOptions(design.Design):
    """The options of `segue create`."""

    name: Line
    dataset: Line | None = None  # required unless `like` is given
    like: Line | None = None  # the study that supplies every omitted option, except `draft`
    kind: Line | None = None
    preset: Line | None = None
    config: dict[str, Any] = {}  # overrides the preset's `StudyConfig`
    draft: bool = False


def create_study(options: StudyOptions, actor: Actor) -> Study:
    """Create a study and its tasks. `actor` must be an editor of the dataset."""
    source = find_by_name("study", get_studies(actor), options.like) if options.like else None
    if not (dataset_name := options.dataset or (source and source.dataset.name)):
        raise UserError("dataset: is required, unless --like names a study to copy.")
    study = Study(name=options.name, dataset=find_dataset(dataset_name, actor))
    check_name("study", options.name)
    apply_config(study, options, source)
    values = copy_design(source, get_kind(study.kind), options, actor) if source else {}
    values = design.override_design(values, options)
    design.apply_design(study, validate_model(design.Design, values), actor)
    specs_by_item = design.plan_tasks(study)
    design.require_tasks(study, specs_by_item)
    save_study(study, specs_by_item, options.draft, actor)
    return study


def apply_config(study: Study, options: StudyOptions, source: Study | None) -> None:
    """Set the kind and config. They come from `source`, unless a preset or other kind is given."""
    if source and not options.preset and options.kind in (None, source.kind):
        kind, base_config = get_kind(source.kind), source.config
        requires_target = source.requires_target
        study.instructions_format = source.instructions_format
    else:
        kind, preset = resolve_preset(options.kind, options.preset)
        base_config, requires_target = preset.config, preset.requires_target
    config = kind.apply_changes(base_config, options.config)
    study.kind, study.config_data = kind.name, config.model_dump()
    study.requires_target = kind.requires_target or (
        requires_target and config.instructions == base_config.instructions
    )


def copy_design(
    source: Study, kind: StudyKind, options: StudyOptions, actor: Actor
) -> dict[str, Any]:
    """Return the design options of `source` that a study of `kind` takes."""
    values = design.get_design_values(source, actor)
    excluded_count = Study.objects.filter_visible().filter(pk__in=source.excluded_study_ids).count()
    is_overridden = "exclude_items_of" in options.model_fields_set
    if len(values["exclude_items_of"]) < excluded_count and not is_overridden:
        raise UserError(
            f"{source.name!r} excludes the items of a study that you cannot read. Ask for access "
            "to it, or set exclude_items_of yourself."
        )
    omitted_names = KIND_OPTIONS - kind.options
    if "sequential" in omitted_names:
        omitted_names |= {"cap", "goal"}
    if kind.name != source.kind:
        omitted_names.add("per_item")
    return {name: value for name, value in values.items() if name not in omitted_names}


def resolve_preset(kind_name: str | None, preset_name: str | None) -> tuple[StudyKind, Preset]:
    if not preset_name:
        if not kind_name:
            raise UserError("Choose a kind of study or a preset.")
        kind = get_kind(kind_name)
        return kind, next(iter(kind.presets.values()))
    kinds = get_kinds_by_preset()
    if preset_name not in kinds:
        raise UserError(f"There is no preset {preset_name!r}. Choose from: {format_names(kinds)}.")
    kind = kinds[preset_name]
    if kind_name not in (None, kind.name):
        raise UserError(f"The preset {preset_name} is for a {kind.name} study.")
    return kind, kind.presets[preset_name]


def save_study(study: Study, specs_by_item: SpecsByItem, is_draft: bool, actor: Actor) -> None:
    """Insert the study and its tasks while it is hidden, then publish it in one transaction."""
    deletion.purge_abandoned_studies(Study.objects.filter(name=study.name))
    try:
        with transaction.atomic():
            # The row lock orders this study's creation and a deletion of the dataset.
            locked_datasets = Dataset.objects.select_for_update()
            if not locked_datasets.filter(pk=study.dataset_id, is_deleting=False):
                raise ConflictError(f"The dataset {study.dataset.name!r} has been deleted.")
            study.save()
    except IntegrityError:
        raise ConflictError(f"There is already a study named {study.name!r}.") from None
    try:
        design.write_tasks(study, specs_by_item)
        with slots.lock_study(study.pk):
            get_kind(study.kind).prepare_study(study)
            grant_ownership(actor, study)
            study.state = Study.State.DRAFT if is_draft else Study.State.OPEN
            study.save(update_fields=["state"])
    except Study.DoesNotExist:
        raise ConflictError(f"Creating {study.name!r} stalled, so it was discarded.") from None
    except BaseException:
        deletion.hide_study(Study.objects.filter(pk=study.pk))
        deletion.purge_study(study.pk)
        raise
