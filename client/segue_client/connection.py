"""Authenticated HTTP requests to one server."""

import re
from typing import Any
from urllib.parse import quote

import httpx

LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")
TIMEOUT = httpx.Timeout(600, connect=10)  # a large import takes minutes
TOKEN_PATTERN = re.compile(r"[!-~]+")


class SegueError(Exception):
    """A request failed, or a study or job stopped before its end."""

    def __init__(self, message: str, status_code: int | None = None) -> None:
        super().__init__(message)
        self.status_code = status_code  # of the HTTP response, if there was an error response


class UnavailableError(SegueError):
    """The server or its database did not respond. The request may have taken effect."""


def build_path(*segments: str | int) -> str:
    return "".join(f"{quote(str(segment), safe='')}/" for segment in segments)


def parse_url(text: str) -> httpx.URL:
    """The error omits `text`, which could be a misplaced token or hold a password."""
    try:
        url = httpx.URL(text.strip())
        is_valid = url.scheme in ("http", "https") and url.host and not (url.userinfo or url.query)
    except httpx.InvalidURL:
        is_valid = False
    if not is_valid:
        raise ValueError("url must look like https://segue.example.org, with no credentials.")
    return url


def describe_failure(response: httpx.Response) -> str:
    if response.is_redirect:
        location = response.headers.get("Location")
        return f"The server redirects to {location}. If you trust that address, pass it as url."
    try:
        body = response.json()
    except ValueError:
        return f"HTTP {response.status_code} {response.reason_phrase} from {response.url}."
    message = (body.get("detail") or body.get("outcome")) if isinstance(body, dict) else None
    return str(message or body)


class Connection:
    def __init__(self, url: str, token: str, **httpx_options: Any) -> None:
        server_url, self._token = parse_url(url), token.strip()
        if not TOKEN_PATTERN.fullmatch(self._token):
            raise ValueError(
                "Pass an API token as token, or set SEGUE_TOKEN. Create one on your account page."
            )
        self.url = str(server_url).rstrip("/").removesuffix("/api/v1")
        # A proxy in the environment would receive a loopback request's token as plain text.
        defaults: dict[str, Any] = {
            "timeout": TIMEOUT,
            "trust_env": server_url.host not in LOOPBACK_HOSTS,
        }
        self._http = httpx.Client(**defaults | httpx_options)

    def close(self) -> None:
        self._http.close()

    def send_request(self, method: str, path: str, **options: Any) -> httpx.Response:
        """`path` is always below /api/v1/, and no redirect is followed."""
        try:
            response = self._http.request(
                method,
                f"{self.url}/api/v1/{path.lstrip('/')}",
                headers={"Authorization": f"Bearer {self._token}"},
                follow_redirects=False,
                **options,
            )
        except httpx.RequestError as error:
            message = f"No response from {self.url}: {str(error) or type(error).__name__}"
            raise UnavailableError(self.redact_token(message)) from None
        if not response.is_success:
            error_type = UnavailableError if response.status_code in (502, 503, 504) else SegueError
            raise error_type(self.redact_token(describe_failure(response)), response.status_code)
        return response

    def request_json(self, method: str, path: str, **options: Any) -> Any:
        """Return the response's JSON, or None if it has no body."""
        response = self.send_request(method, path, **options)
        try:
            return response.json() if response.content else None
        except ValueError:
            raise SegueError(f"{self.url} did not reply with JSON to {path}.") from None

    def redact_token(self, text: str) -> str:
        return text.replace(self._token, "[token]")
