"""A study on the server, and its results."""

import html
import io
import warnings
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pandas as pd

from segue_client.connection import Connection, SegueError, build_path
from segue_client.frames import decode_labels
from segue_client.jobs import Job
from segue_client.waiting import Progress, wait_until_finished


class Report(dict[str, Any]):
    """A report's JSON. A notebook displays the report's page, fetched when first displayed."""

    def __init__(self, data: dict[str, Any], fetch_page: Callable[[], bytes]) -> None:
        super().__init__(data)
        self._fetch_page = fetch_page

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle or a copy is a plain dict, without the connection and its token."""
        return dict, (dict(self),)

    @cached_property
    def _page(self) -> str:
        return self._fetch_page().decode()

    def _repr_html_(self) -> str:
        """The frame keeps the page's styles out of the notebook."""
        return (
            f'<iframe title="Report" sandbox="allow-downloads" srcdoc="{html.escape(self._page)}" '
            'style="width: 100%; height: 40rem; border: 0"></iframe>'
        )


class Study:
    def __init__(self, connection: Connection, fields: dict[str, Any]) -> None:
        self._connection = connection
        self.name: str = fields["name"]
        self.link: str | None = fields["link"]  # for annotators. None for a viewer
        self._path = build_path("studies", self.name)

    def __repr__(self) -> str:
        return f"Study({self.name!r})"

    def get_status(self) -> dict[str, Any]:
        """Return the study's `state`, its `answered` and `wanted` counts, and its design."""
        return self._connection.request_json("GET", self._path)

    def create_personal_link(self, annotator_name: str) -> str:
        body = {"name": annotator_name}
        return self._connection.request_json("POST", f"{self._path}invitations/", json=body)["link"]

    def start_judging(self, name: str, **options: Any) -> Job:
        """Have a model judge the study. `options` are those of `segue judge`, such as `model`."""
        body = {"name": name, **options}
        judge = self._connection.request_json("POST", f"{self._path}judges/", json=body)
        return Job(self._connection, judge["job"])

    def wait(self, timeout: float | None = None, show_progress: bool = True) -> None:
        """Return when the study is complete, or with a warning when it is closed before that.

        Raise `SegueError` if it is paused or a draft, and `TimeoutError` after `timeout` seconds.
        """

        def fetch_progress() -> Progress:
            status = self.get_status()
            state = status["state"]
            answer_count, required_count = status["answered"], status["wanted"]
            if status["rebuilding"]:  # `wanted` is 0, or counts only some of the tasks
                return Progress(answer_count, required_count, False, "Its tasks are being rebuilt.")
            is_finished = state == "closed" or answer_count >= required_count
            if not (is_finished or state == "open" or status["closing"]):
                raise SegueError(
                    f"{self.name} is in state {state}, with {answer_count:,} of "
                    f"{required_count:,} answers. Open it to collect the rest."
                )
            return Progress(answer_count, required_count, is_finished)

        progress = wait_until_finished(fetch_progress, self.name, timeout, show_progress)
        if progress.done_count < progress.total_count:
            counts = f"{progress.done_count:,} of {progress.total_count:,}"
            warnings.warn(f"{self.name} was closed with {counts} answers.", stacklevel=2)

    def get_answers(self, rows: str = "counted", metadata: Sequence[str] = ()) -> pd.DataFrame:
        """Return the export's table. `rows` is "counted", "all" or "consensus", and `metadata`
        names item metadata columns to add."""
        download = partial(self._download, "export", rows=rows, metadata=metadata)
        if data := download(format="jsonl"):
            return decode_labels(data)
        return pd.read_csv(io.BytesIO(download(format="csv")), nrows=0)  # it has the header

    def get_report(self, by: str = "") -> Report:
        """`by` names an item metadata column to break the report down by."""
        data = self._connection.request_json("GET", f"{self._path}report/", params={"by": by})
        return Report(data, partial(self._download, "report", format="html", by=by))

    def save_report(self, path: str | Path, by: str = "") -> None:
        """The extension of `path` chooses the format, such as .html or .tex."""
        extension = Path(path).suffix.lower().lstrip(".")
        format = "text" if extension == "txt" else extension
        Path(path).write_bytes(self._download("report", format=format, by=by))

    def save_export(self, path: str | Path, format: str = "", **options: Any) -> None:
        """Without `format`, the extension of `path` chooses it, and .zip is the release archive."""
        extension = Path(path).suffix.lower().lstrip(".")
        format = format or ("release" if extension == "zip" else extension)
        Path(path).write_bytes(self._download("export", format=format, **options))

    def _download(self, resource: str, **query: Any) -> bytes:
        return self._connection.send_request(
            "GET", f"{self._path}{resource}/", params=query
        ).content
