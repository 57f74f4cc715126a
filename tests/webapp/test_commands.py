"""The `segue` command, run as a subprocess."""

import httpx
import psutil
import pytest

from tests.support.installation import wait_until
from tests.support.raters import Rater
from tests.support.services import is_listening


def has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_user_error_prints_no_traceback(installation):
    installation.import_samples()
    expected_errors = {
        "reprot": "Did you mean `report`?",
        "report gone": "There is no study 'gone'",
        "import gone.csv --dataset d": "gone.csv: No such file",
        "create s --dataset data": "Choose a kind",
        "create s --dataset data --kind pairwise --per-item 0": "whole number",
        "agreement items.csv": "Its columns are: id, context",
        "plan --win 30 --lose 20 -o plan.pdf": "Unknown extension .pdf",
        "account token nobody": "no account",
    }
    for command, message in expected_errors.items():
        assert message in installation.run_failing(*command.split())


@pytest.mark.parametrize("stop_method", ["interrupt", "kill"])
def test_server_stop_ends_children_and_keeps_answers(installation, stop_method):
    installation.import_samples()
    installation.start_server()
    assert httpx.get(f"{installation.url}/healthz", trust_env=False).status_code == 200
    assert "--port" in installation.run_failing("serve", "--port", installation.port)
    rater = Rater(installation.create_study("s", "pairwise"), is_remote=True)
    rater.answer_tasks(limit=2)
    children = psutil.Process(installation.server.pid).children()
    installation.stop_server() if stop_method == "interrupt" else installation.server.kill()
    wait_until(lambda: not is_listening(installation.port))
    assert len(children) == 3
    wait_until(lambda: all(map(has_exited, children)))
    installation.start_server(port=installation.port)
    assert len(rater.answer_tasks()) == 4
