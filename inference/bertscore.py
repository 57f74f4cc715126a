"""BERTScore F1 with no rescaling or idf.

The bert-score package, last released in 2023, fails on an empty text under transformers 5, so the
matching is implemented here and tested against that package's figures.
"""

from collections.abc import Sequence
from itertools import batched
from typing import Any

import torch
import transformers

from analysis.metrics.pairs import MetricInput
from inference import loading

# The layer counts that the metric's authors chose. Other models use all of their layers.
LAYER_COUNTS = {
    "roberta-large": 17,
    "roberta-base": 10,
    "bert-base-uncased": 9,
    "distilbert-base-uncased": 5,
}
TEXTS_PER_BATCH = 32
MAX_INPUTS_IN_MEMORY = 512


class BertScore:
    def __init__(self, name: str) -> None:
        layer_count = LAYER_COUNTS.get(name.rpartition("/")[2])
        options = {"num_hidden_layers": layer_count} if layer_count else {}
        with loading.translate_load_errors(name):
            self.tokenizer = loading.load_tokenizer(name)
            model = transformers.AutoModel.from_pretrained(name, trust_remote_code=False, **options)
        self.model = model.to(loading.select_device()).eval()

    @torch.inference_mode()
    def embed_texts(self, texts: set[str]) -> dict[str, Any]:
        """Return a unit vector for each token of each text, including its start and end tokens."""
        embeddings = {}
        sorted_texts = sorted(texts, key=lambda text: (len(text), text))
        for batch in batched(sorted_texts, TEXTS_PER_BATCH, strict=False):
            tokens = self.tokenizer(
                list(batch), padding=True, truncation=True, max_length=512, return_tensors="pt"
            ).to(self.model.device)
            vectors = torch.nn.functional.normalize(self.model(**tokens)[0].float(), dim=-1).cpu()
            masks = tokens["attention_mask"].bool().cpu()
            for text, text_vectors, mask in zip(batch, vectors, masks, strict=True):
                embeddings[text] = text_vectors[mask]
        return embeddings

    def __call__(self, inputs: Sequence[MetricInput]) -> list[float]:
        """Score each text against its closest reference. Equal references share a batch."""
        scores = {}
        sorted_inputs = sorted(set(inputs), key=lambda row: sorted(row.references))
        for batch in batched(sorted_inputs, MAX_INPUTS_IN_MEMORY, strict=False):
            vectors = self.embed_texts({t for row in batch for t in (row.text, *row.references)})
            for row in batch:
                scores[row] = max(compute_f1(vectors[row.text], vectors[r]) for r in row.references)
        return [100 * scores[row] for row in inputs]


def compute_f1(candidate: Any, reference: Any) -> float:
    """Match token embeddings greedily. The start and end tokens are left out of the means."""
    if min(len(candidate), len(reference)) <= 2:
        return 0.0
    similarities = candidate @ reference.T
    precision, recall = similarities.amax(1)[1:-1].mean(), similarities.amax(0)[1:-1].mean()
    return float(2 * precision * recall / (precision + recall))
