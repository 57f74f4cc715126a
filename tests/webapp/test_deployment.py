"""Public deployment, startup checks, logging and child processes."""

import logging
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
import yaml
from django.test import Client

from annotation.participants import joining
from tests.support import samples
from tests.support.installation import Installation, find_free_port, wait_until
from webapp.logs import RedactingFormatter

PUBLIC_URL = "https://segue.example.org"
DEPLOY_DIRECTORY = Path(__file__).parents[2] / "deploy"


def test_https_public_url_secures_deployment(tmp_path):
    with Installation(tmp_path, SEGUE_PUBLIC_URL=PUBLIC_URL) as installation:
        assert "no issues" in installation.run("check", "--deploy", "--fail-level", "WARNING")
        output = installation.start_server("--demo")
        assert "/welcome/" not in output and "/s/" not in output
        proxy = httpx.Client(
            base_url=installation.url, headers={"Host": "segue.example.org"}, trust_env=False
        )
        page = proxy.get("/sign-in/")
        assert "Secure" in page.headers["set-cookie"] and page.headers["strict-transport-security"]
        http_response = proxy.get("/sign-in/", headers={"X-Forwarded-Proto": "http"})
        assert http_response.headers["location"] == f"{PUBLIC_URL}/sign-in/"

        # The address that our proxy saw is locked out, in whichever process handles the request.
        def submit_wrong_password(forwarded_for):
            credentials = {"username": "olga", "password": "wrong"}
            return proxy.post(
                "/api/v1/token/", json=credentials, headers={"X-Forwarded-For": forwarded_for}
            ).status_code

        wait_until(
            lambda: submit_wrong_password(f"192.0.2.{find_free_port() % 250}, 192.0.2.251") == 429
        )
        assert submit_wrong_password("192.0.2.251, 192.0.2.252") == 401


@pytest.mark.parametrize(
    ("name", "value", "expected_hint"),
    [
        ("SEGUE_PUBLIC_URL", "segue.example.org", "must look like https://"),
        ("SEGUE_DATABASE_URL", "mysql://me:hunter2@127.0.0.1/db", "must start with postgres://"),
        (
            "SEGUE_DATABASE_URL",
            "postgres://me:hunter2@127.0.0.1:{port}/db",
            "SEGUE_DATABASE_URL right?",
        ),
        ("SEGUE_BROKER_URL", "127.0.0.1:6379", "must look like redis://"),
        ("SEGUE_BROKER_URL", "redis://:hunter2@127.0.0.1:{port}/0", "Start Redis"),
        ("SEGUE_SECRET_KEY", "hunter2", "32 or more"),
    ],
)
def test_invalid_setting_is_reported_at_startup(tmp_path, name, value, expected_hint):
    installation = Installation(tmp_path, **{name: value.format(port=find_free_port())})
    message = installation.run_failing("serve", "--port", find_free_port())
    assert expected_hint in message and "hunter2" not in message


def test_misspelt_setting_gets_suggestion(tmp_path):
    installation = Installation(tmp_path, SEGUE_DATABSE_URL="postgres://127.0.0.1/db")
    assert "Did you mean SEGUE_DATABASE_URL?" in installation.run_unchecked("check").stderr


def test_error_log_omits_secrets(dataset, monkeypatch, caplog):
    study, (token, worker) = samples.create_sample_study(dataset), ("a-token", "A1WORKER")

    def raise_error(*_):
        raise ValueError(f"No assignment for {worker} with {token}")

    monkeypatch.setattr(joining, "join_study", raise_error)
    client = Client(raise_request_exception=False, headers={"Authorization": f"Bearer {token}"})
    with caplog.at_level(logging.ERROR):
        client.post(
            f"/api/v1/join/{study.code}/?id={worker}", {"consent": True}, "application/json"
        )
    [log_line] = map(RedactingFormatter().format, caplog.records)
    assert (
        "500 on api/v1/join/" in log_line
        and "in raise_error" in log_line
        and "ValueError" in log_line
    )
    assert not any(secret in log_line for secret in (study.code, token, worker))


def test_compose_passes_model_credentials_to_workers():
    services = yaml.safe_load((DEPLOY_DIRECTORY / "compose.yaml").read_text())["services"]
    for name in ("cpu-worker", "gpu-worker", "chat-worker"):
        assert {"HF_TOKEN", "SEGUE_API_KEY", "OPENAI_API_KEY"} <= set(services[name]["environment"])


def test_child_detaches_standard_input_and_exits_when_pipe_closes():
    code = """
import os, time
from webapp.operations import processes
def run_web():
    print(os.path.samestat(os.fstat(0), os.stat(os.devnull)), flush=True)
    time.sleep(60)
processes.run_web = run_web
processes.main("web")
"""
    with subprocess.Popen(
        [sys.executable, "-c", code],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as child:
        assert child.stdout.readline() == b"True\n"
        assert child.poll() is None
    assert child.returncode == -signal.SIGTERM
