"""Loading a Hugging Face model, with the device and precision that suit the worker."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers

from core.exceptions import UserError
from dialogues.provenance import is_hub_name

MODEL_FILE_EXTENSIONS = {".safetensors", ".bin", ".json", ".jinja"}

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def select_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def supports_bfloat16(device: str) -> bool:
    return device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


def select_precision(device: str, config: Any) -> str:
    """Half precision is slow on most CPUs, and float16 overflows in T5 and Gemma models."""
    if supports_bfloat16(device):
        return "bfloat16"
    overflows_float16 = config.is_encoder_decoder or "gemma" in config.model_type
    return "float32" if device == "cpu" or overflows_float16 else "float16"


def describe_environment(device: str, precision: str) -> dict[str, str]:
    versions = {library.__name__: str(library.__version__) for library in (torch, transformers)}
    return {"device": device, "precision": precision} | versions


def resolve_revision(name: str, revision: str | None = None) -> str:
    """Return the hub's commit hash, or a digest of the files if `name` is a directory."""
    if not Path(name).is_dir():
        config_path = transformers.utils.cached_file(name, "config.json", revision=revision)
        return Path(config_path).parent.name
    paths = [path for path in Path(name).iterdir() if path.suffix in MODEL_FILE_EXTENSIONS]
    return f"sha256:{hash_files(paths)}"


def hash_files(paths: list[Path]) -> str:
    """Return the SHA-256 of the files' SHA-256 digests, in path order."""
    digest = hashlib.sha256()
    for path in sorted(paths):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def load_tokenizer(source: str | Path) -> Any:
    return transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)


@contextmanager
def translate_load_errors(name: str) -> Iterator[None]:
    """Validate the model `name`, and convert a failure to load it into a `UserError`."""
    if Path(name).is_absolute() and not Path(name).is_dir():
        raise UserError(f"The worker's machine has no directory {name}.")
    # transformers prefers a relative path to a hub name, and any editor can submit a hub name.
    if is_hub_name(name) and Path(name).exists():
        raise UserError(
            f"The hub name {name!r} is also a path in the worker's working directory. "
            "Give a model directory by its absolute path, or start the worker elsewhere."
        )
    try:
        yield
    except (OSError, ValueError, ImportError) as error:
        if "trust_remote_code" in str(error):
            raise UserError(
                f"The model {name!r} needs to run its own code. "
                "If you have read that code and trust it, add --trust-remote-code."
            ) from None
        cause = str(error).strip().partition("\n")[0][:300]
        raise UserError(
            f"The model {name!r} cannot be loaded. Check its name on the Hugging Face hub, "
            f"or give a directory. ({cause})"
        ) from None
