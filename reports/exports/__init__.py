"""Exports of a study: tables of answers or consensus labels, and archives."""

from typing import IO

from annotation.models import Study
from core.actors import Actor
from core.models import Role
from core.permissions import require_role
from reports.exports import conversations, otters
from reports.exports.label_tables import build_label_table
from reports.exports.tables import collect_rows
from reports.exports.writers import write_table
from reports.options import ExportOptions


def export_study(study: Study, options: ExportOptions, file: IO[bytes], actor: Actor) -> None:
    require_role(actor, study, Role.VIEWER)
    if options.format == "release":
        from reports.exports import release  # imports the statistics, which tables do not need

        release.write_archive(study, file)
    elif options.format == "otters":
        otters.write_archive(study, file)
    elif options.format == "chat":
        write_table(collect_rows(conversations.iterate_rows(study, options), {}), "jsonl", file)
    else:
        write_table(build_label_table(study, options), options.format, file)
