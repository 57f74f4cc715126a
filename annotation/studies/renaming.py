"""Renaming a study, and the references to a system's name in studies."""

from django.db import IntegrityError, transaction
from django.utils import timezone

from annotation.assignment import slots
from annotation.models import Study
from annotation.studies import deletion
from core.actors import Actor
from core.exceptions import ConflictError
from core.models import Role
from core.names import check_name
from core.permissions import require_role
from dialogues.job_updates import rename_system_in_jobs
from dialogues.models import System


def rename_study(study: Study, new_name: str, actor: Actor) -> None:
    """Rename `study` in any state. Annotators' links and the ledger's keys do not use the name."""
    require_role(actor, study, Role.EDITOR)
    prepare_name(new_name)
    with slots.lock_study(study.pk) as locked:
        save_name(locked, new_name)
    study.refresh_from_db()


def prepare_name(name: str) -> None:
    """Validate `name`, and free it if an interrupted creation holds it."""
    check_name("study", name)
    deletion.purge_abandoned_studies(Study.objects.filter(name=name))


def save_name(study: Study, new_name: str) -> None:
    """Rename `study` and the system of its written texts. Requires the study lock."""
    if (old_name := study.name) == new_name:
        return
    study.name = new_name
    study.previous_names.append({"name": old_name, "until": timezone.now().isoformat()})
    try:
        with transaction.atomic():
            study.save(update_fields=["name", "previous_names"])
    except IntegrityError:
        raise ConflictError(f"There is already a study named {new_name!r}.") from None
    systems = System.objects.filter(dataset=study.dataset_id, source=System.Source.STUDY)
    if study.systems or not (system := systems.filter(name=old_name).first()):
        return
    system.name, system.provenance["study"] = new_name, new_name
    try:
        with transaction.atomic():
            system.save(update_fields=["name", "provenance"])
    except IntegrityError:
        raise ConflictError(
            f"This study's texts are a system with its name, and {new_name!r} is already a system. "
            "Choose another name."
        ) from None
    rename_system_references(study.dataset_id, old_name, new_name)
    rename_system_in_jobs(study.dataset, old_name, new_name)


def rename_system_references(dataset_id: int, old_name: str, new_name: str) -> None:
    """Make the dataset's studies follow a renamed system. Requires a transaction."""
    studies = Study.objects.select_for_update().filter(dataset=dataset_id).order_by("pk")
    for study in studies:
        if old_name not in study.systems:
            continue
        study.systems = [new_name if name == old_name else name for name in study.systems]
        if study.baseline_system == old_name:
            study.baseline_system = new_name
        if study.config_data.get("control_bot") == old_name:
            study.config_data["control_bot"] = new_name
        study.design_version += 1  # fails a write that was planned under `old_name`
        study.save(update_fields=["systems", "baseline_system", "config_data", "design_version"])
        for field in ("system_a", "system_b"):
            study.comparisons.filter(**{field: old_name}).update(**{field: new_name})
