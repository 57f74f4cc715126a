"""Training and generation speed of each architecture at its paper's size, on the best device.

    python -m benchmarks.training [--steps 20] [--batch-size N] [--decoder NAME] [--encoder NAME]

On a GPU that has bfloat16, each runs with and without mixed precision, from the same seed.
The weights and the texts are random, so this measures time and memory, not quality.
"""

import argparse
import random
import tempfile
from itertools import product
from pathlib import Path
from statistics import fmean
from time import perf_counter
from typing import Any

import numpy as np
import torch
import transformers

from analysis.graphs import ConceptGraph
from benchmarks.common import print_json, set_up_django, time_call
from inference.architectures.base import PretrainedComponent, Stage, TrainableModel, TrainingData
from inference.architectures.settings import ARCHITECTURES, C2T2Settings
from inference.examples import Example
from inference.loading import select_device, supports_bfloat16
from inference.training.loop import Trainer

# This module needs Django, which `main` configures.
lazy from inference.architectures.archive import build_model

CONCEPT_COUNT, EDGE_COUNT = 3_000, 100_000
CANDIDATE_COUNT, TURNS_PER_CONVERSATION = 60, 4
RESPONSE_COUNT = 64
FINAL_LOSS_COUNT = 10


def create_random_component(model_class: Any, name: str) -> PretrainedComponent:
    """Return the configuration and tokenizer of the hub model `name`, with random weights."""
    model = model_class.from_config(transformers.AutoConfig.from_pretrained(name))
    return PretrainedComponent(model, transformers.AutoTokenizer.from_pretrained(name))


def generate_graph(tokenizer: Any) -> ConceptGraph:
    """Return a random graph whose concepts are word-initial tokens of a byte-level `tokenizer`."""
    words = [token[1:] for token in sorted(tokenizer.get_vocab()) if token.startswith("Ġ")]
    names = random.sample(
        [word for word in words if word.isalpha() and word.islower()], CONCEPT_COUNT
    )
    bounds = [CONCEPT_COUNT, 1, CONCEPT_COUNT]  # of head, relation and tail
    edges = np.random.default_rng(0).integers(bounds, size=(EDGE_COUNT, 3), dtype="i4")
    return ConceptGraph(names, ["IsA"], edges)


def generate_examples(words: list[str], example_count: int, is_grounded: bool) -> list[Example]:
    """Return knowledge-grounded conversation turns if `is_grounded`, or else topic transitions."""

    def generate_text(word_count: int) -> str:
        return " ".join(random.choices(words, k=word_count))

    if not is_grounded:
        return [
            Example((generate_text(9),), generate_text(9), references=(generate_text(18),))
            for _ in range(example_count)
        ]
    examples: list[Example] = []
    for index in range(example_count):
        turn_index = index % TURNS_PER_CONVERSATION
        example = Example(
            context=tuple(generate_text(50) for _ in range(3)),
            candidates=tuple(generate_text(30) for _ in range(CANDIDATE_COUNT)),
            references=(generate_text(25),),
            previous=examples[-1] if turn_index else None,
            turn_number=turn_index + 1,
        )
        examples.append(example)
    return examples


def time_stage(model: TrainableModel, stage: Stage) -> dict[str, Any]:
    """Return the median time of a step, which leaves out the warm-up, and the last losses."""
    times: list[float] = []
    with tempfile.TemporaryDirectory() as directory:
        trainer = Trainer(model, [stage], Path(directory), lambda *_: times.append(perf_counter()))
        trainer.run()
    losses = [loss for _, loss in trainer.histories[0].losses]
    return {
        "stage": stage.name,
        "precision": trainer.precision,
        "batch_size": stage.batch_size,
        "seconds_per_step": round(float(np.median(np.diff(times))), 4),
        "final_loss": round(fmean(losses[-FINAL_LOSS_COUNT:]), 3),
    }


def benchmark_architecture(architecture: str, precision: str, options: argparse.Namespace) -> None:
    transformers.set_seed(0)
    values = {"epochs": 1, "precision": precision}
    values |= {"batch_size": options.batch_size} if options.batch_size else {}
    decoder = create_random_component(transformers.AutoModelForCausalLM, options.decoder)
    components = {"decoder": decoder}
    if is_grounded := architecture == "c2t2":
        values["selector_epochs"] = 1
        components["encoder"] = create_random_component(transformers.AutoModel, options.encoder)
    settings = ARCHITECTURES[architecture].model_validate(values)
    model, graph = build_model(settings, components), generate_graph(decoder.tokenizer)
    example_count = max(RESPONSE_COUNT, options.steps * settings.batch_size)
    examples = generate_examples(graph.names, example_count, is_grounded)
    for stage in model.build_stages(TrainingData(examples, [], graph)):
        stage.rows = stage.rows[: options.steps * stage.batch_size]
        print_json(architecture=architecture, **time_stage(model, stage))

    seconds, responses = time_call(model.generate_responses, examples[:RESPONSE_COUNT])
    metrics = {"responses_per_second": round(len(responses) / seconds)}
    if torch.cuda.is_available():
        metrics["peak_mebibytes"] = torch.cuda.max_memory_allocated() // 2**20
        torch.cuda.reset_peak_memory_stats()
    print_json(architecture=architecture, device=str(model.writer.device), **metrics)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--batch-size", type=int, help="the writer's, if not the paper's")
    for role, name in C2T2Settings().pretrained_names.items():
        parser.add_argument(f"--{role}", default=name)
    options = parser.parse_args()
    set_up_django()
    precisions = ["float32", "auto"] if supports_bfloat16(select_device()) else ["float32"]
    for architecture, precision in product(ARCHITECTURES, precisions):
        benchmark_architecture(architecture, precision, options)


if __name__ == "__main__":
    main()
