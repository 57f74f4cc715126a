"""`segue restore`."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from annotation.models import Answer, Study
from core.commands import SegueCommand
from core.names import format_names
from crowd.models import Batch
from dialogues.models import Dataset
from notifications.models import Destination
from webapp.operations import backups


class Command(SegueCommand):
    help = "Fill this installation's database, SQLite or PostgreSQL, from a backup."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")
        parser.add_argument(
            "--replace", action="store_true", help="replace the data here, after keeping a copy"
        )

    def handle(self, *, file: Path, replace: bool, **_: Any) -> None:
        backups.restore_backup(file, should_replace=replace)
        self.stdout.write(
            f"Restored. Datasets: {Dataset.objects.filter_visible().count():,}; studies: "
            f"{Study.objects.filter_visible().count():,}; answers: {Answer.objects.count():,}."
        )
        if names := format_names(Destination.objects.values_list("name", flat=True)):
            self.stdout.write(f"Backups hold no notification URLs. Add these again: {names}.")
        held_batches = Batch.objects.filter(is_on_hold=True)
        if names := ", ".join(sorted({batch.study.name for batch in held_batches})):
            self.stdout.write(f"Crowd payments are on hold for: {names}. See `segue crowd STUDY`.")
