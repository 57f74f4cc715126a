"""The interface between an architecture, the training loop and the trained back end."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

from analysis.graphs import ConceptGraph
from inference.completions import Completion
from inference.examples import Example
lazy from analysis.metrics.bleu import compute_grouped_bleu
lazy from analysis.metrics.pairs import MetricInput

type LossFunction = Callable[[list[Any], int], Any]  # takes a batch of rows and the step


class PretrainedComponent(NamedTuple):
    """A model from the transformers library, with its tokenizer."""

    model: Any
    tokenizer: Any


class TrainingData(NamedTuple):
    train: list[Example]
    dev: list[Example]
    graph: ConceptGraph | None


class DevMetric(NamedTuple):
    """Selects the best epoch on the development set."""

    name: str
    compute: Callable[[], float]
    is_higher_better: bool = True


@dataclass
class Stage:
    """One run of an optimizer. `name` seeds the shuffling and is stored, so it never changes."""

    name: str
    rows: Sequence[Any]
    lengths: Sequence[int]  # rows of similar length share a batch
    compute_loss: LossFunction
    parameter_groups: list[dict[str, Any]]
    epoch_count: int
    batch_size: int
    metric: DevMetric | None = None
    warmup_ratio: float = 0

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(len(self.rows) / self.batch_size)

    @property
    def step_count(self) -> int:
        return self.epoch_count * self.steps_per_epoch


class TrainableModel(torch.nn.Module):
    """A subclass implements `build_stages` and `generate_responses`."""

    def __init__(self, settings: Any, components: dict[str, PretrainedComponent]) -> None:
        super().__init__()
        self.settings, self.components = settings, components
        self.tables: dict[str, Any] = {}  # JSON data that is saved beside the weights

    def build_stages(self, data: TrainingData) -> list[Stage]:
        raise NotImplementedError

    def generate_responses(self, examples: Sequence[Example], **options: Any) -> list[Completion]:
        """Ignore any of `options` that do not apply. Only C2T2 reads `use_own_previous`."""
        raise NotImplementedError

    def build_writer_stage(
        self, module: Any, rows: Sequence[Any], lengths: list[int], compute_loss: LossFunction
    ) -> Stage:
        """Return the stage that trains the parameters of `module` to generate responses."""
        groups = [{"params": list(module.parameters()), "lr": self.settings.learning_rate}]
        epoch_count, batch_size = self.settings.epochs, self.settings.batch_size
        return Stage("Writer", rows, lengths, compute_loss, groups, epoch_count, batch_size)

    def build_bleu_metric(self, dev: list[Example]) -> DevMetric | None:
        def compute_bleu() -> float:
            references = [example.references for example in dev]
            texts = [completion.text for completion in self.generate_responses(dev)]
            return compute_grouped_bleu(list(map(MetricInput, texts, references, strict=True)))

        return DevMetric("BLEU (grouped)", compute_bleu) if dev else None
