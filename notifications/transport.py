"""Validating an Apprise URL and sending to it. No error message quotes the URL or a reply."""

import re
from typing import Any

from django.conf import settings
lazy import apprise

from core.exceptions import ConflictError, UserError

SEND_TIMEOUT_SECONDS = 15
MAX_URL_LENGTH = 2_000
# Modules of `apprise.plugins` that use this machine's desktop, devices, log or programs.
LOCAL_PLUGINS = {
    *("blink1", "cups", "dbus", "deltachat", "glib"),
    *("gnome", "macosx", "swiftdialog", "syslog", "windows"),
}
INVALID_URL_MESSAGE = (
    "url is not an Apprise URL that this server can use. Examples are slack://TOKEN_A/TOKEN_B/"
    "TOKEN_C, mailtos://USER:PASSWORD@example.org and jsons://example.org/path. For a plain "
    "webhook, replace https:// with jsons://, or http:// with json://. Options that read a file "
    "are refused."
)


class DeliveryError(ConflictError):
    """The service did not confirm a message."""


def load_plugin(url: str) -> Any:
    """Return the Apprise plugin for `url`, without contacting its service."""
    if len(url) > MAX_URL_LENGTH or not url.isprintable() or " " in url:
        raise UserError(
            f"url must be one URL of up to {MAX_URL_LENGTH:,} characters. Write a space as %20."
        )
    asset = apprise.AppriseAsset(
        app_id="Segue",
        app_desc="Segue",
        app_url=settings.SEGUE_PUBLIC_URL,
        reject_path="*",  # disables options such as template= and keyfile=
    )
    plugin = apprise.Apprise.instantiate(url, asset=asset)
    if plugin is None:
        raise UserError(INVALID_URL_MESSAGE)
    if type(plugin).__module__.split(".")[2] in LOCAL_PLUGINS:
        raise UserError("url names a service on the server itself. Choose a network service.")
    plugin.retry = 0  # the caller retries
    plugin.optional = False  # optional=yes would report a failure as a success
    return plugin


def send_message(url: str, title: str, body: str) -> None:
    """Send plain text, which Apprise escapes for a service that renders markup."""
    try:
        sender = apprise.Apprise(load_plugin(url))
    except UserError as error:  # an upgrade of Apprise can drop a service
        raise DeliveryError(str(error)) from None
    with sender.notify(
        body, title, body_format=apprise.NotifyFormat.TEXT, timeout=SEND_TIMEOUT_SECONDS
    ) as result:
        if not result:
            raise DeliveryError(describe_failure(result))


def describe_failure(result: Any) -> str:
    """Apprise's log can quote the URL, so only an HTTP status is extracted from it."""
    log = "\n".join(entry.message for entry in result.logs())
    if match := re.search(r"error=([1-5]\d\d)\b", log):
        return f"The service replied with HTTP status {match[1]}."
    if result.timeout_count or "connection error" in log.lower():
        return "The service could not be reached, or timed out."
    return "The service did not accept the message. Check the URL and its credentials."
