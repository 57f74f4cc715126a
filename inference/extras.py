"""Deferred import of modules that need the `models` extra. The web process never loads them."""

from importlib import import_module
from typing import Any

from core.exceptions import UserError

EXTRA_PACKAGES = {"accelerate", "jinja2", "safetensors", "tokenizers", "torch", "transformers"}


def import_torch_module(name: str) -> Any:
    """Import the module `name`. Raise `UserError` if the `models` extra is not installed."""
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in EXTRA_PACKAGES:
            raise
        raise UserError(
            "Running a local model requires torch, from Segue's `models` extra. On the worker's "
            "machine, restart with `make run` without MODELS=0, or run pip install '.[models]' in "
            "the source directory."
        ) from None
