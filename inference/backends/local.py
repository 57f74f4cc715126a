"""Hugging Face causal, chat and encoder-decoder models, run in this process."""

import re
from functools import partial
from typing import Any

import torch
import transformers
lazy import jinja2

from core.exceptions import UserError
from inference import loading
from inference.backends import chat_templates, choices
from inference.backends.base import (
    TURN_TOKEN_LIMIT,
    WHOLE_REPLY_TOKEN_LIMIT,
    Backend,
    CancellationCheck,
    ChoicePrompt,
    DecodingOptions,
    ModelSource,
    Prompt,
    ignore_cancellation,
)
from inference.backends.decoding import DecodingState, OutputDecoder, decode_with_generate
from inference.backends.packed import PackedDecoder, get_prefix_length, supports_packing
from inference.backends.reasoning import MARKERS, find_open_marker
from inference.completions import Completion, Failure, Messages, format_plain_text

MAX_BATCH_SIZE = 128
MAX_BATCH_TOKENS = 16_384
DEFAULT_CONTEXT_WINDOW = 2_048
MAX_MARKER_TOKENS = 16
OUT_OF_MEMORY = re.compile("out of memory|allocate memory")


class LocalBackend(Backend):
    can_score_choices = True

    def __init__(self, source: ModelSource) -> None:
        super().__init__(source)
        name, revision, device = source.model, source.revision or None, loading.select_device()
        hub_options = {"revision": revision, "trust_remote_code": source.trust_remote_code}
        with loading.translate_load_errors(name):
            config = transformers.AutoConfig.from_pretrained(name, **hub_options)
            is_auto = source.precision == "auto"
            precision = loading.select_precision(device, config) if is_auto else source.precision
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(name, **hub_options)
            self.model = get_model_class(name, config).from_pretrained(
                name, dtype=getattr(torch, precision), **hub_options
            )
            if not self.tokenizer.chat_template and hasattr(config, "vision_config"):
                template = chat_templates.load_processor_template(name, revision)
                self.tokenizer.chat_template = template
        self.model.to(device).eval()
        self.is_chat_model = bool(self.tokenizer.chat_template)
        self.provenance = chat_templates.describe_template(self.tokenizer)
        self.revision = loading.resolve_revision(name, revision)
        self.environment = loading.describe_environment(device, precision)
        eos = self.model.generation_config.eos_token_id
        self.eos_token_ids = {*(eos if isinstance(eos, list) else [eos])}
        self.eos_token_ids.add(self.tokenizer.eos_token_id)
        self.decoder = OutputDecoder(self.tokenizer)
        self.control_pattern = compile_control_pattern(self.decoder.special_tokens)
        self.packed_decoder = PackedDecoder(self.model) if supports_packing(config) else None
        self.max_batch_size = MAX_BATCH_SIZE

    def escape_text(self, text: str) -> str:
        return self.control_pattern.sub(lambda match: f"{match[0][0]} {match[0][1:]}", text)

    def complete_prompts(
        self,
        prompts: list[Prompt],
        options: DecodingOptions,
        check_cancelled: CancellationCheck = ignore_cancellation,
    ) -> list[Completion]:
        results = [self.create_state(prompt, options) for prompt in prompts]
        states = [result for result in results if isinstance(result, DecodingState)]
        with self.model.register_forward_pre_hook(lambda *_: check_cancelled()):
            for token_limit in {state.token_limit for state in states}:
                self.decode_states([state for state in states if state.token_limit == token_limit])
        return [
            Completion("", failure=result)
            if isinstance(result, Failure)
            else result.build_completion()
            for result in results
        ]

    def score_choices(
        self, prompts: list[ChoicePrompt], check_cancelled: CancellationCheck = ignore_cancellation
    ) -> list[list[float] | Failure]:
        encodings = [self.encode_choice_prompt(prompt) for prompt in prompts]
        rows = {index: ids for index, ids in enumerate(encodings) if isinstance(ids, list)}
        keys, is_packed = [prompts[index].keys for index in rows], bool(self.packed_decoder)
        with self.model.register_forward_pre_hook(lambda *_: check_cancelled()):
            distributions = choices.compute_probabilities(
                self.model, self.tokenizer, list(rows.values()), keys, is_packed
            )
        results = iter(distributions)
        return [ids if isinstance(ids, Failure) else next(results) for ids in encodings]

    def encode_choice_prompt(self, prompt: ChoicePrompt) -> list[int] | Failure:
        """Close any reasoning that the chat template opens, so that the answer comes next."""
        state = self.create_state(Prompt(prompt.messages), DecodingOptions(max_new_tokens=1))
        if isinstance(state, Failure):
            return state
        suffix = state.open_marker and f"{MARKERS[state.open_marker]}\n\n"
        return state.prompt_ids + self.tokenizer.encode(suffix, add_special_tokens=False)

    def decode_states(self, states: list[DecodingState]) -> None:
        """Decode `states`, which have the same token limit, in batches that fit in memory."""
        # Longest first: a batch has rows of similar length, and too little memory shows at once.
        pending = sorted(states, key=lambda state: -len(state.prompt_ids))
        prefix_length = get_prefix_length(states) if self.packed_decoder else 0
        while pending:
            row_length = len(pending[0].prompt_ids) - prefix_length + pending[0].token_limit
            batch = pending[: max(1, min(self.max_batch_size, MAX_BATCH_TOKENS // row_length))]
            if self.try_decode_batch(batch):
                pending = pending[len(batch) :]
            elif len(batch) == 1:
                raise UserError("The model runs out of memory at batch size 1. Use a smaller one.")
            else:
                self.max_batch_size = len(batch) // 2
                torch.cuda.empty_cache()

    @property
    def context_window(self) -> int:
        config = self.model.config.get_text_config()
        window = getattr(config, "max_position_embeddings", None) or self.tokenizer.model_max_length
        return window if window < 10**8 else DEFAULT_CONTEXT_WINDOW

    def get_token_limit(self, prompt: Prompt, options: DecodingOptions) -> int:
        whole_reply_limit = min(WHOLE_REPLY_TOKEN_LIMIT, self.context_window // 2)
        default_limit = whole_reply_limit if prompt.is_whole_reply else TURN_TOKEN_LIMIT
        return options.max_new_tokens or default_limit

    def get_max_prompt_length(self, token_limit: int) -> int:
        if self.model.config.is_encoder_decoder:
            return self.context_window
        if token_limit >= self.context_window:
            raise UserError(
                f"max_new_tokens is {token_limit:,}, which leaves no room for a prompt in the "
                f"model's context window of {self.context_window:,} tokens."
            )
        return self.context_window - token_limit

    def encode_messages(self, options: DecodingOptions, messages: Messages) -> list[int]:
        """Raise `jinja2.TemplateError` if the chat template refuses `messages`."""
        if options.plain or not self.is_chat_model:
            return self.tokenizer(format_plain_text(messages))["input_ids"]
        text = chat_templates.render_chat(self.tokenizer, messages)
        return self.tokenizer(text, add_special_tokens=False)["input_ids"]

    def create_state(self, prompt: Prompt, options: DecodingOptions) -> DecodingState | Failure:
        encode = partial(self.encode_messages, options)
        token_limit = self.get_token_limit(prompt, options)
        max_length = self.get_max_prompt_length(token_limit)
        try:
            ids = encode(prompt.messages)
            if is_truncated := len(ids) > max_length:
                messages = prompt.truncate(lambda messages: len(encode(messages)) <= max_length)
                if not messages:
                    message = f"The prompt has {len(ids):,} tokens, and {max_length:,} fit."
                    return Failure("too_long", message)
                ids = encode(messages)
        except jinja2.TemplateError as error:
            return Failure("rejected", f"The chat template refuses these messages: {error}")
        open_marker = find_open_marker(self.decoder.decode_text(ids[-MAX_MARKER_TOKENS:]))
        return DecodingState(
            options=options,
            prompt=prompt,
            decoder=self.decoder,
            eos_token_ids=self.eos_token_ids,
            prompt_ids=ids,
            token_limit=token_limit,
            is_truncated=is_truncated,
            open_marker=open_marker,
        )

    @torch.inference_mode()
    def try_decode_batch(self, batch: list[DecodingState]) -> bool:
        """Return False if the device runs out of memory."""
        for state in batch:
            state.reset_output()
        try:
            if self.packed_decoder:
                self.packed_decoder.decode_batch(batch)
            else:
                decode_with_generate(self.model, batch)
        except (MemoryError, RuntimeError) as error:
            if isinstance(error, MemoryError) or OUT_OF_MEMORY.search(str(error)):
                return False
            raise
        return True


def compile_control_pattern(special_tokens: set[str]) -> re.Pattern[str]:
    """Return a pattern that matches any of `special_tokens`."""
    sorted_tokens = sorted(special_tokens, key=len, reverse=True)
    return re.compile("|".join(map(re.escape, sorted_tokens)) or "$^")


def get_model_class(name: str, config: Any) -> Any:
    if config.is_encoder_decoder:
        return transformers.AutoModelForSeq2SeqLM
    generative_suffixes = ("CausalLM", "LMHeadModel", "ConditionalGeneration")
    if config.architectures and not config.architectures[0].endswith(generative_suffixes):
        raise UserError(f"{name!r} is a {config.architectures[0]}, which cannot generate text.")
    is_causal = type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
    if not is_causal and type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
        return transformers.AutoModelForImageTextToText  # it also accepts text alone
    return transformers.AutoModelForCausalLM
