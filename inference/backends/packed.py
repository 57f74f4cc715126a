"""Fast decoding for the common causal architectures.

The model's layers see one packed row of tokens with no padding. Attention, replaced through the
library's own hook, caches the prompts' common prefix once and the remaining tokens for each row.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from os.path import commonprefix
from typing import Any

import torch
import transformers
from torch.nn.functional import scaled_dot_product_attention

from inference.backends.decoding import DecodingState, sample_next_tokens

# Full causal attention in every layer, with positions given by `position_ids` alone.
MODEL_TYPES = {"gpt2", "llama", "mistral", "qwen2", "qwen3"}
STATIC_ROPE_TYPES = {None, "default", "linear", "llama3", "yarn"}
ATTENTION_NAME = "segue_packed"
MIN_NEW_PREFIX_TOKENS = 16  # fewer do not justify recomputing the prefix cache


def supports_packing(config: Any) -> bool:
    if getattr(config, "sliding_window", None) or getattr(config, "auto_map", None):
        return False
    rope_type = (getattr(config, "rope_parameters", None) or {}).get("rope_type")
    return config.model_type in MODEL_TYPES and rope_type in STATIC_ROPE_TYPES


def get_prefix_length(states: Sequence[DecodingState]) -> int:
    """Return the length of the common prefix. Each prompt keeps a last token to predict from."""
    prompts = [state.prompt_ids for state in states]
    return min(len(commonprefix(prompts)), min(map(len, prompts)) - 1)


@dataclass
class KeyValueCache:
    """Tensors by layer, shaped [keys or values, row, head, slot, width]. `prefix` has no rows."""

    prefix: dict[int, Any]
    row_count: int
    slot_count: int
    suffixes: dict[int, Any] = field(default_factory=dict)

    def set_positions(self, rows: Any, slots: Any) -> None:
        """Set the row and slot of each token of the next forward pass."""
        self.rows, self.slots, self.length = rows, slots, int(slots.max()) + 1
        self.is_unused = torch.arange(self.length, device=slots.device) > slots[:, None, None, None]

    def update_layer(self, layer: int, key: Any, value: Any) -> tuple[Any, Any]:
        """Store the new keys and values, and return the layer's prefix and suffixes."""
        if layer not in self.suffixes:
            _, heads, _, width = key.shape
            self.suffixes[layer] = key.new_zeros(2, self.row_count, heads, self.slot_count, width)
        suffixes = self.suffixes[layer][:, : self.row_count, :, : self.length]
        suffixes[:, self.rows, :, self.slots] = torch.cat([key, value]).permute(2, 0, 1, 3)
        return self.prefix.get(layer, suffixes[:, 0, :, :0]), suffixes

    def compact_rows(self, is_active: list[bool]) -> list[int]:
        """Move the last active rows over the finished ones, and return the new row order."""
        self.row_count = sum(is_active)
        targets = [row for row in range(self.row_count) if not is_active[row]]
        sources = [row for row in range(self.row_count, len(is_active)) if is_active[row]]
        if targets:
            for suffixes in self.suffixes.values():
                suffixes[:, targets, :, : self.length] = suffixes[:, sources, :, : self.length]
        moves = dict(zip(targets, sources, strict=True))
        return [moves.get(row, row) for row in range(self.row_count)]


def compute_attention(
    module: Any, query: Any, key: Any, value: Any, mask: Any, **kwargs: Any
) -> tuple[Any, None]:
    """Implement `transformers.AttentionInterface` over the packed row."""
    cache, scale = kwargs["packed_cache"], kwargs["scaling"]
    prefix, suffixes = cache.update_layer(module.layer_idx, key, value)
    queries = query[0].transpose(0, 1)
    if len(queries) == cache.row_count:
        return attend_single_tokens(queries * scale, prefix, suffixes, cache.is_unused)[None], None
    padded = queries.new_zeros(cache.row_count, cache.length, *queries.shape[1:])
    padded[cache.rows, cache.slots] = queries
    keys, values = torch.cat([prefix[:, None].expand(-1, cache.row_count, -1, -1, -1), suffixes], 3)
    causal_mask = keys.new_ones(cache.length, keys.shape[2], dtype=torch.bool).tril(prefix.shape[2])
    output = scaled_dot_product_attention(
        padded.transpose(1, 2), keys, values, causal_mask, scale=scale, enable_gqa=True
    )
    return output[cache.rows, :, cache.slots][None], None


def attend_single_tokens(queries: Any, prefix: Any, suffixes: Any, is_unused: Any) -> Any:
    """Attend with one new token for each row, without copying the prefix for every row."""
    row_count, _, width = queries.shape
    grouped = queries.reshape(row_count, prefix.shape[1], -1, width)
    prefix_scores = torch.einsum("rhgw,hsw->rhgs", grouped, prefix[0])
    suffix_scores = (grouped @ suffixes[0].mT).masked_fill(is_unused, -torch.inf)
    weights = torch.cat([prefix_scores, suffix_scores], dim=-1).softmax(-1, dtype=torch.float32)
    prefix_weights, suffix_weights = weights.to(queries.dtype).tensor_split([prefix.shape[2]], -1)
    prefix_output = torch.einsum("rhgs,hsw->rhgw", prefix_weights, prefix[1])
    return (prefix_output + suffix_weights @ suffixes[1]).reshape(queries.shape)


transformers.AttentionInterface.register(ATTENTION_NAME, compute_attention)


class PackedDecoder:
    def __init__(self, model: Any) -> None:
        self.model = model
        model.set_attn_implementation(ATTENTION_NAME)
        self.prefix: list[int] = []
        self.prefix_cache: dict[int, Any] = {}

    def compute_logits(
        self, cache: KeyValueCache, offset: int, inputs: list[list[int]], first_slots: list[int]
    ) -> Any:
        """Feed each row its `inputs`, from its first slot on. Return each row's last logits."""
        entries = [
            (row, slot, token_id)
            for row, row_ids in enumerate(inputs)
            for slot, token_id in enumerate(row_ids, first_slots[row])
        ]
        rows, slots, token_ids = torch.tensor(entries, device=self.model.device).T
        cache.set_positions(rows, slots)
        return self.model(
            input_ids=token_ids[None],
            position_ids=slots[None] + offset,
            use_cache=False,
            logits_to_keep=rows.new_tensor([len(row_ids) for row_ids in inputs]).cumsum(0) - 1,
            packed_cache=cache,
        ).logits[0]

    def get_prefix_cache(self, prefix: list[int]) -> dict[int, Any]:
        """Return keys and values for `prefix`, or the cached ones if they cover most of it."""
        cached_length = len(commonprefix([self.prefix, prefix]))
        if len(prefix) - cached_length >= MIN_NEW_PREFIX_TOKENS:
            cache = KeyValueCache({}, 1, len(prefix))
            self.compute_logits(cache, 0, [prefix], [0])
            self.prefix_cache = {layer: tensor[:, 0] for layer, tensor in cache.suffixes.items()}
            self.prefix, cached_length = prefix, len(prefix)
        return {layer: tensor[:, :, :cached_length] for layer, tensor in self.prefix_cache.items()}

    def decode_batch(self, states: Sequence[DecodingState]) -> None:
        prefix_cache = self.get_prefix_cache(states[0].prompt_ids[: get_prefix_length(states)])
        offset = prefix_cache[0].shape[2] if prefix_cache else 0
        inputs, slots = [state.prompt_ids[offset:] for state in states], [0] * len(states)
        slot_count = max(map(len, inputs)) + max(state.token_limit for state in states)
        cache = KeyValueCache(prefix_cache, len(states), slot_count)
        while states:
            sample_next_tokens(states, self.compute_logits(cache, offset, inputs, slots))
            order = cache.compact_rows([not state.is_finished for state in states])
            states = [states[row] for row in order]
            inputs = [state.output_ids[-1:] for state in states]
            slots = [len(state.prompt_ids) - offset + len(state.output_ids) - 1 for state in states]
