"""Token sampling and stopping criteria, for every kind of local model."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
import transformers

from inference.backends import postprocessing
from inference.backends.base import DecodingOptions, Prompt
from inference.backends.postprocessing import FinishReason, has_stop_sequence
from inference.backends.reasoning import is_marker_token
from inference.batching import build_mask, pad_rows
from inference.completions import Completion, TokenUsage

TOKEN_SETTINGS = "bos_token_id", "eos_token_id", "decoder_start_token_id", "forced_bos_token_id"


class OutputDecoder:
    """Decodes token ids without special tokens, except those that delimit reasoning."""

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        added_tokens = tokenizer.added_tokens_decoder.items()
        special_tokens = {index: str(token) for index, token in added_tokens if token.special}
        special_tokens |= {
            tokenizer.convert_tokens_to_ids(token): token for token in tokenizer.all_special_tokens
        }
        self.special_tokens = set(special_tokens.values())
        self.skipped_ids = {
            index for index, token in special_tokens.items() if not is_marker_token(token)
        }

    def decode_text(self, token_ids: list[int]) -> str:
        kept_ids = [token_id for token_id in token_ids if token_id not in self.skipped_ids]
        return self.tokenizer.decode(kept_ids, skip_special_tokens=False)


@dataclass
class DecodingState:
    """One completion in progress. Call `reset_output` before each decoding attempt."""

    options: DecodingOptions
    prompt: Prompt
    decoder: OutputDecoder
    eos_token_ids: set[int]
    prompt_ids: list[int]
    token_limit: int
    is_truncated: bool
    open_marker: str  # the reasoning marker that ends the prompt, if any

    def reset_output(self) -> None:
        self.rng = random.Random(self.prompt.derive_seed(self.options.seed or 0))
        self.stop_sequences = self.options.get_stop_sequences(self.prompt)
        self.output_ids: list[int] = []
        self.finish_reason: FinishReason | None = None

    @property
    def is_finished(self) -> bool:
        return self.finish_reason is not None

    def decode_output(self) -> str:
        return self.open_marker + self.decoder.decode_text(self.output_ids)

    def append_token(self, token_id: int) -> None:
        if self.is_finished:
            return
        if token_id in self.eos_token_ids:
            self.finish_reason = "end"
            return
        self.output_ids.append(token_id)
        if self.stop_sequences and has_stop_sequence(self.decode_output(), self.stop_sequences):
            self.finish_reason = "stop"
        elif len(self.output_ids) >= self.token_limit:
            self.finish_reason = "token_limit"

    def build_completion(self) -> Completion:
        assert self.finish_reason
        output, options = self.decode_output(), self.options
        completion = postprocessing.build_completion(
            output, self.stop_sequences, self.finish_reason, self.prompt.is_whole_reply
        )
        return completion._replace(
            is_truncated=self.is_truncated,
            usage=TokenUsage(len(self.prompt_ids), len(self.output_ids)),
            sent_settings={
                "max_new_tokens": self.token_limit,
                "temperature": options.temperature or 0,
                "top_p": options.top_p or 1,
                "seed": options.seed or 0,
            },
        )


def sample_next_tokens(states: Sequence[DecodingState], logits: Any) -> list[int]:
    """Append a token to each state. Each has its own RNG, so the batch does not affect it."""
    temperature, top_p = states[0].options.temperature, states[0].options.top_p or 1
    if temperature:
        probabilities, order = (logits.float() / temperature).softmax(-1).sort(descending=True)
        cumulative = (probabilities * (probabilities.cumsum(-1) - probabilities < top_p)).cumsum(-1)
        draws = cumulative.new_tensor([[state.rng.random()] for state in states])
        ranks = torch.searchsorted(cumulative, draws * cumulative[:, -1:])
        token_ids = order.gather(-1, ranks)[:, 0].tolist()
    else:
        token_ids = logits.argmax(-1).tolist()
    for state, token_id in zip(states, token_ids, strict=True):
        state.append_token(token_id)
    return token_ids


def decode_with_generate(model: Any, states: Sequence[DecodingState]) -> None:
    """Decode any architecture: `model.generate` runs the loop, `sample_next_tokens` samples."""
    pad_token_id = states[0].decoder.tokenizer.pad_token_id or 0
    rows = [state.prompt_ids for state in states]
    side = "right" if model.config.is_encoder_decoder else "left"

    def force_sampled_tokens(_: Any, logits: Any) -> Any:
        token_ids = torch.tensor(sample_next_tokens(states, logits), device=logits.device)
        return torch.full_like(logits, -torch.inf).scatter(1, token_ids[:, None], 0)

    def get_finished_rows(*_: Any, **__: Any) -> Any:
        return torch.tensor([state.is_finished for state in states], device=model.device)

    # The model's own sampling settings would silently override `DecodingOptions`.
    token_ids = {name: getattr(model.generation_config, name) for name in TOKEN_SETTINGS}
    model.generation_config = transformers.GenerationConfig(pad_token_id=pad_token_id, **token_ids)
    model.generate(
        input_ids=pad_rows(rows, model.device, pad_token_id, side),
        attention_mask=build_mask(rows, model.device, side).long(),
        max_new_tokens=max(state.token_limit for state in states),
        logits_processor=transformers.LogitsProcessorList([force_sampled_tokens]),
        stopping_criteria=transformers.StoppingCriteriaList([get_finished_rows]),
    )
