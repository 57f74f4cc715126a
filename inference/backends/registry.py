"""The back ends by name. Each is imported on first use, so that only workers load torch."""

import gc
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from core.jobs import queue
from inference.backends.base import Backend, ModelSource
from inference.backends.copy import BASELINES
from inference.backends.scripted import SCRIPTED_PREFIX
from inference.extras import import_torch_module
from inference.trained_models import TRAINED_PREFIX


class BackendSpec(NamedTuple):
    """What the web process needs to know of a back end without importing it."""

    class_path: str  # relative to this package
    matches: Callable[[ModelSource], bool]
    chunk_size: int  # prompts in one chunk of a job
    queue_name: str = queue.GPU_QUEUE


BACKENDS = {
    "trained": BackendSpec(
        "trained.TrainedBackend", lambda source: source.model.startswith(TRAINED_PREFIX), 64
    ),
    "endpoint": BackendSpec("endpoint.EndpointBackend", lambda source: bool(source.endpoint), 32),
    "copy": BackendSpec(
        "copy.CopyBackend", lambda source: source.model in BASELINES, 2_000, queue.DEFAULT_QUEUE
    ),
    "scripted": BackendSpec(
        "scripted.ScriptedBackend",
        lambda source: source.model.startswith(SCRIPTED_PREFIX),
        2_000,
        queue.DEFAULT_QUEUE,
    ),
    "local": BackendSpec("local.LocalBackend", lambda source: True, 128),
}

_loaded_backends: dict[tuple[Any, ...], Backend] = {}


def get_backend_name(source: ModelSource) -> str:
    """Return the first key of `BACKENDS` whose entry matches `source`."""
    return next(name for name, spec in BACKENDS.items() if spec.matches(source))


def create_backend(source: ModelSource) -> Backend:
    module_name, class_name = BACKENDS[get_backend_name(source)].class_path.split(".")
    return getattr(import_torch_module(f"inference.backends.{module_name}"), class_name)(source)


def load_backend(source: ModelSource, job_id: int = 0) -> Backend:
    """Return the back end for `source`. Only the latest one stays in memory.

    A directory, an endpoint or a trained model can change under its name, so a new `job_id`
    reloads it.
    """
    name = get_backend_name(source)
    is_mutable = name in ("trained", "endpoint") or Path(source.model).is_absolute()
    key = (*(getattr(source, field) for field in ModelSource.model_fields), is_mutable and job_id)
    if key not in _loaded_backends:
        unload_backend()
        _loaded_backends[key] = create_backend(source)
    return _loaded_backends[key]


def unload_backend() -> None:
    has_weights = any(backend.has_weights for backend in _loaded_backends.values())
    _loaded_backends.clear()
    if has_weights:
        gc.collect()
