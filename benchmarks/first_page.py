"""Time and disk from `git clone` to the first page that `make run` serves, with empty caches.

    python -m benchmarks.first_page                  # this commit, with and without torch
    python -m benchmarks.first_page --release 3d572d2
    python -m benchmarks.first_page --models 0

Each variant prints one JSON line, and its installation is then deleted. Needs `du`.
"""

import argparse
import os
import resource
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx

from benchmarks.common import print_json

PROJECT_ROOT = Path(__file__).parent.parent
TIMEOUT_SECONDS = 3_600
POLL_SECONDS = 0.2


def run_git(directory: Path, *arguments: str | Path) -> str:
    return subprocess.check_output(["git", *arguments], cwd=directory, text=True).strip()


def build_environment(directory: Path) -> dict[str, str]:
    """Keep the package index's settings, and point every cache and the data at `directory`."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("SEGUE_", "DJANGO_", "PYTHON", "VIRTUAL_ENV"))
    }
    return inherited | {
        "SEGUE_HOME": str(directory / "home"),
        "PIP_CACHE_DIR": str(directory / "cache/pip"),
        "UV_CACHE_DIR": str(directory / "cache/uv"),
    }


def wait_for_page(process: subprocess.Popen[bytes], port: int, log_path: Path) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    with httpx.Client(follow_redirects=True, timeout=60, trust_env=False) as client:
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if client.get(f"http://127.0.0.1:{port}/").is_success:
                    return
            time.sleep(POLL_SECONDS)
    sys.exit(f"`make run` served no page:\n{log_path.read_text()}")


def measure_mebibytes(*paths: Path) -> list[int]:
    """`du` counts a hard-linked file once, under the first of `paths` that has it."""
    lines = subprocess.check_output(["du", "-sm", *paths], text=True).splitlines()
    return [int(line.split()[0]) for line in lines]


def get_child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure_variant(commit: str, *make_arguments: str) -> None:
    commit = run_git(PROJECT_ROOT, "rev-parse", "--short", commit)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ["make", "run", f"PYTHON={sys.executable}", f"ARGS=--port {port}", *make_arguments]
    with tempfile.TemporaryDirectory(prefix="segue-benchmark-") as name:
        directory = Path(name)
        clone, log_path = directory / "segue", directory / "make.log"
        (directory / "cache").mkdir()
        start_time, start_cpu_seconds = time.perf_counter(), get_child_cpu_seconds()
        run_git(directory, "clone", "--quiet", "--no-local", "--no-checkout", PROJECT_ROOT, clone)
        run_git(clone, "checkout", "--quiet", commit)
        with log_path.open("w") as log:
            process = subprocess.Popen(
                command,
                cwd=clone,
                env=build_environment(directory),
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            wait_for_page(process, port, log_path)
            seconds = time.perf_counter() - start_time
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGINT)
            process.wait()
        cpu_seconds = get_child_cpu_seconds() - start_cpu_seconds
        clone_size, cache_size = measure_mebibytes(clone, directory / "cache")
    print_json(
        commit=commit,
        make=" ".join(["run", *make_arguments]),
        seconds=round(seconds, 1),
        cpu_seconds=round(cpu_seconds, 1),
        clone_mib=clone_size,  # with .venv
        cache_mib=cache_size,  # in addition
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--release", metavar="COMMIT", help="also measure this commit")
    parser.add_argument("--models", choices=["0", "1"], nargs="*", default=["0", "1"])
    options = parser.parse_args()
    for value in options.models:
        measure_variant("HEAD", f"MODELS={value}")
    if options.release:
        measure_variant(options.release)


if __name__ == "__main__":
    main()
