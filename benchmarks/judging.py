"""Judging throughput against a loop of single calls, with the same model and prompts.

python -m benchmarks.judging OTTERS/in_domain/test [--model NAME] [--tasks N]
"""

import argparse
from pathlib import Path
from typing import Any

import torch

from benchmarks.common import set_up_django, time_call

# These modules need Django, which `main` configures.
lazy from annotation.kinds import get_kind
lazy from annotation.kinds.base import TaskContent
lazy from dialogues.files import InputFile
lazy from dialogues.importers import otters
lazy from dialogues.importers.base import ImporterOptions
lazy from dialogues.messages import serialize_messages
lazy from inference.backends.base import DecodingOptions, ModelSource
lazy from inference.backends.choices import find_key_tokens
lazy from inference.backends.registry import load_backend
lazy from inference.judges.targets import JudgedTask, iterate_targets
lazy from inference.judges.voting import build_prompts, collect_votes

KIND_NAME = "pairwise"
BASELINE_PROMPT_COUNT = 10
# Each workload's preset, the transitions that are joined into one reply, and its task count.
WORKLOADS = {
    "short replies, two questions": ("c2t2-pairwise", 1, 12),
    "short replies, one question": ("otters-less-abrupt", 1, 10),
    "long replies, two questions": ("c2t2-pairwise", 5, 5),
}


def read_contents(directory: Path, task_count: int, join_count: int) -> list[Any]:
    """Return evenly spaced topic pairs, each with two replies."""
    files = [InputFile.from_path(directory / name) for name in ("source.csv", "target.csv")]
    records = otters.read_records(files, ImporterOptions())
    items = list(dict.fromkeys(record.content for record in records if record.content))
    texts = [line.partition(",")[2].strip('"') for line in files[1].split_lines()]
    contents = []
    for index in range(task_count):
        item, start = items[index * len(items) // task_count], index * len(texts) // task_count
        replies = [" ".join(texts[start + side :: 2][:join_count]) for side in (0, 1)]
        contents.append(TaskContent(list(item.context), None, "", item.target, "", replies))
    return contents


def create_prompts(backend: Any, preset: str, contents: list[Any]) -> list[Any]:
    kind = get_kind(KIND_NAME)
    config = kind.presets[preset].config
    tasks = [
        JudgedTask(index, index, "", "", False, "", ("a", "b"), (), tuple(row.response_contents))
        for index, row in enumerate(contents)
    ]
    questions = kind.build_questions(config)
    targets = [target for task in tasks for target in iterate_targets(task, questions)]
    return build_prompts(backend, KIND_NAME, config, targets, dict(enumerate(contents)))


def judge_with_segue(backend: Any, prompts: list[Any]) -> list[str]:
    return [vote.label for vote in collect_votes(backend, prompts, DecodingOptions())[0]]


@torch.inference_mode()
def judge_in_loop(model: Any, tokenizer: Any, prompts: list[Any]) -> list[str]:
    """One forward pass for each prompt, which computes only the last token's logits."""
    labels = []
    for prompt in prompts:
        messages = serialize_messages(prompt.build_scoring_messages())
        inputs = tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, return_tensors="pt"
        ).to(model.device)
        logits = model(**inputs, use_cache=False, logits_to_keep=1).logits[0, -1].float()
        scores = [
            logits[find_key_tokens(tokenizer, row.key)].logsumexp(0) for row in prompt.options
        ]
        labels.append(prompt.read_probabilities(torch.stack(scores).softmax(0).tolist())[0])
    return labels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="contains OTTers' source.csv and target.csv")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--tasks", type=int, help="for every workload")
    options = parser.parse_args()
    set_up_django()
    backend: Any = load_backend(ModelSource(model=options.model))
    model = type(backend.model).from_pretrained(options.model, dtype=backend.model.dtype)
    baseline = model.to(backend.model.device).eval(), backend.tokenizer
    for title, (preset, join_count, task_count) in WORKLOADS.items():
        contents = read_contents(options.directory, options.tasks or task_count, join_count)
        prompts = create_prompts(backend, preset, contents)
        # The loop's cost does not depend on the other prompts, so it is timed on a sample.
        stride = max(1, len(prompts) // BASELINE_PROMPT_COUNT) | 1  # odd, to reach every order
        judge_with_segue(backend, prompts[:1])  # warm-up
        judge_in_loop(*baseline, prompts[:1])
        seconds, labels = time_call(judge_with_segue, backend, prompts)
        loop_seconds, loop_labels = time_call(judge_in_loop, *baseline, prompts[::stride])
        rate, loop_rate = len(labels) / seconds, len(loop_labels) / loop_seconds
        match_count = sum(a == b for a, b in zip(labels[::stride], loop_labels, strict=True))
        print(
            f"{title}, on {backend.environment['device']}: Segue {rate:.2f} votes a second,",
            f"the loop {loop_rate:.2f}; Segue is {rate / loop_rate:.1f}x;",
            f"{match_count} of {len(loop_labels)} votes are the same",
            flush=True,
        )


if __name__ == "__main__":
    main()
