"""`segue list`."""

from typing import Any

from annotation import lifecycle
from annotation.permissions import get_studies
from core.actors import SYSTEM
from core.commands import SegueCommand
from dialogues import datasets
from dialogues.permissions import get_datasets


class Command(SegueCommand):
    help = "List the datasets with their systems, and the studies with their progress and links."

    def handle(self, **_: Any) -> None:
        for dataset in datasets.annotate_counts(get_datasets(SYSTEM)).order_by("pk"):
            systems = "".join(
                f"; {system.name} {system.response_count:,}" for system in dataset.visible_systems
            )
            self.stdout.write(f"dataset {dataset.name}: {dataset.item_count:,} items{systems}")
        for study in lifecycle.annotate_progress(get_studies(SYSTEM)).order_by("pk"):
            noun = "simulated answers" if study.is_simulated else "answers"
            self.stdout.write(
                f"study {study.name}: {study.kind} on {study.dataset.name}, {study.state}, "
                f"{study.answer_count:,} of {study.required_answer_count:,} {noun}, {study.link}"
            )
