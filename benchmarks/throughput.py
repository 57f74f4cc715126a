"""The throughput of annotating and of creating a study, through a real server on loopback.

    python -m benchmarks.throughput loop [--release DIRECTORY] [--peer COMMAND]... [--database NAME]
    python -m benchmarks.throughput create [--release DIRECTORY]
    python -m benchmarks.throughput scale|rush

`loop` and `create` alternate between the contenders, and print each run and then the medians.
DIRECTORY is the source tree of another version. A peer's command receives --items, --annotators and
--seconds, and prints one line of JSON with `judgements_per_s`, `p95_ms` and `cpu_ms_per_judgement`.
"""

import argparse
import asyncio
import csv
import io
import json
import os
import shlex
import shutil
import statistics
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from contextlib import AsyncExitStack, ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import aiohttp

from benchmarks.common import print_json, time_call
from benchmarks.server import PROJECT_ROOT, LoadGenerator, Server, generate_items_csv
lazy from tests.support import services

ANNOTATOR_COUNT, DURATION_SECONDS = 32, 15
RUSH_ANNOTATOR_COUNT, RUSH_THINK_SECONDS = 500, 5
IMPORT_BATCH_SIZE = 200_000
SCALE_ANSWER_COUNT = 2_000

type Metrics = dict[str, Any]


def measure_throughput(
    server: Server,
    link: str,
    annotator_count: int = ANNOTATOR_COUNT,
    max_answer_count: int = 10**5,
    token: str = "",
) -> Metrics:
    """Submit answers without think time for `DURATION_SECONDS`, or up to `max_answer_count`.

    Joining is not timed, and neither is signing up with a peer.
    """
    load = LoadGenerator(server.url)

    async def run_annotators() -> tuple[float, float]:
        async with AsyncExitStack() as stack:
            sessions = [
                await stack.enter_async_context(aiohttp.ClientSession())
                for _ in range(annotator_count)
            ]
            tasks = await asyncio.gather(*(load.join_study(s, link, token) for s in sessions))
            cpu_start, start = server.get_cpu_seconds(), time.perf_counter()

            def should_stop() -> bool:
                is_expired = time.perf_counter() - start > DURATION_SECONDS
                return is_expired or len(load.answer_latencies) >= max_answer_count

            answer_tasks = partial(load.answer_tasks, should_stop=should_stop)
            await asyncio.gather(*map(answer_tasks, sessions, tasks, strict=True))
            return time.perf_counter() - start, server.get_cpu_seconds() - cpu_start

    seconds, cpu_seconds = asyncio.run(run_annotators())
    answer_count = len(load.answer_latencies)
    return {
        "judgements": answer_count,
        "judgements_per_s": round(answer_count / seconds),
        "p50_ms": load.compute_latency_ms(0.5),
        "p95_ms": load.compute_latency_ms(0.95),
        "cpu_ms_per_judgement": round(1_000 * cpu_seconds / answer_count, 2),
        "errors": dict(load.error_counts),
    }


def compare_contenders(
    contenders: dict[str, Callable[[], Metrics]], run_count: int, *metric_names: str
) -> dict[str, Metrics]:
    """Run `contenders` in turn, `run_count` times. Return each one's medians of `metric_names`."""
    runs: dict[str, list[Metrics]] = {name: [] for name in contenders}
    for run_number in range(1, run_count + 1):
        for name, measure in contenders.items():
            runs[name].append(measure())
            print_json(run=run_number, contender=name, **runs[name][-1])
    return {
        name: {key: statistics.median(run[key] or 0 for run in runs[name]) for key in metric_names}
        for name in contenders
    }


def measure_loop(server: Server) -> Metrics:
    """Measure concurrent annotators in a new study, and count the stored answers of each task."""
    name = f"loop{time.time_ns()}"
    metrics = measure_throughput(server, server.create_study(name, dataset="loop"))
    rows = csv.DictReader(io.StringIO(server.api.get(f"studies/{name}/export/").text))
    counts = Counter(row["task"] for row in rows if row["question"] == "naturalness")
    return metrics | {"stored": counts.total(), "max_answers_per_task": max(counts.values())}


def measure_peer(command: str, item_count: int) -> Metrics:
    arguments = f"--items {item_count} --annotators {ANNOTATOR_COUNT} --seconds {DURATION_SECONDS}"
    return json.loads(subprocess.check_output(shlex.split(f"{command} {arguments}")))


def benchmark_loop(
    sources: dict[str, Path], peers: list[str], database: str, item_count: int, run_count: int
) -> None:
    with ExitStack() as stack:
        postgres = database == "postgresql" and stack.enter_context(services.run_postgres_server())
        contenders: dict[str, Callable[[], Metrics]] = {}
        for name, source_directory in sources.items():
            url = services.create_database(postgres) if postgres else ""
            server = stack.enter_context(Server(source_directory, SEGUE_DATABASE_URL=url))
            server.import_dataset("loop", generate_items_csv(item_count))
            contenders[name] = partial(measure_loop, server)
        for number, command in enumerate(peers, 1):
            contenders[f"peer {number}"] = partial(measure_peer, command, item_count)
        medians = compare_contenders(
            contenders, run_count, "judgements_per_s", "p95_ms", "cpu_ms_per_judgement"
        )
    current_rate = medians["current"]["judgements_per_s"]
    for name, metrics in medians.items():
        rate = metrics["judgements_per_s"]
        speedup = round(current_rate / rate, 2) if rate else None
        print_json(median_of=run_count, contender=name, **metrics, current_speedup=speedup)


def measure_create(server: Server) -> Metrics:
    """Time `segue create`, on a copy of the data as it was imported."""
    shutil.rmtree(server.home_directory, ignore_errors=True)
    shutil.copytree(server.directory / "imported", server.home_directory)
    os.sync()  # or the command's first fsync would write the whole copy
    usage = server.run_command("create", "study", "--dataset", "items", "--kind", "pairwise")
    return {"seconds": round(usage.seconds, 2), "peak_mib": usage.peak_mib}


def benchmark_create(sources: dict[str, Path], base_item_count: int, run_count: int) -> None:
    """Time `segue create` at `base_item_count` and at ten times as many items."""
    contenders: dict[str, Callable[[], Metrics]] = {}
    for item_count in (base_item_count, 10 * base_item_count):
        items_csv = generate_items_csv(item_count)
        for name, source_directory in sources.items():
            server = Server(source_directory)  # only runs commands, so it is never started
            (server.directory / "items.csv").write_bytes(items_csv)
            server.run_command("import", "items.csv", "--dataset", "items", "--systems", "a,b")
            server.home_directory.rename(server.directory / "imported")
            contenders[f"{name} {item_count}"] = partial(measure_create, server)
    medians = compare_contenders(contenders, run_count, "seconds")
    for name in sources:
        small, large = (medians[f"{name} {base_item_count * n}"]["seconds"] for n in (1, 10))
        growth = round(large / small, 1)
        print_json(median_of=run_count, contender=name, small_s=small, large_s=large, growth=growth)


def benchmark_scale(server: Server) -> None:
    """Measure one annotator by study size. The small study runs twice, to show the noise."""
    for name, task_count in (("first", 1_000), ("large", 1_000_000), ("last", 1_000)):
        for offset in range(0, task_count, IMPORT_BATCH_SIZE):
            items_csv = generate_items_csv(min(task_count, IMPORT_BATCH_SIZE), seed=offset)
            server.import_dataset(name, items_csv)
        link = server.create_study(name)
        metrics = measure_throughput(server, link, 1, min(task_count, SCALE_ANSWER_COUNT))
        print_json(tasks=task_count, annotator="new", **metrics)
        if name == "large":
            link = server.create_study("answered", dataset=name)
            token = server.insert_answers("answered", 1, task_count * 19 // 20)
            metrics = measure_throughput(server, link, 1, SCALE_ANSWER_COUNT, token)
            print_json(tasks=task_count, annotator="answered 95%", **metrics)


def benchmark_rush(server: Server, item_count: int) -> None:
    """Measure many annotators' latency during a researcher's import, report and export."""
    server.import_dataset("rush", generate_items_csv(item_count))
    server.create_study("done", dataset="rush")
    server.insert_answers("done", 3, item_count)
    link, load = server.create_study("rush"), LoadGenerator(server.url)
    items_csv = generate_items_csv(100_000, seed=1)
    requests = {
        "import_s": lambda: server.import_dataset("extra", items_csv),
        "report_s": lambda: server.api.get("studies/done/report/?format=html").raise_for_status(),
        "export_s": lambda: server.api.get("studies/done/export/").raise_for_status(),
    }

    def run_researcher() -> dict[str, float]:
        time.sleep(3 * RUSH_THINK_SECONDS)
        load.answer_latencies.clear()  # count only the answers concurrent with `requests`
        durations = {name: round(time_call(request)[0], 1) for name, request in requests.items()}
        latencies = {
            f"p{percentile}_ms": load.compute_latency_ms(percentile / 100)
            for percentile in (50, 95, 100)
        }
        return {"answers": len(load.answer_latencies)} | latencies | durations

    async def run_clients() -> dict[str, float]:
        researcher = asyncio.create_task(asyncio.to_thread(run_researcher))
        interval = RUSH_THINK_SECONDS / RUSH_ANNOTATOR_COUNT
        annotators = (
            load.run_annotator(
                link, researcher.done, RUSH_THINK_SECONDS, delay_seconds=index * interval
            )
            for index in range(RUSH_ANNOTATOR_COUNT)
        )
        await asyncio.gather(*annotators)
        return await researcher

    print_json(**asyncio.run(run_clients()), errors=dict(load.error_counts))


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("benchmark", choices=["loop", "create", "scale", "rush"])
    parser.add_argument("--items", type=int, help="default: 1,000 for `loop`, otherwise 20,000")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--release", type=Path)
    parser.add_argument("--peer", action="append", default=[])
    parser.add_argument(
        "--database",
        choices=["sqlite", "postgresql"],
        default="sqlite",
        help="for `loop`, which starts a temporary PostgreSQL server with default settings",
    )
    options = parser.parse_args()
    item_count = options.items or (1_000 if options.benchmark == "loop" else 20_000)
    sources = {"current": PROJECT_ROOT} | ({"release": options.release} if options.release else {})
    match options.benchmark:
        case "loop":
            benchmark_loop(sources, options.peer, options.database, item_count, options.runs)
        case "create":
            benchmark_create(sources, item_count, options.runs)
        case "scale":
            with Server() as server:
                benchmark_scale(server)
        case "rush":
            with Server() as server:
                benchmark_rush(server, item_count)


if __name__ == "__main__":
    main()
