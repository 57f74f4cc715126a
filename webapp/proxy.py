"""Proxying researchers' requests to the separate workbench process.

In the annotators' process, an import or a report would hold the GIL and delay every answer.
"""

from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import Any

from django.conf import settings
from django.core.exceptions import MiddlewareNotUsed
from django.http import HttpRequest, HttpResponseBase, StreamingHttpResponse
from django.utils.deprecation import MiddlewareMixin
lazy import httpx

from core.network import get_forwarded_chain
from core.views import make_error_response

LOCAL_PATH_PREFIXES = ("/api/v1/join/", "/api/v1/arrive/", "/s/", "/c/", "/healthz")
HOP_BY_HOP_HEADERS = {"connection", "keep-alive", "transfer-encoding", "expect", "upgrade", "te"}
CHUNK_BYTES = 2**18


class WorkbenchProxyMiddleware(MiddlewareMixin):
    def __init__(self, get_response: Any) -> None:
        if not (socket_path := settings.SEGUE_WORKBENCH_SOCKET):
            raise MiddlewareNotUsed
        super().__init__(get_response)
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
        self.transport = httpx.HTTPTransport(uds=socket_path, limits=limits, verify=False)

    def process_request(self, request: HttpRequest) -> HttpResponseBase | None:
        if request.path_info.startswith(LOCAL_PATH_PREFIXES):
            return None
        try:
            return relay_response(self.transport.handle_request(build_upstream_request(request)))
        except httpx.ConnectError, httpx.InvalidURL:
            return None  # nothing was sent (the workbench may be starting), so serve it here
        except httpx.TransportError:
            message = "The work was cut off by a restart. Please try again."
            return make_error_response(request, message, 503)


def build_upstream_request(request: HttpRequest) -> httpx.Request:
    headers = {name.lower(): value for name, value in request.headers.items()}
    headers["x-forwarded-for"] = get_forwarded_chain(request)
    raw_headers = [
        (name.encode(), value.encode("latin-1"))
        for name, value in headers.items()
        if value and name not in HOP_BY_HOP_HEADERS
    ]
    body = iter(partial(request.read, CHUNK_BYTES), b"") if headers.get("content-length") else None
    url = f"http://localhost{request.get_full_path()}"
    return httpx.Request(request.method or "GET", url, headers=raw_headers, content=body)


def relay_response(upstream: httpx.Response) -> StreamingHttpResponse:
    def iterate_body() -> Iterator[bytes]:
        with closing(upstream):
            yield from upstream.iter_raw()

    response = StreamingHttpResponse(iterate_body(), status=upstream.status_code)
    del response["Content-Type"]
    for name, value in upstream.headers.multi_items():
        if name == "set-cookie":
            response.cookies.load(value)
        elif name not in {*HOP_BY_HOP_HEADERS, "date", "server"}:
            response[name] = value
    return response
