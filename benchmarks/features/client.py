"""A researcher's three interfaces. Each call returns when the work that it starts has ended."""

import re
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import httpx

from benchmarks.features.inputs import Upload
from benchmarks.server import PASSWORD, REQUEST_TIMEOUT_SECONDS, USERNAME, Server

POLL_SECONDS = 0.1
PROGRESS_PATTERN = re.compile(r'id="(job|judges)"[^>]* data-refresh-url|data-computing="page"')

type Action = Callable[[], Any]


class Actions(NamedTuple):
    """A feature through each interface that has it."""

    command: Action | None = None
    api: Action | None = None  # returns None, or a result that another version must equal
    page: Action | None = None


def check_response(response: httpx.Response) -> httpx.Response:
    if response.is_error:
        raise RuntimeError(f"{response.url} returned {response.status_code}: {response.text[:500]}")
    return response


class ResearcherClient:
    def __init__(self, server: Server) -> None:
        self.server, self.has_shown_progress = server, False
        self.browser = httpx.Client(
            base_url=server.url,
            timeout=REQUEST_TIMEOUT_SECONDS,
            trust_env=False,
            follow_redirects=True,
        )
        self.browser.get("/sign-in/")
        self.submit_form("/sign-in/", username=USERNAME, password=PASSWORD)

    def run_command(self, command_line: str, file: Upload | None = None) -> None:
        """`file` is written to the command's working directory."""
        if file:
            (self.server.directory / file[0]).write_bytes(file[1])
        self.server.run_command(*command_line.split())

    def call_api(self, method: str, path: str, **fields: Any) -> None:
        check_response(self.server.api.request(method, path, json=fields or None))

    def post_api(self, path: str, file: Upload | None = None, **fields: Any) -> None:
        self.start_job(path, file, **fields)

    def start_job(self, path: str, file: Upload | None = None, **fields: Any) -> Any:
        """Post `fields`, wait for any job that this starts, and return the last reply."""
        body: Any = {"files": {"files": file}, "data": fields} if file else {"json": fields}
        reply = check_response(self.server.api.post(path, **body)).json()
        while reply.get("state") == "running":
            time.sleep(POLL_SECONDS)
            reply = self.server.api.get(f"jobs/{reply.get('job') or reply['id']}/").json()
        assert reply.get("state") != "failed", reply
        return reply

    def compute_result(self, path: str, result_name: str, **fields: Any) -> Any:
        job = self.start_job(path, **fields)
        return check_response(self.server.api.get(f"jobs/{job['id']}/{result_name}/")).json()

    def open_page(self, path: str) -> None:
        self.wait_for_page(self.browser.get(path))

    def submit_form(
        self, path: str, files: dict[str, Upload] | None = None, **fields: Any
    ) -> httpx.URL:
        """Return the URL that the form redirects to."""
        fields["csrfmiddlewaretoken"] = self.browser.cookies["segue_csrf"]
        response = self.browser.post(path, data=fields, files=files)
        errors = re.findall(r'class="[^"]*error[^"]*"[^>]*>(?:<li>)?([^<]+)', response.text)
        assert response.history and not errors, f"POST {path} was refused: {errors}"
        self.wait_for_page(response)
        return response.url

    def upload_file(self, file: Upload, roles: list[str], **fields: Any) -> None:
        """Upload `file`, and confirm the import with a role for each column."""
        columns = {f"column{index}": role for index, role in enumerate(roles)}
        self.submit_form(str(self.submit_form("/upload/", {"files": file})), **fields, **columns)

    def wait_for_page(self, response: httpx.Response) -> None:
        is_html = "html" in check_response(response).headers["Content-Type"]
        while is_html and PROGRESS_PATTERN.search(response.text):
            self.has_shown_progress = True
            time.sleep(POLL_SECONDS)
            response = check_response(self.browser.get(response.url))
