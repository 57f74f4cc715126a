"""What features need before they are timed. Each part is created on first use, so any subset of
the features can run."""

from functools import cached_property, partial
from typing import Any

from benchmarks.features.client import Action, ResearcherClient
from benchmarks.features.inputs import Inputs
from benchmarks.server import Server


def insert_answers(server: Server, study_name: str) -> None:
    server.run_script(
        f"from benchmarks.features import answers; answers.answer_study({study_name!r})"
    )


class Workspace:
    """Names have the item count as a prefix, since all sizes share one server."""

    def __init__(self, client: ResearcherClient, inputs: Inputs, endpoint_url: str) -> None:
        self.client, self.inputs, self.endpoint_url = client, inputs, endpoint_url
        self.prefix = f"n{inputs.item_count}"
        self.answered_studies: set[str] = set()

        def defer_call(function: Any) -> Any:
            return lambda *arguments, **fields: partial(function, *arguments, **fields)

        # Each of these takes the arguments of a method of `client`, and returns an `Action`.
        self.run, self.open = defer_call(client.run_command), defer_call(client.open_page)
        self.post, self.call = defer_call(client.post_api), defer_call(client.call_api)
        self.submit, self.upload = defer_call(client.submit_form), defer_call(client.upload_file)

    def get(self, path: str) -> Action:
        return partial(self.client.call_api, "GET", path)

    def get_names(self, stem: str) -> list[str]:
        """Return a name each for the command, the API and the page."""
        return [f"{self.prefix}-{stem}-{interface}" for interface in ("command", "api", "page")]

    def has_resource(self, path: str) -> bool:
        return self.client.server.api.get(path).is_success

    def ensure_dataset(self, name: str) -> str:
        if not self.has_resource(f"datasets/{name}/"):
            self.client.post_api("datasets/", self.inputs.items, name=name, systems="human,model")
        return name

    def ensure_datasets(self, stem: str) -> list[str]:
        return list(map(self.ensure_dataset, self.get_names(stem)))

    @cached_property
    def dataset(self) -> str:
        return self.ensure_dataset(self.get_names("table")[1])

    @cached_property
    def chat_dataset(self) -> str:
        """Three systems' replies, and two bots."""
        name = self.get_names("chats")[1]
        if not self.has_resource(f"datasets/{name}/"):
            self.client.post_api(
                "datasets/", self.inputs.chat_log, name=name, system_column="model"
            )
        for bot in ("first", "second"):
            fields = {"name": bot, "model": bot, "endpoint": self.endpoint_url}
            self.client.post_api(f"datasets/{name}/bots/", **fields)
        return name

    @cached_property
    def graph(self) -> str:
        name = self.get_names("graph")[1]
        if name not in self.client.server.api.get("graphs/").text:
            self.client.post_api("graphs/", (f"{name}.csv", self.inputs.graph[1]))
        return name

    def ensure_study(self, name: str, **fields: Any) -> str:
        if not self.has_resource(f"studies/{name}/"):
            self.client.post_api("studies/", name=name, **fields)
        return name

    def ensure_answers(self, name: str) -> str:
        if name not in self.answered_studies:
            insert_answers(self.client.server, name)
            self.answered_studies.add(name)
        return name
