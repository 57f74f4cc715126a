"""Models made by `segue train`, read from the database."""

from core.actors import SYSTEM
from dialogues.provenance import redact_sources
from inference import loading
from inference.architectures.archive import load_model
from inference.architectures.settings import ARCHITECTURES
from inference.backends.base import (
    Backend,
    CancellationCheck,
    DecodingOptions,
    ModelSource,
    Prompt,
    ignore_cancellation,
)
from inference.completions import Completion
from inference.trained_models import find_trained_model, unpack_archive


class TrainedBackend(Backend):
    reads_messages = False
    reads_history = True

    def __init__(self, source: ModelSource) -> None:
        super().__init__(source)
        stored, device = find_trained_model(source.model, SYSTEM), loading.select_device()
        settings = ARCHITECTURES[stored.architecture].model_validate(stored.settings)
        with unpack_archive(stored) as directory:
            self.model = load_model(settings, directory).to(device)
        self.revision = f"sha256:{stored.digest}"
        self.environment = loading.describe_environment(device, "float32")
        used_settings = stored.settings | self.model.tables.get("fitted_settings", {})
        summary = {"architecture": stored.architecture, "settings": redact_sources(used_settings)}
        self.provenance = {"training": summary | stored.provenance}

    def complete_prompts(
        self,
        prompts: list[Prompt],
        options: DecodingOptions,
        check_cancelled: CancellationCheck = ignore_cancellation,
    ) -> list[Completion]:
        examples = [prompt.get_example() for prompt in prompts]
        return self.model.generate_responses(examples, use_own_previous=options.previous == "own")
