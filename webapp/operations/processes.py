"""Child processes that cannot outlive their parent: each exits when its stdin pipe closes."""

import atexit
import logging
import os
import signal
import subprocess
import sys
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

lazy import django
lazy from celery import beat
lazy from granian.constants import Interfaces
lazy from granian.log import LogLevels
lazy from granian.server import Server

from webapp import home
lazy from core.jobs import queue, worker
lazy from inference.chat.dispatcher import start_dispatcher
lazy from webapp.celery import app

SHUTDOWN_GRACE_SECONDS = 3
SCHEDULER_FLAG = "--scheduler"  # makes a worker send the periodic tasks too
SCHEDULER_RESTART_DELAY_SECONDS = 2
THREAD_COUNT = 16  # in each web process; each thread has a database connection

logger = logging.getLogger(__name__)


class ChildProcess:
    """Runs `main(role, *arguments)` in a new interpreter."""

    def __init__(self, *arguments: str) -> None:
        self.arguments = arguments
        self.start()

    def start(self) -> None:
        self.started_at = time.monotonic()
        self.process = subprocess.Popen(
            # -P and the working directory keep the user's own modules off the import path.
            [sys.executable, "-P", "-m", __name__, *self.arguments],
            cwd=home.DIRECTORY,
            env=os.environ | {"SEGUE_HOME": str(home.DIRECTORY)},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,  # only Celery's banner; errors go to stderr
            start_new_session=True,  # Ctrl-C reaches only the parent, which stops its children
        )

    def is_running(self) -> bool:
        return self.process.poll() is None

    def restart(self) -> None:
        """Kill the process group first, as a dead web server's orphans still hold the port."""
        self.request_stop()
        if hasattr(os, "killpg"):
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.start()

    def request_stop(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()

    def stop(self) -> None:
        self.request_stop()
        self.process.wait()


def detach_stdin() -> int:
    """Move the parent's pipe to a new descriptor, which is returned, and point stdin at devnull.

    On Windows, loading numpy's libraries queries stdin, and that call blocks for as long as another
    thread has a read pending on the same pipe.
    """
    pipe_descriptor = os.dup(0)
    with Path(os.devnull).open("rb") as devnull:
        os.dup2(devnull.fileno(), 0)
    return pipe_descriptor


def exit_with_parent(role: str, pipe_descriptor: int) -> None:
    """Block until the parent's pipe closes, then terminate, by force after the grace period."""
    os.read(pipe_descriptor, 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(SHUTDOWN_GRACE_SECONDS)
    try:
        if role == "worker":  # it is still running a chunk, which another worker can now claim
            worker.unregister_worker()
    finally:
        if hasattr(os, "killpg"):
            os.killpg(0, signal.SIGKILL)  # this process group, including any stuck children
        os._exit(0)


def run_web(host: str, port: str, process_count: str, workbench_socket: str = "") -> None:
    os.environ["SEGUE_WORKBENCH_SOCKET"] = workbench_socket
    serve_wsgi(THREAD_COUNT, address=host, port=int(port), workers=int(process_count))


def run_workbench(socket_path: str) -> None:
    Path(socket_path).unlink(missing_ok=True)
    serve_wsgi(THREAD_COUNT // 2, uds=Path(socket_path))


def serve_wsgi(thread_count: int, **options: Any) -> None:
    Server(
        "webapp.wsgi:application",
        interface=Interfaces.WSGI,
        blocking_threads=thread_count,
        backpressure=2048,  # counts open connections, and browsers keep theirs alive
        respawn_failed_workers=True,
        respawn_interval=0.5,
        workers_kill_timeout=SHUTDOWN_GRACE_SECONDS - 1,
        log_level=LogLevels.error,
        **options,
    ).serve()


def run_worker(*queues: str) -> None:
    # Root is normal in a container, and the risk comes from pickled messages, which are rejected.
    warnings.filterwarnings("ignore", "You're running the worker with superuser")
    with worker.register_worker(queues):
        if queue.CHAT_QUEUE in queues:
            start_dispatcher()
        # The solo pool drains the embedded broker fastest, and CUDA does not survive a fork.
        app.Worker(
            queues=queues,
            pool_cls="solo",
            concurrency=1,
            quiet=True,
            loglevel="ERROR",
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        ).start()
    if "triton" in sys.modules:  # torch imports it
        exit_without_finalization()


def exit_without_finalization() -> None:
    """Run the exit handlers, but skip finalization, where Triton prints false leak reports."""
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)


def run_scheduler(create_service: Callable[[], Any]) -> None:
    """Restart the scheduler after an error, because `segue serve` supervises only processes."""
    while True:
        try:
            create_service().start()
            return
        except Exception:
            logger.exception("The scheduler failed, and will restart")
            time.sleep(SCHEDULER_RESTART_DELAY_SECONDS)


def main(role: str, *arguments: str) -> None:
    threading.Thread(target=exit_with_parent, args=[role, detach_stdin()], daemon=True).start()
    if role in ("web", "workbench"):
        (run_web if role == "web" else run_workbench)(*arguments)
        return
    os.environ["DJANGO_SETTINGS_MODULE"] = "webapp.settings"
    django.setup()
    if SCHEDULER_FLAG in arguments:
        # Celery's default scheduler keeps its state in a file.
        create_service = partial(beat.Service, app, scheduler_cls=beat.Scheduler)
        threading.Thread(target=run_scheduler, args=[create_service], daemon=True).start()
    run_worker(*(argument for argument in arguments if argument != SCHEDULER_FLAG))


if __name__ == "__main__":
    main(*sys.argv[1:])
