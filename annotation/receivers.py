"""Receivers of signals from lower layers."""

from typing import Any

from django.db.models.signals import pre_save
from django.dispatch import receiver

from annotation.models import Study
from annotation.signals import state_changed
from core.actors import Actor
from dialogues import signals
from dialogues.models import Dataset, System
lazy from annotation import dataset_corrections
lazy from annotation.sequential.early_stopping import apply_state_change
lazy from dialogues.corrections import Correction, require_current


@receiver(signals.deleting_dataset)
def protect_dataset_in_use(dataset: Dataset, actor: Actor, **kwargs: Any) -> None:
    dataset_corrections.check_dataset_unused(dataset, actor)


@receiver(signals.checking_correction)
def protect_judged_texts(correction: Correction, **kwargs: Any) -> None:
    dataset_corrections.check_correction(correction)


@receiver(signals.correction_applied)
def rebuild_corrected_studies(correction: Correction, **kwargs: Any) -> None:
    dataset_corrections.begin_rebuilds(correction)


@receiver(signals.purging_batch)
def release_batch_rows(batch_id: int, **kwargs: Any) -> bool:
    return dataset_corrections.release_batch(batch_id)


@receiver(signals.system_renamed)
def rename_system_in_studies(system: System, old_name: str, actor: Actor, **kwargs: Any) -> None:
    dataset_corrections.follow_system_rename(system, old_name, actor)


@receiver(pre_save, sender=Study)
def reject_outdated_plan(instance: Study, **kwargs: Any) -> None:
    """A new study's tasks are planned before it is saved, from the dataset as it was loaded."""
    if instance.pk is None:
        require_current(instance.dataset)


@receiver(state_changed)
def update_comparisons(study: Study, **kwargs: Any) -> None:
    if study.stopping_rule:
        apply_state_change(study)
