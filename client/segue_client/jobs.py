"""Background work on the server."""

from typing import Any

from segue_client.connection import Connection, SegueError, build_path
from segue_client.waiting import Progress, wait_until_finished


class Job:
    def __init__(self, connection: Connection, id: int | None) -> None:
        """`id` is None if there was no work left to do."""
        self._connection, self.id = connection, id

    def __repr__(self) -> str:
        return f"Job({self.id})"

    def get_status(self) -> dict[str, Any]:
        """Return the job's `state`, `error`, `progress` and `results`."""
        if self.id is None:
            progress = {"done": 0, "total": 0, "obstacle": None}
            return {"state": "done", "error": "", "progress": progress, "results": []}
        return self._connection.request_json("GET", build_path("jobs", self.id))

    def wait(self, timeout: float | None = None, show_progress: bool = True) -> None:
        """Raise `SegueError` if the job fails or is cancelled, and `TimeoutError` on `timeout`."""

        def fetch_progress() -> Progress:
            status = self.get_status()
            state, counts = status["state"], status["progress"]
            if state not in ("running", "done"):
                raise SegueError(f"Job {self.id} is in state {state}. {status['error']}".strip())
            note = counts["obstacle"] or ""
            return Progress(counts["done"], counts["total"], state == "done", note)

        if self.id is not None:
            wait_until_finished(fetch_progress, f"Job {self.id}", timeout, show_progress)
