"""`kill -9` and a full disk, under load. SEGUE_TEST_ROUNDS repeats the kills."""

import os
import random
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import pytest

from tests.faults.load import ANNOTATORS_PER_STUDY, LoadGenerator
from tests.support.chat_server import ChatServer
from tests.support.installation import Installation, wait_until
from tests.support.services import (
    create_database,
    create_redis_server,
    is_listening,
    kill_with_children,
    run_postgres_server,
)

ROUND_COUNT = int(os.environ.get("SEGUE_TEST_ROUNDS", 1))
on_both_databases = pytest.mark.parametrize("database", ["sqlite", "postgres"])


@contextmanager
def deploy_installation(database, directory, disk=None):
    """Yield the `LoadGenerator` of a running server, and the services that it depends on."""
    with ExitStack() as stack:
        env, services = {"SEGUE_HOME": str(disk / "home")} if disk else {}, {}
        if database == "postgres":
            services = {
                "PostgreSQL": stack.enter_context(run_postgres_server(disk)),
                "Redis": stack.enter_context(create_redis_server(directory)),
            }
            env["SEGUE_DATABASE_URL"] = create_database(services["PostgreSQL"])
            env["SEGUE_BROKER_URL"] = f"redis://127.0.0.1:{services['Redis'].port}/0"
        endpoint = stack.enter_context(ChatServer())
        installation = stack.enter_context(Installation(directory, **env))
        load = LoadGenerator(installation, endpoint, 500 * ROUND_COUNT)
        if services:  # with a shared broker, `segue serve` leaves this queue to other machines
            load.gpu_worker = installation.start_process("worker", "--queue", "gpu")
        yield load, services


def find_child_process(installation, *arguments):
    children = psutil.Process(installation.server.pid).children()
    alive = [process for process in children if process.status() != psutil.STATUS_ZOMBIE]
    return next((process for process in alive if {*arguments} <= {*process.cmdline()}), None)


@on_both_databases
def test_kills_lose_and_duplicate_no_answer(database, tmp_path):
    with deploy_installation(database, tmp_path) as (load, services):
        installation = load.installation

        def wait_for_child(*arguments):
            return wait_until(lambda: find_child_process(installation, *arguments))

        def kill_busy_workers():
            with load.models.hold_requests("bot", "judge"):
                worker = wait_for_child("worker", "default")
                wait_until(lambda: worker.cpu_percent(0.02) > 30, interval=0)
                worker.kill()
                wait_for_child("worker", "chat").kill()
                if services:
                    kill_with_children(load.gpu_worker.pid)
                    load.gpu_worker = installation.start_process("worker", "--queue", "gpu")
                else:
                    wait_for_child("worker", "gpu").kill()

        def kill_everything():
            with load.models.hold_requests("bot"):
                kill_with_children(installation.server.pid)
                installation.server.wait()
            wait_until(lambda: not is_listening(installation.port))
            installation.start_server(port=installation.port)

        kills = {
            "the web processes": lambda: kill_with_children(wait_for_child("web").pid),
            "the workers": kill_busy_workers,
            "the whole server": kill_everything,
        } | {name: service.kill_and_restart for name, service in services.items()}
        assert not find_child_process(installation, "chat")  # no chat study is open yet
        with load.generate_load():
            for kill in [*kills.values()] * ROUND_COUNT:
                load.wait_for_answers()
                time.sleep(random.random())
                kill()
            load.wait_for_answers()
        print(f"{database}: {ROUND_COUNT} kills each of {[*kills]}", load.assert_nothing_lost())
        # A model call is repeated only if a kill has interrupted it.
        repeat_count = load.models.call_counts.total() - len(load.models.call_counts)
        assert 0 < repeat_count <= ANNOTATORS_PER_STUDY * len(kills) * ROUND_COUNT


@pytest.fixture
def small_disk():
    with tempfile.TemporaryDirectory() as directory:
        mount = ["mount", "-t", "tmpfs", "-o", "size=300m", "segue-test", directory]
        if os.geteuid() or subprocess.run(mount, capture_output=True).returncode:
            pytest.skip("Making a small disk needs the right to mount one.")
        yield Path(directory)
        subprocess.run(["umount", "--lazy", directory], check=True)


@on_both_databases
def test_full_disk_refuses_answers_and_loses_none(database, tmp_path, small_disk):
    """A bot's reply and a judge's votes arrive while the disk is full."""
    with deploy_installation(database, tmp_path, small_disk) as (load, services):
        with load.generate_load():
            load.wait_for_answers()
            with (
                load.models.hold_requests("bot", "judge"),
                (small_disk / "filler").open("wb", 0) as filler,
                pytest.raises(OSError, match="space"),
            ):
                while True:
                    filler.write(bytes(2**20))
            wait_until(lambda: load.error_counts[503] > 40)
            (small_disk / "filler").unlink()
            for service in services.values():
                wait_until(service.ensure_running)
            load.wait_for_answers(4)
        print(f"{database}, full disk: {load.assert_nothing_lost()}")
