"""Argilla 2's records: nested, as in `records.json`, or flattened, as on the Hugging Face Hub."""

from collections.abc import Iterator
from typing import Any

from reports.sources.files.tools.base import (
    SPANS,
    UNKNOWN_STATUS,
    Annotation,
    Answer,
    Exclusion,
    Record,
    Tool,
)

USERS_SUFFIX = ".responses.users"

type Response = tuple[str, Any, Any, str | None]  # question, value, user and status


def matches_record(record: Record) -> bool:
    is_nested = "fields" in record and isinstance(record.get("responses"), dict)
    return is_nested or any(key.endswith(USERS_SUFFIX) for key in record)


def read_record(record: Record) -> Iterator[Annotation | Exclusion]:
    if isinstance(record["id"], list):  # `to_dict` gives a list for each key
        for values in zip(*record.values(), strict=True):
            yield from read_record(dict(zip(record, values, strict=True)))
        return
    if isinstance(record.get("responses"), dict):
        responses, suggestions = (
            iterate_nested(record),
            [*(record.get("suggestions") or {}).values()],
        )
        data = (record["fields"] or {}) | (record.get("metadata") or {})
    else:
        responses = iterate_flattened(record)
        suggestions = [record[key] for key in record if key.endswith(".suggestion")]
        data = {key: value for key, value in record.items() if is_data_key(key)}
    yield Exclusion("Suggestions left out", sum(value is not None for value in suggestions))
    annotations: dict[str, Annotation] = {}
    for question, value, user, status in responses:
        if status not in ("submitted", None):
            yield Exclusion(f"Answers with the status {status!r} left out")
        elif value is not None:
            yield Exclusion(UNKNOWN_STATUS, status is None)
            annotation = annotations.setdefault(user, Annotation(record["id"], user, {}, data))
            if question in annotation.answers:
                raise ValueError(f"Two responses to {question!r} have one user.")
            annotation.answers[question] = read_answer(value)
    yield from annotations.values()


def is_data_key(key: str) -> bool:
    return key != "id" and ".responses" not in key and ".suggestion" not in key


def iterate_nested(record: Record) -> Iterator[Response]:
    for question, entries in record["responses"].items():
        for entry in entries or []:
            yield question, entry["value"], entry["user_id"], entry.get("status")


def iterate_flattened(record: Record) -> Iterator[Response]:
    for key, users in record.items():
        if key.endswith(USERS_SUFFIX) and users:
            question = key.removesuffix(USERS_SUFFIX)
            statuses = record.get(f"{question}.responses.status") or [None] * len(users)
            values = record[f"{question}.responses"]
            if not all(isinstance(column, list) for column in (values, users, statuses)):
                raise TypeError(f"The responses to {question!r} are not lists.")
            for value, user, status in zip(values, users, statuses, strict=True):
                yield question, value, user, status


def read_answer(value: Any) -> Answer:
    """Records omit the question's type, so most kinds are inferred from the values."""
    entries = value if isinstance(value, list) else [value]
    if any(isinstance(entry, dict) and "start" in entry for entry in entries):
        return Answer(value, SPANS)
    if any(isinstance(entry, dict) and "rank" in entry for entry in entries):
        return Answer(value, "ranking")
    return Answer(value)


TOOL = Tool("Argilla", "id", "user_id", matches_record, read_record)
