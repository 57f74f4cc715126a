"""The release archive, to publish beside a paper."""

import json
from collections.abc import Generator, Sequence
from typing import IO, Any, TypedDict
from zipfile import ZIP_DEFLATED, ZipFile

from django.db.models import Q, QuerySet

from annotation.models import Study
from dialogues.messages import get_turns, load_response, serialize_messages
from dialogues.models import Item, Response, System
from dialogues.provenance import get_provenance, redact_sources
from reports import renderers
from reports.builder import build_document
from reports.exports import release_texts
from reports.exports.label_tables import build_label_table
from reports.exports.release_methods import describe_methods
from reports.exports.tables import Table, collect_rows
from reports.exports.writers import write_table
from reports.options import ExportOptions
from reports.schema import Report
from reports.sources.study.report import build_study_report


class StoredMessage(TypedDict):
    role: str
    content: str


COMPRESSION_LEVEL = 3  # half the time of the default level, for a 10% larger archive
COLUMN_TYPES = {
    **dict.fromkeys(["context", "roles", "follow_ups"], list[str]),
    "ordinal": int,
    "messages": list[StoredMessage],
}
# `datasets` reads every table of a card with one loader, so each is also written as Parquet.
FORMATS_BY_TABLE = {
    "answers": ["csv", "jsonl", "parquet"],
    "items": ["jsonl", "parquet"],
    "responses": ["jsonl", "parquet"],
}


def write_archive(study: Study, file: IO[bytes]) -> None:
    report = build_study_report(study)
    document = build_document(report)
    study_json = json.dumps(serialize_study(study, report), indent=2, ensure_ascii=False)
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=COMPRESSION_LEVEL) as archive:
        archive.writestr("study.json", study_json)
        for name, formats in FORMATS_BY_TABLE.items():
            for format in formats:
                with archive.open(f"{name}.{format}", "w", force_zip64=True) as member:
                    write_table(build_table(study, name, format), format, member)
        card_tables = [
            name for name in FORMATS_BY_TABLE if archive.getinfo(f"{name}.jsonl").file_size
        ]
        for name, text in release_texts.render_texts(study, report, card_tables).items():
            archive.writestr(name, text)
        for format in ("html", "json", "tex"):
            with archive.open(f"report.{format}", "w", force_zip64=True) as member:
                renderers.write_document(document, format, member)


def build_table(study: Study, name: str, format: str) -> Table:
    if name == "answers":
        return build_label_table(study, ExportOptions(format=format))
    iterate_rows = iterate_item_rows if name == "items" else iterate_response_rows
    return collect_rows(iterate_rows(study), COLUMN_TYPES)


def get_released_responses(study: Study) -> QuerySet[Response]:
    """A written text whose answer no longer counts is released only if it was judged."""
    judged_tasks = study.tasks.filter(pk__in=study.answers.filter_counted().values("task"))
    is_judged = Q(pk__in=judged_tasks.get_response_ids())
    is_in_task = Q(pk__in=study.tasks.get_response_ids())
    is_usable = Q(pk__in=Response.objects.filter_usable().filter(system__dataset=study.dataset_id))
    is_written = Q(answer__in=study.answers.filter_counted(), system__dataset=study.dataset_id)
    return Response.objects.filter(is_judged | (is_in_task & is_usable) | is_written)


def serialize_study(study: Study, report: Report) -> dict[str, Any]:
    """Omits the study's link, which would let readers add answers."""
    systems = System.objects.filter(pk__in=get_released_responses(study).values("system"))
    return {
        "name": study.name,
        "kind": study.kind,
        "against": study.baseline_system,
        "per_item": study.answers_per_task,
        "seed": study.seed,
        **({"simulated": True} if study.is_simulated else {}),
        **({"stratify": study.stratify_column} if study.stratify_column else {}),
        **({"responses_per_task": study.responses_per_task} if study.responses_per_task else {}),
        "stopping": study.stopping_rule,
        "inference": study.get_inference(),
        "methods": describe_methods(report),
        "lease_seconds": study.lease_seconds,
        "config": study.config_data,
        "omitted_answers": release_texts.count_omitted_answers(study),
        "systems": [
            {
                "name": system.name,
                "source": system.source,
                "provenance": redact_sources(get_provenance(system)),
            }
            for system in systems.order_by("pk")
        ],
    }


def iterate_item_rows(study: Study) -> Generator[Sequence[Any]]:
    """Omits the items' metadata, which may name people, and system prompts that were not shown."""
    items = Item.objects.filter(pk__in=study.tasks.values("item")).order_by("pk")
    fields = ["context", "target", "knowledge", "conversation"]
    fields += filter_used_fields(items, "roles", "follow_ups")
    fields += ["system_prompt"] if study.config.show_system_prompt else []
    yield ["id", *fields]
    yield from items.values_list("key", *fields).iterator()


def iterate_response_rows(study: Study) -> Generator[Sequence[Any]]:
    responses = get_released_responses(study).order_by("item", "system", "ordinal")
    extra_columns = filter_used_fields(responses, "messages")
    yield ["id", "system", "ordinal", "text", "author", *extra_columns]
    fields = ["item__key", "system__name", "ordinal", "text", "author__pseudonym", "messages"]
    for *cells, messages in responses.values_list(*fields).iterator():
        turns = messages and serialize_messages(get_turns(load_response("", messages)))
        yield [*cells, turns] if extra_columns else cells


def filter_used_fields(rows: QuerySet[Any], *fields: str) -> list[str]:
    return [field for field in fields if rows.filter(**{f"{field}__isnull": False}).exists()]
