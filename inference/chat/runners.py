"""Choosing where a bot's requests run."""

from django.conf import settings

from dialogues.models import System
from inference.backends.base import ModelSource
from inference.backends.registry import create_backend
from inference.chat.endpoints import EndpointRunner
from inference.chat.local_models import ModelRunner, ModelSlots, complete_requests
from inference.chat.requests import ReplyRequest, fail_requests_on_error, get_pinned_revision
from inference.generation.recipes import Recipe

MODEL_BACKENDS = ("local", "trained")


class RunnerPool:
    """Creates each runner on first use. Not thread-safe."""

    def __init__(self) -> None:
        self.slots = ModelSlots(settings.SEGUE_CHAT_MODELS)
        self.model_runners: list[ModelRunner] = []
        self.endpoint_runners: dict[str, EndpointRunner] = {}  # by serialized recipe

    def submit_request(self, request: ReplyRequest) -> None:
        """Return at once. `request` gets its outcome later, unless its bot only follows rules."""
        recipe = request.recipe
        with fail_requests_on_error([request]):
            if recipe.backend_name in MODEL_BACKENDS:
                self.get_model_runner(request.bot, recipe).submit_request(request)
            elif recipe.backend_name == "endpoint":
                self.get_endpoint_runner(recipe).submit_request(request)
            else:
                complete_requests(create_backend(recipe), [request])

    def prepare_bot(self, bot: System, recipe: Recipe) -> None:
        if recipe.backend_name in MODEL_BACKENDS:
            self.get_model_runner(bot, recipe).keep_loaded()

    def get_endpoint_runner(self, recipe: Recipe) -> EndpointRunner:
        if (key := recipe.model_dump_json()) not in self.endpoint_runners:
            self.endpoint_runners[key] = EndpointRunner(recipe)
        return self.endpoint_runners[key]

    def get_model_runner(self, bot: System, recipe: Recipe) -> ModelRunner:
        source = ModelSource(**recipe.model_dump(include=set(ModelSource.model_fields)))
        revision = get_pinned_revision(bot)
        for runner in self.model_runners:
            if runner.source == source and revision in ("", runner.revision):
                return runner
        self.model_runners.append(runner := ModelRunner(source, revision, self.slots))
        return runner

    def close(self) -> None:
        for model_runner in self.model_runners:
            model_runner.stop_event.set()
        for endpoint_runner in self.endpoint_runners.values():
            endpoint_runner.client.close()
