"""How a worker's process ends."""

import sys
from unittest.mock import MagicMock

import pytest

from webapp.operations import processes


@pytest.mark.parametrize(
    ("modules", "expected"), [({}, []), ({"triton": object()}, ["_run_exitfuncs", "_exit"])]
)
def test_worker_skips_finalization_only_with_triton(monkeypatch, modules, expected):
    recorder = MagicMock()
    for name in ("app", "worker", "warnings"):
        monkeypatch.setattr(processes, name, MagicMock())
    monkeypatch.setattr(processes, "sys", MagicMock(wraps=sys, modules=modules))
    monkeypatch.setattr("atexit._run_exitfuncs", recorder._run_exitfuncs)
    monkeypatch.setattr("os._exit", recorder._exit)
    processes.run_worker("gpu")
    assert [name for name, _, _ in recorder.mock_calls] == expected
