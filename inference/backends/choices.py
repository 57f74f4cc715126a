"""The probability of each choice as a local model's next token.

Prompts that are judged together share their instructions, and often a task's texts. They are
packed as a prefix tree, so the model's layers see each shared token once.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from os.path import commonprefix
from typing import Any, NamedTuple

import torch
import transformers
from torch.nn.functional import scaled_dot_product_attention

from core.exceptions import UserError
from inference.backends import packed
from inference.batching import build_mask, pad_rows

ATTENTION_NAME = "segue_prefix_tree"
MAX_BATCH_TOKENS = 4_096

type Rows = Sequence[list[int]]  # the token ids of each prompt


class Branch(NamedTuple):
    """The tokens that one prompt adds to the packed row."""

    start: int
    stop: int
    path: Any  # the packed index of each of the prompt's tokens
    mask: Any  # causal, shaped [added token, prompt token]


def compute_attention(
    module: Any, query: Any, key: Any, value: Any, mask: Any, **kwargs: Any
) -> tuple[Any, None]:
    """Implement `transformers.AttentionInterface`: a token attends within its own prompt."""
    outputs = [
        scaled_dot_product_attention(
            query[:, :, start:stop],
            key.index_select(2, path),
            value.index_select(2, path),
            causal_mask,
            scale=kwargs["scaling"],
            enable_gqa=True,
        ).transpose(1, 2)
        for start, stop, path, causal_mask in kwargs["branches"]
    ]
    return torch.cat(outputs, 1), None


transformers.AttentionInterface.register(ATTENTION_NAME, compute_attention)


def count_shared_tokens(previous_row: list[int], row: list[int]) -> int:
    """Each prompt keeps a last token to predict from."""
    return min(len(commonprefix([previous_row, row])), len(row) - 1)


def compute_tree_logits(model: Any, rows: Rows) -> Any:
    """Return the last logits of each of `rows`. Sorted rows share the most tokens."""
    token_ids: list[int] = []
    positions: list[int] = []
    path: list[int] = []
    branches = []
    for previous_row, row in pairwise([[], *rows]):
        shared_count, start = count_shared_tokens(previous_row, row), len(token_ids)
        token_ids += row[shared_count:]
        positions += range(shared_count, len(row))
        path = [*path[:shared_count], *range(start, len(token_ids))]
        indexes = torch.tensor(path, device=model.device)
        mask = indexes <= indexes[shared_count:, None]
        branches.append(Branch(start, len(token_ids), indexes, mask))
    model.set_attn_implementation(ATTENTION_NAME)
    try:
        return model(
            input_ids=torch.tensor([token_ids], device=model.device),
            position_ids=torch.tensor([positions], device=model.device),
            use_cache=False,
            logits_to_keep=torch.tensor([row.stop - 1 for row in branches], device=model.device),
            branches=branches,
        ).logits[0]
    finally:
        model.set_attn_implementation(packed.ATTENTION_NAME)


def compute_padded_logits(model: Any, rows: Rows, pad_token_id: int) -> Any:
    """Return the first logits that any architecture generates from each of `rows`."""
    side = "right" if model.config.is_encoder_decoder else "left"
    return model.generate(
        input_ids=pad_rows(rows, model.device, pad_token_id, side),
        attention_mask=build_mask(rows, model.device, side).long(),
        max_new_tokens=1,
        do_sample=False,
        num_beams=1,
        pad_token_id=pad_token_id,
        output_logits=True,
        return_dict_in_generate=True,
    ).logits[0]


def iterate_batches(rows: Rows, is_packed: bool) -> Iterator[list[int]]:
    """Yield indexes into `rows`, in batches of about `MAX_BATCH_TOKENS` computed tokens."""
    batch: list[int] = []
    token_count = 0
    for index in sorted(range(len(rows)), key=lambda i: rows[i] if is_packed else [-len(rows[i])]):
        row = rows[index]
        added_count = len(rows[batch[0]] if batch and not is_packed else row)
        if batch and is_packed:
            added_count -= count_shared_tokens(rows[batch[-1]], row)
        if batch and token_count + added_count > MAX_BATCH_TOKENS:
            yield batch
            batch, token_count, added_count = [], 0, len(row)
        batch.append(index)
        token_count += added_count
    if batch:
        yield batch


def find_key_tokens(tokenizer: Any, key: str) -> list[int]:
    """Return the tokens that spell `key`, with and without a leading space."""
    encodings = (tokenizer.encode(text, add_special_tokens=False) for text in (key, f" {key}"))
    token_ids = {ids[-1] for ids in encodings if ids and tokenizer.decode(ids[-1]).strip() == key}
    if not token_ids:
        raise UserError(f"The model has no token for the choice {key!r}, so it cannot judge.")
    return sorted(token_ids)


@torch.inference_mode()
def compute_probabilities(
    model: Any, tokenizer: Any, rows: Rows, keys: Sequence[Sequence[str]], is_packed: bool
) -> list[list[float]]:
    """Return a distribution over the `keys` of each of `rows`."""
    tokens = {key: find_key_tokens(tokenizer, key) for key in set[str]().union(*keys)}
    distributions: dict[int, list[float]] = {}
    for batch in iterate_batches(rows, is_packed):
        batch_rows = [rows[index] for index in batch]
        if is_packed:
            logits = compute_tree_logits(model, batch_rows)
        else:
            logits = compute_padded_logits(model, batch_rows, tokenizer.pad_token_id or 0)
        for index, row_logits in zip(batch, logits.float().cpu(), strict=True):
            scores = torch.stack([row_logits[tokens[key]].logsumexp(0) for key in keys[index]])
            if not (distribution := scores.softmax(0)).isfinite().all():
                raise UserError("The model's logits are not finite. Use --precision float32.")
            distributions[index] = distribution.tolist()
    return [distributions[index] for index in range(len(rows))]
