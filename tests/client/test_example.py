"""client/example.py, in an environment of its own, against a real server."""

import os
import subprocess
import sys
from pathlib import Path

from uv import find_uv_bin

from tests.support.raters import Rater, prefer_word

PROJECT_ROOT = Path(__file__).parents[2]


def create_client_environment(directory):
    """Return the environment's Python. uv ignores pip's index settings, so pip is the fallback."""
    subprocess.run([find_uv_bin(), "venv", "-q", "--python", sys.executable, directory], check=True)
    python = directory / "bin/python"
    packages = ["-q", "--constraint", PROJECT_ROOT / "requirements.lock", PROJECT_ROOT / "client"]
    if subprocess.run([find_uv_bin(), "pip", "install", "--python", python, *packages]).returncode:
        command = [sys.executable, "-m", "pip", "--python", python, "install", *packages]
        subprocess.run(command, check=True)
    return python


def test_example_runs_without_django(installation, tmp_path):
    python = create_client_environment(tmp_path / "environment")
    result = subprocess.run([python, "-I", "-c", "import django"], capture_output=True, text=True)
    assert "No module named 'django'" in result.stderr
    token = installation.create_api_token()
    installation.start_server()
    script = tmp_path / "example.py"
    script.write_bytes((PROJECT_ROOT / "client/example.py").read_bytes())
    process = subprocess.Popen(
        [python, "-I", script],
        env=os.environ | {"SEGUE_URL": installation.url, "SEGUE_TOKEN": token},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    installation.processes.append(process)
    first_line = process.stdout.readline()
    assert first_line, process.stderr.read()
    for _ in range(2):  # simulated annotators, who prefer a question
        rater = Rater(first_line.split()[-1], is_remote=True)
        rater.answer_tasks(lambda task: prefer_word("?", task))
    output, errors = process.communicate(timeout=120)
    assert process.returncode == 0, errors
    assert "6/6" in errors
    assert ["naturalness", "ours", "a", "6"] in map(str.split, output.splitlines())
