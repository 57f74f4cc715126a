"""`segue serve`: starts and supervises the child processes."""

import errno
import http.client
import os
import signal
import socket
import sys
import tempfile
import time
from argparse import ArgumentParser
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing, suppress
from typing import Any
from urllib.parse import quote

from django.conf import settings
from filelock import Timeout

from annotation.models import Study
from core.accounts import invitations
from core.commands import SegueCommand
from core.exceptions import UserError
from core.jobs.queue import CHAT_QUEUE, DEFAULT_QUEUE, GPU_QUEUE
from core.jobs.worker import register_worker, tolerate_database_outage
from core.models import Job
from inference.chat.demand import is_chat_worker_needed
from webapp import checks, home
from webapp.operations.processes import SCHEDULER_FLAG, ChildProcess
lazy from webapp.demo import install_demo

START_TIMEOUT_SECONDS = 60
MIN_RESTART_INTERVAL_SECONDS = 2


class Command(SegueCommand):
    help = "Run the web server, the workers and the scheduler until Ctrl-C."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--demo", action="store_true", help="add sample data and studies")
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument(
            "--no-chat-worker",
            action="store_true",
            help="leave bots' replies to `segue worker --queue chat`",
        )

    def handle(self, *, demo: bool, host: str, port: int, no_chat_worker: bool, **_: Any) -> None:
        address = probe_bind_address(host, port)
        for warning in checks.run_startup_checks():
            self.write_status(warning)
        if address == "0.0.0.0" and not os.environ.get("SEGUE_PUBLIC_URL"):
            self.write_status("Warning: other machines are refused until SEGUE_PUBLIC_URL is set.")
        try:
            with home.get_server_lock(), tempfile.TemporaryDirectory(prefix="segue-") as directory:
                if demo:
                    install_demo()
                workbench_socket = f"{directory}/workbench" if os.name == "posix" else ""
                self.serve(address, port, workbench_socket, not no_chat_worker)
        except Timeout:
            raise UserError(
                f"Segue is already running on the data in {home.DIRECTORY}. A second server needs "
                "a SEGUE_HOME of its own."
            ) from None

    def serve(self, address: str, port: int, workbench_socket: str, serves_chat: bool) -> None:
        local_host = "127.0.0.1" if address == "0.0.0.0" else address
        home.SERVER_URL_FILE.write_text(local_url := f"http://{local_host}:{port}")
        if not os.environ.get("SEGUE_PUBLIC_URL"):
            settings.SEGUE_PUBLIC_URL = local_url
        banner_lines = build_banner()

        signal.signal(signal.SIGTERM, signal.default_int_handler)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        process_count = str(settings.SEGUE_WEB_PROCESSES)
        web_server = ChildProcess("web", address, str(port), process_count, workbench_socket)
        children = [web_server, ChildProcess("worker", DEFAULT_QUEUE, SCHEDULER_FLAG)]
        children += [ChildProcess("workbench", workbench_socket)] if workbench_socket else []
        try:
            with suppress(KeyboardInterrupt), ExitStack() as stack:
                on_demand_queues = {CHAT_QUEUE: is_chat_worker_needed} if serves_chat else {}
                # With a shared broker, the GPU queue is left to the machines that have GPUs.
                if settings.SEGUE_EMBEDDED_BROKER:
                    on_demand_queues[GPU_QUEUE] = is_gpu_worker_needed
                    # Otherwise a command would start its own worker, and load the model twice.
                    stack.enter_context(register_worker([GPU_QUEUE]))
                wait_until_ready(web_server, local_host, port)
                self.stdout.write("\n".join(banner_lines))
                self.stdout.flush()
                supervise_children(children, on_demand_queues)
        finally:
            for child in children:
                child.request_stop()
            for child in children:
                child.stop()


def probe_bind_address(host: str, port: int) -> str:
    """Return the IP address of `host`, after checking that `port` can be bound."""
    try:
        with socket.create_server((host, port)) as probe:
            return probe.getsockname()[0]
    except (OSError, OverflowError) as error:
        is_in_use = isinstance(error, OSError) and error.errno == errno.EADDRINUSE
        cause = "the port is in use, perhaps by another Segue" if is_in_use else error
        hint = 'Choose another with --host or --port, as in make run ARGS="--port 8080".'
        raise UserError(f"Cannot listen on {host}:{port}: {cause}. {hint}") from None


def build_banner() -> list[str]:
    lines = [f"Segue is running at {settings.SEGUE_PUBLIC_URL}/ (Ctrl-C stops it)"]
    if settings.SECURE_SSL_REDIRECT and not sys.stdout.isatty():
        # The output goes to a service's log, and each link is a credential.
        hint = "`segue account invite --admin` gives a sign-in, and `segue list` the links."
        return [*lines, hint]
    if link := invitations.create_first_account_link():
        lines += ["", "Set up your sign-in with this one-time link:", f"  {link}"]
    if study := Study.objects.filter_visible().filter(is_simulated=True).first():
        report_url = f"{settings.SEGUE_PUBLIC_URL}/studies/{quote(study.name)}/report/"
        lines += ["", "Once signed in, read a report on simulated answers:", f"  {report_url}"]
    if studies := Study.objects.filter(state=Study.State.OPEN).order_by("pk"):
        width = max(len(study.name) for study in studies)
        lines += ["", "Links for annotators:"]
        lines += [f"  {study.name:<{width}}  {study.link}" for study in studies]
    return lines


def wait_until_ready(web_server: ChildProcess, host: str, port: int) -> None:
    deadline = time.monotonic() + START_TIMEOUT_SECONDS
    while web_server.is_running() and time.monotonic() < deadline:
        connection = http.client.HTTPConnection(host, port, timeout=START_TIMEOUT_SECONDS)
        with closing(connection), suppress(OSError, http.client.HTTPException):
            connection.request("GET", "/healthz", headers={"Host": "localhost"})
            if connection.getresponse().status == 200:
                return
        time.sleep(0.1)
    raise UserError("The web server did not start.")


def is_gpu_worker_needed() -> bool:
    return Job.objects.filter(queue=GPU_QUEUE, state=Job.State.RUNNING).exists()


def supervise_children(
    children: list[ChildProcess], on_demand_queues: Mapping[str, Callable[[], bool]]
) -> None:
    """Restart any child that exits. This never returns.

    A worker for each of `on_demand_queues` is added to `children` once its predicate is true.
    """
    while True:
        for queue, is_worker_needed in on_demand_queues.items():
            with tolerate_database_outage():
                if all(queue not in child.arguments for child in children) and is_worker_needed():
                    children.append(ChildProcess("worker", queue))
        time.sleep(0.5)
        for child in children:
            age_seconds = time.monotonic() - child.started_at
            if not child.is_running() and age_seconds > MIN_RESTART_INTERVAL_SECONDS:
                child.restart()
