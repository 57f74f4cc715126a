"""The local back end with the chat templates and architectures of current models, at tiny size."""

import json

import pytest
import torch
import transformers

from core.exceptions import UserError
from dialogues.messages import Message
from inference import loading
from inference.backends.base import DecodingOptions, ModelSource, Prompt
from inference.backends.chat_templates import render_chat
from inference.backends.local import LocalBackend
from tests.support import tiny_models

MESSAGES = [Message("system", "I keep bees"), Message("user", "I drink tea")]
CONTENTS_TEMPLATE = "{% for message in messages %}{{ message.content }} {% endfor %}"
TEXT_CONFIG = {
    **{"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "head_dim": 8},
    **{"num_attention_heads": 2, "num_key_value_heads": 2, "vocab_size": 64, "eos_token_id": 0},
}
VISION_CONFIGS = {
    "mistral3": {"num_hidden_layers": 1, "num_attention_heads": 2, "head_dim": 8},
    "qwen3_vl": {"depth": 1, "num_heads": 2, "out_hidden_size": 16, "deepstack_visual_indexes": []},
}


@pytest.fixture
def backend(make_tiny_settings):
    backend = LocalBackend(ModelSource(model=make_tiny_settings("gpt2")["decoder"]))
    backend.tokenizer.chat_template, backend.is_chat_model = CONTENTS_TEMPLATE, True
    return backend


def force_output(backend, tokens):
    """Make the model write `tokens`, whatever its prompt."""
    token_ids = iter(backend.tokenizer.convert_tokens_to_ids(tokens))

    def compute_logits(*_):
        return torch.nn.functional.one_hot(torch.tensor([next(token_ids)]), 100).float()

    backend.packed_decoder.compute_logits = compute_logits


def complete_messages(backend, is_whole_reply=True, **options):
    prompt = Prompt(MESSAGES, is_whole_reply=is_whole_reply)
    return backend.complete_prompts([prompt], DecodingOptions(**options))[0]


@pytest.mark.parametrize(
    "template",
    [
        "{{ date_string if date_string is defined else strftime_now('%d %b %Y') }}",
        "{{ strftime_now('%d %b %Y') }}",
    ],
)
def test_template_date_is_fixed(backend, template):
    backend.tokenizer.chat_template = template
    assert render_chat(backend.tokenizer, MESSAGES) == "01 Jan 2026"


@pytest.mark.parametrize(
    "system_branch", ["{{ raise_exception('No system role') }}", ""], ids=["raises", "drops"]
)
def test_system_prompt_survives_template_without_role(backend, system_branch):
    backend.tokenizer.chat_template = (
        "{% for m in messages %}{% if m.role == 'system' %}"
        + system_branch
        + "{% else %}[{{ m.content }}]{% endif %}{% endfor %}"
    )
    assert render_chat(backend.tokenizer, MESSAGES) == "[I keep bees\n\nI drink tea]"


def test_refusing_template_fails_prompt(backend):
    backend.tokenizer.chat_template = "{{ raise_exception('Start with the user') }}"
    assert "Start with the user" in complete_messages(backend).failure.message


@pytest.fixture
def thinking_backend(backend):
    """Its template opens the reasoning, and its markers are special tokens."""
    backend.tokenizer.add_tokens(["<think>", "</think>"], special_tokens=True)
    backend.model.resize_token_embeddings(len(backend.tokenizer), mean_resizing=False)
    backend.decoder = type(backend.decoder)(backend.tokenizer)
    backend.tokenizer.chat_template += "<think>"
    force_output(backend, ["honey", "tea", "</think>", "wheat", "tea", "farm", "<end>"])
    return backend


def test_reasoning_opened_by_template_is_separated(thinking_backend):
    completion = complete_messages(
        thinking_backend, is_whole_reply=False, stop=["tea"], max_new_tokens=9
    )
    assert (completion.reasoning, completion.text) == ("honey tea", "wheat")
    assert completion.usage == (7, 5, 0) and completion.trim_cause == "stop"


@pytest.mark.parametrize(("is_whole_reply", "max_new_tokens"), [(False, 2), (True, 5)])
def test_cut_off_reasoning_or_reply_is_failure(thinking_backend, is_whole_reply, max_new_tokens):
    completion = complete_messages(thinking_backend, is_whole_reply, max_new_tokens=max_new_tokens)
    assert (completion.text, completion.failure.cause) == ("", "token_limit")


def test_budget_beyond_window_is_named(backend):
    with pytest.raises(UserError, match="max_new_tokens is 64"):
        complete_messages(backend, max_new_tokens=64)


def test_cancellation_interrupts_decoding(backend):
    def cancel_work():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        backend.complete_prompts([Prompt(MESSAGES)], DecodingOptions(max_new_tokens=4), cancel_work)


@pytest.mark.parametrize(("model_type", "expected"), [("gemma3", "float32"), ("gpt2", "float16")])
def test_gemma_avoids_float16(model_type, expected):
    config = transformers.AutoConfig.for_model(model_type)
    assert loading.select_precision("mps", config) == expected


@pytest.mark.parametrize("model_type", VISION_CONFIGS)
def test_multimodal_model_generates_text(tmp_path, model_type):
    vision_config = {"hidden_size": 16, "intermediate_size": 16} | VISION_CONFIGS[model_type]
    rope = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 1, 1]}
    text_config = TEXT_CONFIG | ({"rope_parameters": rope} if model_type == "qwen3_vl" else {})
    config = transformers.AutoConfig.for_model(
        model_type, text_config=text_config, vision_config=vision_config
    )
    torch.manual_seed(0)
    transformers.AutoModelForImageTextToText.from_config(config).save_pretrained(tmp_path)
    tiny_models.save_tokenizer(tmp_path, eos_token="<end>", unk_token="<unknown>")
    (tmp_path / "chat_template.json").write_text(json.dumps({"chat_template": CONTENTS_TEMPLATE}))
    backend = LocalBackend(ModelSource(model=str(tmp_path)))
    assert backend.is_chat_model
    assert complete_messages(backend, is_whole_reply=False, max_new_tokens=3).usage == (6, 3, 0)
