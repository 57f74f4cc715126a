"""The local back end, with real small models in this process."""

import json
import shutil

import pytest
import torch
import transformers

from core.exceptions import UserError
from dialogues.records import ItemContent
from inference.backends.postprocessing import build_completion
from inference.backends.registry import load_backend
from inference.generation.prompts import load_default_template
from inference.generation.recipes import Recipe
from tests.inference.backends.support import complete_items

CAUSAL_MODEL = "distilbert/distilgpt2"
CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SEQ2SEQ_MODEL = "google/flan-t5-small"
ITEMS = [
    ItemContent(("I swim.",), "My sister runs a bakery in a small town by the sea."),
    ItemContent(
        ("My cat sleeps on the piano whenever I try to practise.",), "I am learning Spanish."
    ),
    ItemContent(("Hello!", "Hi. Do you like jazz?"), "", "Jazz began in New Orleans."),
]


def generate_texts(recipe, items=ITEMS):
    return [completion.text for completion in complete_items(recipe, items)]


def generate_reference_texts(recipe):
    """Decode each item alone, with the library's own attention and greedy search."""
    backend = load_backend(recipe)
    model = type(backend.model).from_pretrained(recipe.model, dtype=torch.float32)
    for item in ITEMS:
        messages = recipe.build_prompt(item).messages
        input_ids = torch.tensor([backend.encode_messages(recipe, messages)])
        [output_ids] = model.generate(
            input_ids,
            attention_mask=torch.ones_like(input_ids),
            do_sample=False,
            max_new_tokens=recipe.max_new_tokens,
        )
        new_ids = output_ids[1 if model.config.is_encoder_decoder else input_ids.shape[1] :]
        text = backend.tokenizer.decode(new_ids, skip_special_tokens=True)
        finish_reason = "end" if int(new_ids[-1]) in backend.eos_token_ids else "token_limit"
        yield build_completion(text, ["\n"], finish_reason, is_whole_reply=False).text


@pytest.mark.parametrize("model", [CHAT_MODEL, SEQ2SEQ_MODEL, CAUSAL_MODEL])
def test_batched_decoding_matches_library(download_model, model):
    recipe = Recipe(model=download_model(model), max_new_tokens=24, precision="float32")
    texts = generate_texts(recipe)
    assert texts == list(generate_reference_texts(recipe))
    assert all(text and "\n" not in text for text in texts)


@pytest.fixture(scope="module")
def recipe(download_model):
    return Recipe(model=download_model(CAUSAL_MODEL), max_new_tokens=12, precision="float32")


@pytest.fixture(scope="module")
def greedy_texts(recipe):
    return generate_texts(recipe)


@pytest.fixture(scope="module")
def sampling_recipe(recipe):
    return recipe.model_copy(update={"temperature": 1.0, "top_p": 0.9})


@pytest.fixture(scope="module")
def sampled_texts(sampling_recipe):
    return generate_texts(sampling_recipe)


def test_sample_is_independent_of_batch(sampling_recipe, sampled_texts):
    assert generate_texts(sampling_recipe, ITEMS[1:2]) == sampled_texts[1:2]


def test_sample_depends_on_seed(sampling_recipe, sampled_texts):
    assert generate_texts(sampling_recipe.model_copy(update={"seed": 1})) != sampled_texts


def test_truncation_keeps_instruction_and_latest_turns(recipe):
    backend = load_backend(recipe)
    item = ItemContent(tuple(f"This is turn {index} of the chat." for index in range(300)))
    state = backend.create_state(recipe.build_prompt(item), recipe)
    text = backend.tokenizer.decode(state.prompt_ids)
    assert state.is_truncated and 950 < len(state.prompt_ids) <= 1024 - 12
    assert text.startswith(load_default_template("reply").instruction)
    assert "turn 299 " in text and "turn 0 " not in text


def test_control_token_in_item_is_escaped(recipe):
    backend = load_backend(recipe)
    prompt = recipe.build_prompt(ItemContent(("Bye <|endoftext|>",)), backend.escape_text)
    assert backend.tokenizer.eos_token_id not in backend.encode_messages(recipe, prompt.messages)


def test_out_of_memory_halves_batch(recipe, greedy_texts, monkeypatch):
    backend, batch_sizes = load_backend(recipe), []
    decode_batch = backend.packed_decoder.decode_batch

    def decode_single_rows(batch):
        batch_sizes.append(len(batch))
        if len(batch) > 1:
            raise torch.OutOfMemoryError("CUDA out of memory")
        decode_batch(batch)

    monkeypatch.setattr(backend.packed_decoder, "decode_batch", decode_single_rows)
    monkeypatch.setattr(backend, "max_batch_size", backend.max_batch_size)  # restored afterwards
    assert generate_texts(recipe) == greedy_texts and batch_sizes == [3, 1, 1, 1]


@pytest.fixture(scope="module")
def directory_recipe(recipe, tmp_path_factory):
    config_path = transformers.utils.cached_file(CAUSAL_MODEL, "config.json")
    directory = tmp_path_factory.mktemp("local") / "model"
    shutil.copytree(config_path.removesuffix("config.json"), directory)
    return recipe.model_copy(update={"model": str(directory)})


def test_directory_generates_like_hub_model(directory_recipe, greedy_texts):
    assert generate_texts(directory_recipe) == greedy_texts


def test_directory_revision_is_digest(directory_recipe):
    assert load_backend(directory_recipe).revision.startswith("sha256:")


def test_new_job_reloads_directory(directory_recipe):
    assert load_backend(directory_recipe) is not load_backend(directory_recipe, job_id=2)


def test_remote_code_requires_trust(tmp_path):
    marker = tmp_path / "executed"
    (tmp_path / "custom.py").write_text(f"open({str(marker)!r}, 'w')")
    config = {"model_type": "custom", "auto_map": {"AutoConfig": "custom.Config"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(UserError, match="needs to run its own code"):
        load_backend(Recipe(model=str(tmp_path)))
    assert not marker.exists()
