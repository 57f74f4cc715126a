"""Generation throughput against `transformers.pipeline`, with the same model, prompts and decoding.

python -m benchmarks.generation OTTERS/in_domain/test [--model NAME] [--items 128]
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import transformers

from benchmarks.common import set_up_django, time_call
from inference.completions import format_plain_text

# These modules need Django, which `main` configures.
lazy from dialogues.files import InputFile
lazy from dialogues.importers import otters
lazy from dialogues.importers.base import ImporterOptions
lazy from dialogues.messages import serialize_messages
lazy from inference.backends.base import TURN_STOP_SEQUENCES, TURN_TOKEN_LIMIT
lazy from inference.backends.postprocessing import build_completion, has_stop_sequence
lazy from inference.backends.registry import load_backend
lazy from inference.generation.recipes import Recipe

BASELINE_BATCH_SIZE = 32
UNBATCHED_ITEM_COUNT = 32


class StopSequenceCriteria(transformers.StoppingCriteria):
    """Stops the baseline where Segue stops, so that it is not timed on discarded tokens."""

    def __init__(self, tokenizer: Any, stop_sequences: Sequence[str]) -> None:
        self.tokenizer, self.stop_sequences = tokenizer, stop_sequences
        self.previous_ids, self.prompt_length = None, 0

    def __call__(self, token_ids: Any, *_: Any, **__: Any) -> Any:
        if self.previous_ids is None or not token_ids[:, :-1].equal(self.previous_ids):
            self.prompt_length = token_ids.shape[1] - 1  # a new batch has started
        self.previous_ids = token_ids
        new_ids = token_ids[:, self.prompt_length :]
        texts = self.tokenizer.batch_decode(new_ids, skip_special_tokens=True)
        is_stopped = [has_stop_sequence(text, self.stop_sequences) for text in texts]
        return token_ids.new_tensor(is_stopped).bool()


class BaselinePipeline:
    """`transformers.pipeline` with the data type and device of Segue's `model`."""

    def __init__(self, recipe: Recipe, model: Any) -> None:
        self.recipe = recipe
        self.pipeline = transformers.pipeline(
            "text-generation", recipe.model, dtype=model.dtype, device=model.device
        )
        self.tokenizer = self.pipeline.tokenizer
        self.tokenizer.padding_side = "left"
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token

    def build_inputs(self, items: list[Any]) -> list[Any]:
        format_messages = serialize_messages if self.tokenizer.chat_template else format_plain_text
        return [format_messages(self.recipe.build_prompt(item).messages) for item in items]

    def generate_texts(self, inputs: list[Any], batch_size: int) -> list[str]:
        criteria = StopSequenceCriteria(self.tokenizer, TURN_STOP_SEQUENCES)
        outputs = self.pipeline(
            inputs,
            batch_size=batch_size,
            max_new_tokens=TURN_TOKEN_LIMIT,
            do_sample=False,
            return_full_text=False,
            stopping_criteria=transformers.StoppingCriteriaList([criteria]),
        )
        return [output[0]["generated_text"] for output in outputs]


def generate_texts(backend: Any, recipe: Recipe, items: list[Any]) -> list[str]:
    prompts = [recipe.build_prompt(item, backend.escape_text) for item in items]
    return [completion.text for completion in backend.complete_prompts(prompts, recipe)]


def compare_throughput(recipe: Recipe, items: list[Any]) -> None:
    """Print Segue's rate, and the baseline's rate and matching outputs at two batch sizes."""
    backend: Any = load_backend(recipe)
    generate_texts(backend, recipe.model_copy(update={"shots": 1}), items[:2])  # warm-up
    backend.packed_decoder.prefix = []  # so that encoding the common prefix is timed too
    seconds, texts = time_call(generate_texts, backend, recipe, items)
    rate = len(items) / seconds
    print(f"  Segue on {backend.environment['device']}: {rate:.2f} a second", flush=True)

    baseline = BaselinePipeline(recipe, backend.model)
    inputs = baseline.build_inputs(items)
    baseline.generate_texts(inputs[:1], 1)  # warm-up
    unbatched_stride = max(1, len(items) // UNBATCHED_ITEM_COUNT)
    for batch_size, stride in ((BASELINE_BATCH_SIZE, 1), (1, unbatched_stride)):
        seconds, raw_texts = time_call(baseline.generate_texts, inputs[::stride], batch_size)
        # The pipeline does not report whether it reached the token limit, so accept either case.
        match_count = sum(
            text
            in {
                build_completion(raw_text, TURN_STOP_SEQUENCES, finish_reason, False).text
                for finish_reason in ("token_limit", "end")
            }
            for text, raw_text in zip(texts[::stride], raw_texts, strict=True)
        )
        baseline_rate = len(raw_texts) / seconds
        print(
            f"  pipeline(batch_size={batch_size}): {baseline_rate:.2f} a second;",
            f"Segue is {rate / baseline_rate:.1f}x;",
            f"{match_count} of {len(raw_texts)} outputs are the same",
            flush=True,
        )


def read_items(directory: Path, item_count: int) -> list[Any]:
    """Return `item_count` evenly spaced topic pairs of the OTTers split in `directory`."""
    files = [InputFile.from_path(directory / name) for name in ("source.csv", "target.csv")]
    records = otters.read_records(files, ImporterOptions())
    items = list(dict.fromkeys(record.content for record in records if record.content))
    return [items[index * len(items) // item_count] for index in range(item_count)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="contains OTTers' source.csv and target.csv")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--items", type=int, default=128)
    options = parser.parse_args()
    set_up_django()
    items = read_items(options.directory, options.items)
    for title, shot_count in (("few-shot", None), ("zero-shot", 0)):
        print(f"{options.model}, {title}, {len(items)} items", flush=True)
        compare_throughput(Recipe(model=options.model, shots=shot_count), items)


if __name__ == "__main__":
    main()
