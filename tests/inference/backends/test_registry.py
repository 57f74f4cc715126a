"""Selecting and loading a back end."""

import subprocess
import sys

import pytest

from core.exceptions import UserError
from dialogues.messages import Message
from inference.backends.base import DecodingOptions, ModelSource, Prompt
from inference.backends.registry import get_backend_name, load_backend
from inference.completions import Completion


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (ModelSource(model="trained:mine"), "trained"),
        (ModelSource(model="copy-a", endpoint="http://127.0.0.1/v1"), "endpoint"),
        (ModelSource(model="copy-a"), "copy"),
        (ModelSource(model="any/model"), "local"),
    ],
)
def test_source_selects_first_matching_backend(source, expected):
    assert get_backend_name(source) == expected


def test_example_backend_accepts_bare_messages():
    prompt = Prompt([Message("assistant", "hello"), Message("user", "goodbye")])
    backend = load_backend(ModelSource(model="copy-a"))
    assert backend.complete_prompts([prompt], DecodingOptions()) == [Completion("Goodbye")]


def test_missing_models_extra_is_named(monkeypatch):
    for name in ("torch", "jinja2"):
        monkeypatch.setitem(sys.modules, name, None)
    monkeypatch.delitem(sys.modules, "inference.backends.local", raising=False)
    with pytest.raises(UserError, match="`models` extra"):
        load_backend(ModelSource(model="any/model"))


def test_web_process_does_not_import_torch():
    code = "import sys, webapp.wsgi, webapp.urls; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
