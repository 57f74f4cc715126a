"""Schemathesis calls every API operation, in this process. Each request is rolled back."""

import re
import socket
from random import Random

import pytest
import schemathesis
from django.contrib.auth.models import User
from django.core.wsgi import get_wsgi_application
from django.db import connection
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from core.accounts.tokens import create_api_token
from tests.faults.api_examples import ApiFixture
from tests.faults.mutations import roll_back
from tests.support.routes import list_routes

API_PREFIX = "/api/v1/"


@pytest.fixture
def no_network(monkeypatch):
    """No worker runs, the hub and notifications are off, and no platform has a key. A request that
    still tried to resolve a name or open a connection would be stopped, and fail the test."""
    attempts = []

    def refuse_connection(*arguments, **_):
        attempts.append(arguments)
        raise OSError("The network is disabled in this test.")

    for name in ("connect", "connect_ex", "sendto"):
        monkeypatch.setattr(socket.socket, name, refuse_connection)
    monkeypatch.setattr(socket, "getaddrinfo", refuse_connection)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("webapp.celery.app.send_task", lambda *_, **__: None)
    monkeypatch.setattr("notifications.transport.send_message", lambda *_: None)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    yield
    assert not attempts


@pytest.fixture
def schema(admin, monkeypatch):
    """As with Django's test client, a request leaves the test's database connection open."""
    schema = schemathesis.openapi.from_dict(admin.call_api("get", "schema/"))
    schema.app = get_wsgi_application()
    monkeypatch.setattr(connection, "close_if_unusable_or_obsolete", lambda: None)
    return schema


def test_every_api_route_is_in_schema(schema):
    routes = {re.sub(r"%\(\w+\)s", "{}", route) for route in list_routes()}
    paths = {re.sub(r"\{\w+\}", "{}", path) for path in schema.raw_schema["paths"]}
    assert {route for route in routes if route.startswith(API_PREFIX)} == paths | {
        f"{API_PREFIX}schema/"
    }


class OperationFuzzer:
    def __init__(self, operation, fixture, token):
        self.operation, self.token = operation, token
        path = operation.path.removeprefix(API_PREFIX)
        self.targets = fixture.list_targets(path)
        self.examples = fixture.list_examples(f"{operation.method.upper()} {path}")
        self.input_name = "query" if operation.method == "get" else "body"

    def send_case(self, case, target):
        headers = {"Authorization": f"Bearer {target.get('token', self.token)}"}
        case.path_parameters = {
            parameter.name: target.get(parameter.name) or case.path_parameters[parameter.name]
            for parameter in self.operation.path_parameters
        }
        with roll_back():
            response = case.call(headers=headers, params=target.get("query"))
        assert response.status_code < 500, case.as_curl_command()
        return response

    def send_example(self, example, target):
        media_type = "multipart/form-data" if "files" in example else "application/json"
        body = {"body": example, "media_type": media_type}
        case = self.operation.Case(**{"query": example} if self.input_name == "query" else body)
        return self.send_case(case, target)

    def send_examples(self):
        """Each example must succeed on some target, and the first is sent to them all. Returns
        the pairs that succeeded."""
        pairs = []
        for index, example in enumerate(self.examples):
            errors = []
            for target in self.targets[index:] + self.targets[:index]:
                if (response := self.send_example(example, target)).status_code >= 300:
                    errors.append(response.text)
                    continue
                pairs.append((example, target))
                if index:
                    break
            assert len(errors) < len(self.targets), f"Extend api_examples.py: {errors}"
        return pairs

    def send_generated_requests(self, pairs):
        """Generated input is seldom valid as a whole, so its fields also go into the examples."""
        cases = [
            self.operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode
        ]
        rng = Random(self.operation.label)
        has_input = len(self.operation.query) or len(self.operation.body)

        @settings(
            max_examples=settings().max_examples // (7 if has_input else 15),
            phases=[Phase.generate],
        )
        @given(st.one_of(cases))
        def check_case(case):
            example, target = rng.choice(pairs)
            if isinstance(values := getattr(case, self.input_name), dict):
                for name in rng.sample(sorted(values), min(len(values), 2)):
                    self.send_example(example | {name: values[name]}, target)
            self.send_case(case, target if has_input and rng.random() < 0.8 else {})

        check_case()


def test_every_operation_succeeds_and_survives_generated_requests(
    no_network, schema, owner, subtests
):
    User.objects.filter(pk=owner.pk).update(is_superuser=True)
    User.objects.create(username="other")
    fixture, token = ApiFixture(owner), create_api_token(owner, "")
    for result in schema.get_all_operations():
        with subtests.test(result.ok().label):
            fuzzer = OperationFuzzer(result.ok(), fixture, token)
            fuzzer.send_generated_requests(fuzzer.send_examples())
