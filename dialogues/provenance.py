"""Telling hub names from directory paths, and removing paths from what is shown."""

import re
from pathlib import PureWindowsPath
from typing import Any

from core.actors import Actor
from dialogues.models import System

HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
PATH_PREFIX = re.compile(r"[./~\\]|[A-Za-z]:[/\\]")
MODEL_KEYS = {"model", "served_model", "decoder", "encoder", "bertscore_model"}
REDACTED_ENDPOINT = "(an OpenAI-compatible endpoint)"


def is_hub_name(name: str) -> bool:
    return bool(HUB_NAME.fullmatch(name))


def is_path(name: str) -> bool:
    return bool(PATH_PREFIX.match(name))


def redact_sources(data: Any, key: str = "") -> Any:
    """Copy JSON `data`, with model paths reduced to their base names and endpoints replaced."""
    if isinstance(data, dict):
        return {name: redact_sources(value, name) for name, value in data.items()}
    if isinstance(data, list):
        return [redact_sources(value, key) for value in data]
    if key == "endpoint" and data:
        return REDACTED_ENDPOINT
    if key in MODEL_KEYS and isinstance(data, str) and is_path(data):
        return PureWindowsPath(data).name  # splits at both kinds of separator
    return data


def get_provenance(system: System) -> dict[str, Any]:
    """Return the provenance with any bot's recipe, unredacted."""
    return system.provenance | ({"recipe": system.bot} if system.bot else {})


def get_visible_provenance(system: System, actor: Actor) -> dict[str, Any]:
    provenance = get_provenance(system)
    return provenance if actor.is_superuser else redact_sources(provenance)
