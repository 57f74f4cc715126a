"""Choosing the API key for an endpoint, from the worker's environment."""

import os
import re

lazy import httpx

from core.exceptions import UserError

DEFAULT_KEY_VARIABLE = "SEGUE_API_KEY"
# A request chooses both the variable and the host, so it must never reach any other secret.
KEY_VARIABLE_PATTERN = re.compile(rf"{DEFAULT_KEY_VARIABLE}(_[A-Z0-9]+)*")


def is_openai_url(url: httpx.URL) -> bool:
    """Regional hosts, such as eu.api.openai.com, are subdomains."""
    return url.scheme == "https" and f".{url.host}".endswith(".api.openai.com")


def get_api_key(url: httpx.URL, key_variable: str) -> str:
    """Read `key_variable`, or else `SEGUE_API_KEY`, or else for OpenAI only `OPENAI_API_KEY`."""
    if key_variable:
        if not (key := os.environ.get(key_variable, "").strip()):
            raise UserError(f"{key_variable} is not set where the worker runs.")
    else:
        fallback = os.environ.get("OPENAI_API_KEY", "") if is_openai_url(url) else ""
        key = (os.environ.get(DEFAULT_KEY_VARIABLE) or fallback).strip()
    if not (key.isascii() and key.isprintable()):
        raise UserError("The API key must contain only printable ASCII characters.")
    return key


def build_key_headers(url: httpx.URL, key: str) -> dict[str, str]:
    """Azure's versioned API reads the key from a header of its own."""
    if not key:
        return {}
    azure_headers = {"api-key": key} if "api-version" in url.params else {}
    return {"Authorization": f"Bearer {key}"} | azure_headers
