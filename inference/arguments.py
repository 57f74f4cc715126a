"""The command-line options that select a model, shared by `generate`, `system add` and `judge`."""

from argparse import ArgumentParser
from typing import Any

from inference.generation.forms import parse_extra_fields
from inference.sources import resolve_model_path


def add_model_arguments(parser: ArgumentParser) -> None:
    """Add every option of a model's source but `--model`, whose help differs."""
    add = parser.add_argument
    add("--revision", help="a commit, branch or tag on the hub")
    add("--precision", choices=["auto", "float32", "bfloat16", "float16"])
    add("--trust-remote-code", action="store_true", default=None, help="run the model's code")
    add("--endpoint", metavar="URL", help="an OpenAI-compatible API (key: SEGUE_API_KEY)")
    add("--key-variable", metavar="NAME", help="the endpoint's key, as SEGUE_API_KEY_MISTRAL")
    add("--extra", action="append", metavar="FIELD=VALUE", help="a request field; repeatable")


def resolve_model_options(options: dict[str, Any]) -> dict[str, Any]:
    """Return `options` with `extra` parsed, and a model directory made absolute."""
    resolved = dict(options)
    if options["extra"]:
        resolved["extra"] = parse_extra_fields(options["extra"])
    if options["model"] and not options["endpoint"]:
        resolved["model"] = resolve_model_path(options["model"])
    return resolved
