"""The entry point: datasets, generation and studies."""

import json
import os
from http import HTTPStatus
from typing import Any, Self

import pandas as pd

from segue_client.connection import Connection, SegueError, build_path
from segue_client.frames import encode_frame
from segue_client.jobs import Job
from segue_client.studies import Study

DEFAULT_URL = "http://127.0.0.1:8000"


class Client:
    """Keyword options are the REST API's fields, which are named after the commands' options."""

    def __init__(self, url: str = "", token: str = "", **httpx_options: Any) -> None:
        """The defaults are SEGUE_URL and SEGUE_TOKEN. `httpx_options` go to `httpx.Client`."""
        self._connection = Connection(
            url or os.environ.get("SEGUE_URL") or DEFAULT_URL,
            token or os.environ.get("SEGUE_TOKEN", ""),
            **httpx_options,
        )

    def __repr__(self) -> str:
        return f"Client({self._connection.url!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def call_api(self, method: str, path: str, /, **fields: Any) -> Any:
        """Call any `path` below /api/v1/. `fields` are the query of a GET, or else the body."""
        options = {"params" if method.upper() == "GET" else "json": fields} if fields else {}
        return self._connection.request_json(method, path, **options)

    def upload_dataset(self, name: str, frame: pd.DataFrame, **options: Any) -> dict[str, Any]:
        """Create the dataset or add to it, as `segue import` does. The result has a `summary`."""
        form = {
            field: json.dumps(value) if isinstance(value, dict) else value
            for field, value in {"name": name, **options}.items()
            if value is not None
        }
        files = {"files": ("dataframe.jsonl", encode_frame(frame))}
        return self._connection.request_json("POST", "datasets/", data=form, files=files)

    def start_generation(self, dataset: str, system: str, **options: Any) -> Job:
        """Have a model respond to the dataset's items, as `segue generate` does."""
        path = build_path("datasets", dataset, "generate")
        job = self.call_api("POST", path, system=system, **options)
        return Job(self._connection, job and job["id"])

    def create_study(self, name: str, **options: Any) -> Study:
        """Open a study, as `segue create` does. `config` is a dict."""
        try:
            return Study(self._connection, self.call_api("POST", "studies/", name=name, **options))
        except SegueError as error:
            if error.status_code == HTTPStatus.CONFLICT:
                error.add_note(f"If an earlier call created it, use get_study({name!r}).")
            raise

    def get_study(self, name: str) -> Study:
        return Study(self._connection, self.call_api("GET", build_path("studies", name)))
