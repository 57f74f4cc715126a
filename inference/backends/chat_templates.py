"""Rendering messages with a local model's chat template."""

import json
import re
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

import transformers
lazy import jinja2

from dialogues.messages import serialize_messages
from inference.completions import Messages, convert_system_messages

# Some templates insert the current date, which would give a recipe another prompt each day.
TEMPLATE_DATE = datetime.fromisoformat("2026-01-01")
TEMPLATE_VARIABLES = {"enable_thinking": False, "date_string": TEMPLATE_DATE.strftime("%d %b %Y")}
CURRENT_DATE_CALL = re.compile(r"""strftime_now\(\s*(['"])(.*?)\1\s*\)""")


@cache
def pin_template_date(template: str) -> str:
    """Replace each `strftime_now` call with a literal. A template variable cannot be a function."""
    return CURRENT_DATE_CALL.sub(
        lambda call: call[1] + TEMPLATE_DATE.strftime(call[2]) + call[1], template
    )


def render_chat(tokenizer: Any, messages: Messages) -> str:
    """Merge the messages if the template refuses their roles, or drops a system message.

    Raises:
        jinja2.TemplateError: The template refuses the merged messages too.
    """

    def apply_template(messages: Messages) -> str:
        return tokenizer.apply_chat_template(
            serialize_messages(messages),
            chat_template=pin_template_date(tokenizer.get_chat_template()),
            add_generation_prompt=True,
            tokenize=False,
            **TEMPLATE_VARIABLES,
        )

    with suppress(jinja2.TemplateError):
        text = apply_template(messages)
        if all(content.strip() in text for role, content in messages if role == "system"):
            return text
    return apply_template(convert_system_messages(messages))


def describe_template(tokenizer: Any) -> dict[str, str]:
    """Return the provenance entry for `TEMPLATE_DATE`, if the template reads a date."""
    is_dated = any(name in str(tokenizer.chat_template) for name in ("date_string", "strftime_now"))
    return {"template_date": TEMPLATE_DATE.date().isoformat()} if is_dated else {}


def load_processor_template(name: str, revision: str | None) -> str | None:
    """Return the template in `chat_template.json`, which a multimodal model's tokenizer ignores."""
    try:
        path = transformers.utils.cached_file(name, "chat_template.json", revision=revision)
    except OSError:
        return None
    return json.loads(Path(path).read_text("utf-8")).get("chat_template") if path else None
