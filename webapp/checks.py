"""Configuration checks, run by `segue check` and when a server or a worker starts."""

import difflib
import os
from typing import Any

from django.conf import settings
from django.core import checks
lazy from kombu.exceptions import OperationalError

from core.exceptions import UserError
lazy from webapp.celery import app

CHECK_TAG = "segue"
VARIABLE_NAMES = [
    *("SEGUE_HOME", "SEGUE_PUBLIC_URL", "SEGUE_DATABASE_URL", "SEGUE_BROKER_URL", "SEGUE_API_KEY"),
    *("SEGUE_SECRET_KEY", "SEGUE_PROXY_COUNT", "SEGUE_WEB_PROCESSES", "SEGUE_ENDPOINT_CONCURRENCY"),
    *("SEGUE_PROLIFIC_TOKEN", "SEGUE_PROLIFIC_ENDPOINT", "SEGUE_MTURK_ENDPOINT"),
    "SEGUE_CHAT_MODELS",
]
MIN_SECRET_KEY_LENGTH = 32


def check_environment(**_: Any) -> list[checks.CheckMessage]:
    messages: list[checks.CheckMessage] = [
        checks.Warning(f"{name} is not a setting.", f"Did you mean {match}?", id="segue.W1")
        for name in sorted(set(os.environ) - set(VARIABLE_NAMES))
        if name.startswith("SEGUE_") and not name.startswith("SEGUE_API_KEY_")
        for match in difflib.get_close_matches(name, VARIABLE_NAMES, n=1, cutoff=0.85)
    ]
    if len(settings.SECRET_KEY) < MIN_SECRET_KEY_LENGTH:
        hint = (
            f"Use {MIN_SECRET_KEY_LENGTH} or more random characters, or unset it to generate one."
        )
        messages += [checks.Error("SEGUE_SECRET_KEY is too short to be safe.", hint, id="segue.E1")]
    return messages


def run_startup_checks() -> list[str]:
    """Return the warnings. Raise `UserError` for an error or an unreachable broker."""
    messages = checks.run_checks(tags=[CHECK_TAG])
    if errors := [f"{message.msg} {message.hint}" for message in messages if message.is_serious()]:
        raise UserError("\n".join(errors))
    if not settings.SEGUE_EMBEDDED_BROKER:
        try:
            with app.connection_for_write() as connection:
                connection.ensure_connection(max_retries=2, interval_start=1, interval_step=0)
        except OperationalError as error:
            hint = "Start Redis, or correct SEGUE_BROKER_URL."
            raise UserError(f"The broker cannot be reached: {error} {hint}") from None
    return [f"Warning: {message.msg} {message.hint}" for message in messages]
