"""The time to export a pairwise study's answers in each format, by command and by API.

    python -m benchmarks.exports [--items 20000] [--release DIRECTORY] [--peer COMMAND]

Each item has three answers. DIRECTORY is a checkout of commit 3d572d2. COMMAND is a peer's driver,
which gets --items, --runs and --formats, and prints its own figures. Times are medians.
"""

import argparse
import resource
import shlex
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.common import print_json, time_call
from benchmarks.server import PROJECT_ROOT, Server, generate_items_csv

STUDY_NAME = "export"
ANSWERS_PER_ITEM = 3
# The release has other tables, which its own benchmark fills.
RELEASE_FIXTURE = """
from benchmarks.throughput import FILL
exec(FILL.format(name={name!r}, people={participant_count}, tasks={task_count}))"""


def get_command_cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure_medians(
    function: Callable[[], object], get_cpu_seconds: Callable[[], float], run_count: int
) -> list[float]:
    """Return the median wall-clock seconds and the median CPU seconds."""
    samples = []
    for _ in range(run_count):
        start_cpu_seconds = get_cpu_seconds()
        seconds, _ = time_call(function)
        samples.append((seconds, get_cpu_seconds() - start_cpu_seconds))
    return [round(median(column), 2) for column in zip(*samples, strict=True)]


def download_export(server: Server, format: str) -> None:
    with server.api.stream("GET", f"studies/{STUDY_NAME}/export/?format={format}") as response:
        for _ in response.raise_for_status().iter_raw():
            pass


def benchmark_version(
    source_directory: Path, formats: list[str], item_count: int, run_count: int
) -> None:
    is_release = source_directory != PROJECT_ROOT
    with Server(source_directory) as server:
        server.import_dataset(STUDY_NAME, generate_items_csv(item_count))
        server.create_study(STUDY_NAME)
        if is_release:
            counts = {"participant_count": ANSWERS_PER_ITEM, "task_count": item_count}
            server.run_script(RELEASE_FIXTURE.format(name=STUDY_NAME, **counts))
        else:
            server.insert_answers(STUDY_NAME, ANSWERS_PER_ITEM, item_count)
        for format in formats:
            path, peaks = server.directory / f"answers.{format}", []

            def run_command(path: Path = path, peaks: list[int] = peaks) -> None:
                peaks.append(server.run_command("export", STUDY_NAME, "-o", path).peak_mib)

            command = measure_medians(run_command, get_command_cpu_seconds, run_count)
            download = partial(download_export, server, format)
            api = measure_medians(download, server.get_cpu_seconds, run_count)
            print_json(
                version="release" if is_release else "current",
                format=format,
                answers=ANSWERS_PER_ITEM * item_count,
                file_mib=round(path.stat().st_size / 2**20, 1),
                command_s=command[0],
                command_cpu_s=command[1],
                api_s=api[0],
                api_cpu_s=api[1],
                peak_mib=max(peaks),
            )


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--items", type=int, default=20_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--formats", default="csv,jsonl,parquet", help="xlsx is also possible")
    parser.add_argument("--release", type=Path, metavar="DIRECTORY")
    parser.add_argument("--peer", action="append", default=[], metavar="COMMAND")
    options = parser.parse_args()
    formats = options.formats.split(",")
    benchmark_version(PROJECT_ROOT, formats, options.items, options.runs)
    if options.release:
        released_formats = [format for format in formats if format != "parquet"]
        benchmark_version(options.release, released_formats, options.items, options.runs)
    arguments = f"--items {options.items} --runs {options.runs} --formats {options.formats}"
    for peer_command in options.peer:
        subprocess.run(shlex.split(f"{peer_command} {arguments}"), check=True)


if __name__ == "__main__":
    main()
