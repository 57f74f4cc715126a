"""File responses, shared by the pages and the API."""

import tempfile
from collections.abc import Callable
from functools import partial
from typing import IO

from django.http import FileResponse

from annotation.models import Study
from core.actors import Actor
from reports.document import Document
from reports.exports import export_study
from reports.options import (
    EXPORT_EXTENSIONS,
    LABEL_FORMATS,
    ExportOptions,
    ReportOptions,
    require_choice,
)
from reports.renderers import FORMATS, write_document
from reports.sources.study.report import write_study_report

BLOCK_BYTES = 2**20  # Django's 4 KiB blocks make a large file slow to send


def make_download(file_name: str, write_content: Callable[[IO[bytes]], None]) -> FileResponse:
    """Write the whole file first, so that a failure is an error response and not a partial file."""
    file = tempfile.TemporaryFile()  # noqa: SIM115  (the response closes it)
    write_content(file)
    file.seek(0)
    response = FileResponse(file, as_attachment=True, filename=file_name)
    response.block_size = BLOCK_BYTES
    return response


def download_document(document: Document, stem: str, format: str) -> FileResponse:
    extension = FORMATS[require_choice("format", format, FORMATS)].extension
    return make_download(f"{stem}.{extension}", partial(write_document, document, format))


def download_report(study: Study, options: ReportOptions, actor: Actor) -> FileResponse:
    file_name = f"{study.name}-report.{FORMATS[options.format or 'text'].extension}"
    return make_download(file_name, partial(write_study_report, study, options, actor=actor))


def download_export(study: Study, options: ExportOptions, actor: Actor) -> FileResponse:
    table_name = "consensus" if options.rows == "consensus" else "answers"
    stem = f"{study.name}-{table_name if options.format in LABEL_FORMATS else options.format}"
    file_name = f"{stem}.{EXPORT_EXTENSIONS[options.format]}"
    return make_download(file_name, partial(export_study, study, options, actor=actor))
