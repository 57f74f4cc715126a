"""A real `segue serve` on loopback with a temporary data directory, and a load generator for it."""

import asyncio
import os
import random
import socket
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import aiohttp
import httpx
import psutil

from benchmarks.common import SEGUE_EXECUTABLE, encode_csv

PROJECT_ROOT = Path(__file__).parent.parent
SENTENCE = "we went hiking near a lake because my sister enjoys cold water and old jazz records"
QUESTION_KEYS = ("naturalness", "appropriateness")
USERNAME = PASSWORD = "bench"
REQUEST_TIMEOUT_SECONDS = 1_800
WORKER_STARTUP_SECONDS = 5
# Runs in `segue shell`, of any release, and prints an API token.
CREATE_ACCOUNT_SCRIPT = f"""
from django.contrib.auth.models import User
from django.core.management import call_command
User.objects.create_superuser({USERNAME!r}, password={PASSWORD!r})
call_command("account", "token", {USERNAME!r})"""


class CommandUsage(NamedTuple):
    seconds: float
    peak_mib: int


def generate_items_csv(item_count: int, seed: int = 0) -> bytes:
    """Return items with a context and two responses, each of 16 random words."""
    rng, words = random.Random(seed), SENTENCE.split()
    rows = ([" ".join(rng.choices(words, k=16)) for _ in range(3)] for _ in range(item_count))
    return encode_csv([["context", "a", "b"], *rows])


class Server:
    """A context manager for the server process of the source tree `source_directory`.

    `settings` are extra environment variables.
    """

    def __init__(self, source_directory: Path = PROJECT_ROOT, **settings: str) -> None:
        self.temporary_directory = tempfile.TemporaryDirectory(prefix="segue-benchmark-")
        self.directory = Path(self.temporary_directory.name)
        inherited = {
            name: value for name, value in os.environ.items() if not name.startswith("SEGUE_")
        }
        self.home_directory = self.directory / "home"
        paths = {"SEGUE_HOME": self.home_directory, "PYTHONPATH": source_directory.resolve()}
        self.env = inherited | {name: str(path) for name, path in paths.items()} | settings
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self) -> Self:
        token = self.run_script(CREATE_ACCOUNT_SCRIPT)
        self.api = httpx.Client(
            base_url=f"{self.url}/api/v1/",
            headers={"Authorization": f"Bearer {token}"},
            timeout=REQUEST_TIMEOUT_SECONDS,
            trust_env=False,
        )
        command = [SEGUE_EXECUTABLE, "serve", "--port", str(self.port)]
        self.process = subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE)
        assert self.process.stdout.readline(), "`segue serve` exited without output."
        time.sleep(WORKER_STARTUP_SECONDS)
        return self

    def __exit__(self, *_: Any) -> None:
        self.process.terminate()
        self.process.wait()
        self.temporary_directory.cleanup()

    def run_command(self, *arguments: Any) -> CommandUsage:
        """Run `segue` with `arguments` on this server's data, sampling its resident memory."""
        command = [SEGUE_EXECUTABLE, *map(str, arguments)]
        start, peak_bytes = time.perf_counter(), 0
        with tempfile.TemporaryFile() as output:
            process = psutil.Popen(
                command, env=self.env, cwd=self.directory, stdout=output, stderr=output
            )
            while process.poll() is None:
                peak_bytes = max(peak_bytes, process.memory_info().rss)
                time.sleep(0.01)
            output.seek(0)
            assert process.returncode == 0, output.read()
        return CommandUsage(time.perf_counter() - start, peak_bytes >> 20)

    def run_script(self, code: str) -> str:
        """Run `code` in `segue shell`, and return its output."""
        command = [SEGUE_EXECUTABLE, "shell", "-v0", "-c", code]
        return subprocess.check_output(command, env=self.env, text=True).strip()

    def run_fixture(self, function_name: str, *arguments: str | int) -> str:
        """Call a function of `benchmarks.fixtures` in `segue shell`, and return its result."""
        code = f"from benchmarks import fixtures; print(fixtures.{function_name}(*{arguments!r}))"
        return self.run_script(code)

    def insert_answers(self, study_name: str, participant_count: int, task_count: int) -> str:
        """Run `fixtures.insert_answers`, and return the last participant's bearer token."""
        return self.run_fixture("insert_answers", study_name, participant_count, task_count)

    def import_dataset(self, name: str, items_csv: bytes) -> None:
        form, files = {"name": name, "systems": "a,b"}, {"files": ("items.csv", items_csv)}
        self.api.post("datasets/", data=form, files=files).raise_for_status()

    def create_study(self, name: str, **fields: Any) -> str:
        """Create a pairwise study, by default on the dataset `name`, and return its join link."""
        body = {"name": name, "dataset": name, "kind": "pairwise"} | fields
        return self.api.post("studies/", json=body).raise_for_status().json()["link"]

    def get_cpu_seconds(self) -> float:
        """Return the user and system time of the web server, the workers and the scheduler."""
        children = psutil.Process(self.process.pid).children(recursive=True)
        return sum(sum(process.cpu_times()[:2]) for process in children)


@dataclass
class LoadGenerator:
    """Simulated annotators that make the same API calls as the annotation page."""

    url: str
    answer_latencies: list[float] = field(default_factory=list)  # in seconds
    error_counts: Counter[str] = field(default_factory=Counter)

    async def post_json(
        self, session: aiohttp.ClientSession, path: str, **body: Any
    ) -> dict[str, Any]:
        """Return the response's JSON. After an error, count it and return a body with no task."""
        start = time.perf_counter()
        try:
            async with session.post(f"{self.url}/api/v1/{path}/", json=body) as response:
                response.raise_for_status()
                payload = await response.json()
        except (aiohttp.ClientError, TimeoutError) as error:
            self.error_counts[str(getattr(error, "status", type(error).__name__))] += 1
            return {"task": None, "token": ""}
        if "answer" in body:
            self.answer_latencies.append(time.perf_counter() - start)
        return payload

    async def join_study(
        self, session: aiohttp.ClientSession, link: str, token: str = ""
    ) -> dict[str, Any] | None:
        """Authenticate `session`, as the owner of `token` if given, and return its first task."""
        session.headers["Authorization"] = f"Bearer {token}"
        payload = await self.post_json(session, f"join/{link.split('/')[-2]}", consent=True)
        session.headers["Authorization"] = f"Bearer {payload['token']}"
        return payload["task"]

    async def answer_tasks(
        self,
        session: aiohttp.ClientSession,
        task: dict[str, Any] | None,
        should_stop: Callable[[], bool],
        think_seconds: float = 0,
    ) -> None:
        while task and not should_stop():
            await asyncio.sleep(think_seconds)
            answer = {key: random.choice(["left", "right", "tie"]) for key in QUESTION_KEYS}
            payload = await self.post_json(session, f"tasks/{task['id']}/answer", answer=answer)
            task = payload["task"]

    async def run_annotator(
        self,
        link: str,
        should_stop: Callable[[], bool],
        think_seconds: float = 0,
        delay_seconds: float = 0,
    ) -> None:
        """Join through `link`, and answer until `should_stop`."""
        await asyncio.sleep(delay_seconds)
        async with aiohttp.ClientSession() as session:
            task = await self.join_study(session, link)
            await self.answer_tasks(session, task, should_stop, think_seconds)

    def compute_latency_ms(self, quantile: float) -> float:
        latencies = sorted(self.answer_latencies)
        return round(1_000 * latencies[int(quantile * (len(latencies) - 1))], 1)
