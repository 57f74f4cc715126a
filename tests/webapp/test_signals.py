"""A command stops on a signal, wherever the signal interrupts it."""

import subprocess
import sys

import pytest

SCRIPT = """
import signal, time, weakref
from webapp.cli import install_signal_handlers

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell ignores it
install_signal_handlers()
weakref.finalize(set(), signal.raise_signal, signal.{name})
for _ in range(500):
    time.sleep(0.01)
"""


@pytest.mark.parametrize(("name", "expected_code"), [("SIGTERM", 143), ("SIGINT", -2)])
def test_signal_inside_finalizer_is_not_lost(name, expected_code):
    result = subprocess.run([sys.executable, "-c", SCRIPT.format(name=name)], capture_output=True)
    assert result.returncode == expected_code
