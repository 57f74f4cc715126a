"""The WSGI entry point. It also starts the monitor of sequential studies."""

import os
from collections.abc import Iterable
from contextlib import closing
from typing import Any

from django.core.wsgi import get_wsgi_application

os.environ["DJANGO_SETTINGS_MODULE"] = "webapp.settings"
django_application: Any = get_wsgi_application()


def application(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
    """Granian sends a list in one write, and streams any other iterable through a channel."""
    response = django_application(environ, start_response)
    if response.streaming:
        return response
    with closing(response):
        return [response.content]


from annotation.sequential import monitor  # noqa: E402  (it needs Django to be set up)

monitor.start_thread()
