"""A server with a sample dataset, and a study on it that a test controls through the API."""

import json

import httpx
import pytest

from tests.support.installation import Installation


@pytest.fixture(scope="package")
def api_server(tmp_path_factory):
    with Installation(tmp_path_factory.mktemp("server")) as installation:
        installation.import_samples(3)
        headers = {"Authorization": f"Bearer {installation.create_api_token(administrator=True)}"}
        installation.start_server()
        with httpx.Client(
            base_url=f"{installation.url}/api/v1/", headers=headers, trust_env=False, timeout=60
        ) as installation.api:
            yield installation


@pytest.fixture
def study(api_server, request):
    return StudyClient(api_server.api, request.node.name[:90].replace("[", "-").replace("]", ""))


class StudyClient:
    def __init__(self, api, name):
        self.api, self.name, self.path = api, name, f"studies/{name}/"

    def create(self, kind, **fields):
        body = {"name": self.name, "dataset": "data", "kind": kind} | fields
        return self.api.post("studies/", json=body).raise_for_status().json()["link"]

    def create_scale(self, values, labels=None):
        choices = [
            {"value": value, "label": label}
            for value, label in zip(values, labels or [""] * len(values), strict=True)
        ]
        question = {"key": "quality", "prompt": "It is a good reply.", "choices": choices}
        return self.create("rating", config={"questions": [question]})

    def post(self, action, **body):
        return self.api.post(f"{self.path}{action}/", json=body).raise_for_status().json()

    def patch(self, **body):
        self.api.patch(self.path, json=body).raise_for_status()

    def list_labels(self):
        lines = self.api.get(f"{self.path}export/?format=jsonl").text.splitlines()
        return [json.loads(line)["label"] for line in lines]
