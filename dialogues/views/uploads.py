"""Importing in two steps: upload the files, then confirm their layout, columns and preview."""

import re
from pathlib import PurePath
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from core.exceptions import UserError
from core.forms import get_post_data, report_errors_in_form
from core.models import Role
from core.names import find_free_name, format_names
from core.views import report_errors_as_messages
from dialogues import uploads
from dialogues.detection import LAYOUT_TITLES, detect_layout, detect_roles, read_first_table
from dialogues.files import check_file_size
from dialogues.forms import ImportForm, ReadingForm, SourceForm
from dialogues.importers import CORPUS_IMPORTERS, DEFAULT_SYSTEMS
from dialogues.imports import (
    ImportOptions,
    ParsedImport,
    download_source,
    parse_files,
    store_import,
)
from dialogues.models import Dataset
from dialogues.permissions import get_datasets
from dialogues.preview import build_preview
from dialogues.storage import ExistingSystemError
from dialogues.tables.base import Table

PREVIEW_ROW_COUNT = 5


def upload_files(request: HttpRequest) -> HttpResponse:
    form = SourceForm(request.POST if "source" in request.POST else None)
    if request.method == "POST" and not form.errors:
        with report_errors_as_messages(request):
            if form.is_bound:
                files = download_source(**form.cleaned_data, actor=request.user)
                check_file_size("The download", sum(len(file.data) for file in files))
            else:
                files = uploads.read_uploaded_files(request.FILES.getlist("files"))
            code = uploads.save_upload(request.user, files)
            return redirect(reverse("mapping", args=[code], query=request.GET))
    return render(request, "dialogues/upload.html", {"source_form": form})


def suggest_names(file_name: str, layout: str, dataset_name: str) -> dict[str, Any]:
    stem = system = "-".join(re.findall(r"\w+", PurePath(file_name).stem))[:90]
    if layout in CORPUS_IMPORTERS:
        stem, system = layout, DEFAULT_SYSTEMS.get(layout, "")
    if not dataset_name and layout != "responses":
        return {"dataset": find_free_name(Dataset.objects.all(), stem), "system": system}
    return {"dataset": dataset_name, "is_addition": True, "system": system}


def map_columns(request: HttpRequest, code: str) -> HttpResponse:
    try:
        files = uploads.load_upload(request.user, code)
    except Http404:  # as after the browser's Back button, once the import has succeeded
        return render(request, "dialogues/upload_missing.html", status=404)
    dataset_name = request.GET.get("dataset", "")
    if (layout := request.GET.get("layout", "")) not in LAYOUT_TITLES:
        layout = detect_layout(files, is_addition=bool(dataset_name))
    reading_form, table = ReadingForm(request.GET), None
    if layout in CORPUS_IMPORTERS:
        reading_form.fields = {"encoding": reading_form.fields["encoding"]}
    context: dict[str, Any] = {"files": files, "layout": layout, "layouts": LAYOUT_TITLES.items()}
    context["reading_form"] = reading_form
    try:
        if not reading_form.is_valid():
            raise UserError("Correct the settings below.")
        table_options = reading_form.get_table_options()
        if layout not in CORPUS_IMPORTERS:
            table = read_first_table(files, layout, table_options)
            reading_form.add_path_columns(table)
            context |= {"rows": table.rows[:PREVIEW_ROW_COUNT], "row_count": len(table.rows)}
    except UserError as error:
        return render(request, "dialogues/mapping.html", context | {"error": error})
    context["form"] = form = build_import_form(request, files[0].name, layout, table)
    if form.is_valid():
        with report_errors_in_form(form):
            options, must_create = form.get_options(table_options), not form["is_addition"].data
            parsed = parse_files(files, options, request.user, must_create=must_create)
            context["preview"] = preview = build_preview(parsed, options)
            form.add_rename_fields(preview.response_counts)
            options = options.model_copy(update={"system_names": preview.system_names})
            form.asks_write_mode |= preview.has_existing_system
            if request.method == "POST" and "preview" not in request.POST:
                return store_upload(request, code, parsed, options, form)
    return render(request, "dialogues/mapping.html", context)


def build_import_form(
    request: HttpRequest, file_name: str, layout: str, table: Table | None
) -> ImportForm:
    initial = suggest_names(file_name, layout, request.GET.get("dataset", ""))
    if table is None:
        return ImportForm(get_post_data(request), layout, [], [], initial)
    datasets = get_datasets(request.user, Role.EDITOR)
    stored_names = dict(datasets.values_list("name", "column_names")).get(initial["dataset"])
    roles = detect_roles(table, layout, stored_names or {})
    return ImportForm(get_post_data(request), layout, table.header, roles, initial)


def store_upload(
    request: HttpRequest,
    code: str,
    parsed: ParsedImport,
    options: ImportOptions,
    form: ImportForm,
) -> HttpResponse:
    """The upload is kept unless the import succeeds."""
    must_create = not form.cleaned_data["is_addition"]
    try:
        summary = store_import(parsed, options, request.user, must_create=must_create)
    except ExistingSystemError as error:
        form.asks_write_mode = True
        raise UserError(
            f"The dataset already has different responses from {format_names(error.system_names)}. "
            "Choose what to do with them, or change the system’s name. Nothing was stored."
        ) from None
    uploads.delete_upload(request.user, code)
    messages.success(request, " ".join(summary.format_lines(include_systems=False)))
    return redirect("dataset", summary.dataset_name)
