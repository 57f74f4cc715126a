"""Generating and judging, with a copy baseline and with a loopback endpoint."""

from benchmarks.features.client import Actions
from benchmarks.features.endpoint import JUDGE_MODEL
from benchmarks.features.studies import ensure_answered_study
from benchmarks.features.workspace import Workspace

ITEMS_PER_REQUEST = 20  # the endpoint is sent one request for this many items of the dataset
REQUESTS_PER_TASK = 4  # two questions, each in both orders


def format_options(fields: dict[str, object]) -> str:
    return " ".join(f"--{name} {value}" for name, value in fields.items())


def generate_responses(work: Workspace, model: str, **fields: object) -> Actions:
    (command, api, page), fields = work.get_names(model), fields | {"model": model}
    path = f"datasets/{work.dataset}/generate/"
    return Actions(
        work.run(f"generate {work.dataset} --system {command} {format_options(fields)}"),
        work.post(path, system=api, **fields),
        work.submit(f"/{path}", system=page, **fields),
    )


def generate_with_endpoint(work: Workspace) -> Actions:
    limit = max(1, work.inputs.item_count // ITEMS_PER_REQUEST)
    return generate_responses(work, "hosted", endpoint=work.endpoint_url, limit=limit)


def judge_study(work: Workspace) -> Actions:
    study = ensure_answered_study(work)
    limit = max(1, work.inputs.item_count // ITEMS_PER_REQUEST // REQUESTS_PER_TASK)
    fields = {"model": JUDGE_MODEL, "endpoint": work.endpoint_url, "limit": limit}
    return Actions(
        work.run(f"judge {study} --name command {format_options(fields)}"),
        work.post(f"studies/{study}/judges/", name="api", **fields),
        work.submit(f"/studies/{study}/judges/", action="start", name="page", **fields),
    )


FEATURES = {
    "generate-copy": lambda work: generate_responses(work, "copy-a"),
    "generate-endpoint": generate_with_endpoint,
    "judge-endpoint": judge_study,
}
