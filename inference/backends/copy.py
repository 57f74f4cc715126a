"""Baselines that copy from the item. On OTTers they outscore real systems on BLEU and ROUGE."""

from dialogues.messages import get_last_turn
from dialogues.records import ItemContent
from inference.backends.base import (
    Backend,
    CancellationCheck,
    DecodingOptions,
    Prompt,
    ignore_cancellation,
)
from inference.completions import Completion
from inference.examples import Example

BASELINES = ("copy-a", "copy-b", "copy-a-then-b")


def get_baseline_text(baseline: str, item: ItemContent | Example) -> str:
    """A is the last turn. B is the target, or the knowledge where there is no target."""
    a, b = get_last_turn(item.context), item.target or item.knowledge
    texts = {"copy-a": [a], "copy-b": [b], "copy-a-then-b": [a, b]}[baseline]
    return " ".join(text[0].upper() + text[1:] for text in texts if text)


class CopyBackend(Backend):
    reads_messages = False
    has_weights = False

    def complete_prompts(
        self,
        prompts: list[Prompt],
        options: DecodingOptions,
        check_cancelled: CancellationCheck = ignore_cancellation,
    ) -> list[Completion]:
        examples = [prompt.get_example() for prompt in prompts]
        return [Completion(get_baseline_text(self.source.model, example)) for example in examples]
