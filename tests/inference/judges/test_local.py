"""Judging with real small models."""

import sqlite3

import pytest
import torch

from dialogues.messages import Message
from inference.backends import choices
from inference.backends.base import ChoicePrompt, DecodingOptions, ModelSource, Prompt
from inference.backends.registry import load_backend

CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEXTS = ["Is ice cold? A: yes B: no", "Is ice hot? A: yes B: no", "Pick B.", "Pick B."]


def compute_reference(backend, model, prompt):
    """Score one prompt alone, with the library's own attention."""
    inputs = {"input_ids": torch.tensor([backend.encode_choice_prompt(prompt)])}
    if model.config.is_encoder_decoder:
        inputs["decoder_input_ids"] = torch.tensor([[model.config.decoder_start_token_id]])
    with torch.inference_mode():
        probabilities = model(**inputs).logits[0, -1].double().softmax(0)
    tokens = (choices.find_key_tokens(backend.tokenizer, key) for key in prompt.keys)
    masses = torch.stack([probabilities[token_ids].sum() for token_ids in tokens])
    return (masses / masses.sum()).tolist()


@pytest.mark.parametrize("name", [CHAT_MODEL, "distilbert/distilgpt2", "google/flan-t5-small"])
def test_batched_probabilities_match_library(download_model, name):
    backend = load_backend(ModelSource(model=download_model(name), precision="float32"))
    model = type(backend.model).from_pretrained(name, dtype=torch.float32)
    prompts = [ChoicePrompt([Message("user", text)], ["A", "B", "3"]) for text in TEXTS]
    too_long = ChoicePrompt([Message("user", "word " * 9_000)], ["A", "B"])
    failure, *distributions = backend.score_choices([too_long, *prompts])
    assert failure.cause == "too_long"
    for prompt, distribution in zip(prompts, distributions, strict=True):
        assert distribution == pytest.approx(compute_reference(backend, model, prompt), abs=1e-4)
    # Generation needs its own attention back.
    request = Prompt(prompts[0].messages)
    assert backend.complete_prompts([request], DecodingOptions(max_new_tokens=1))


def test_batches_count_shared_tokens_once(monkeypatch):
    monkeypatch.setattr(choices, "MAX_BATCH_TOKENS", 7)
    rows = [[1, 1, 1, 1, 3], [2, 2, 2], [1, 1, 1, 1, 2], [1, 1, 1, 1, 4]]
    assert list(choices.iterate_batches(rows, is_packed=True)) == [[2, 0, 3], [1]]
    assert list(choices.iterate_batches(rows, is_packed=False)) == [[0], [2], [3], [1]]


def test_model_judges_through_worker_and_backup_keeps_votes(installation, download_model):
    installation.import_samples(2)
    installation.create_study("trial", "pairwise")
    model = download_model(CHAT_MODEL)
    assert "small: 8 votes." in installation.run(
        "judge", "trial", "--name", "small", "--model", model
    )
    installation.run("backup", "copy.sqlite3")
    with sqlite3.connect(installation.directory / "copy.sqlite3") as backup:
        rows = backup.execute("SELECT label, rationale FROM inference_judgevote").fetchall()
    assert len(rows) == 8
    assert all(label in ("a", "b", "tie") and "Reply 1" in text for label, text in rows)
