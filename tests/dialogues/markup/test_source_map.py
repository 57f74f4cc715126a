"""The offsets of displayed characters in a Markdown source."""

import json
import random
import re
from html.parser import HTMLParser

import pytest

from dialogues.markup.html import render_response, render_text
from dialogues.markup.markdown import MarkupLimitError, render_markdown
from dialogues.markup.source_map import WHITESPACE, WHITESPACE_DELETIONS, build_source_map
from dialogues.messages import Message

# Few distinct words, which also occur in URLs, list markers and language names.
WORDS = [
    "a",
    "a",
    "python",
    "1",
    "2.5",
    "e\u0301",
    "👩‍🔬",
    "𝒳",
    "שלום",
    "مرحبا",
    "你好",
    "&amp;",
    "<b>",
]
# The source and the displayed text of what can be marked only as a whole.
ATOMS = [
    ("\\*", "*"),
    ("\\\\", "\\"),
    ("$a^2$", "a2"),
    ("\\(\\alpha\\)", "α"),
    ("![a](a.png)", "Image:a(a.png)"),
]
AMBIGUOUS_TEXT = "> ```\n> a\n> >\n> ```"  # the displayed > could be either one on its line
SYNTAX = [
    *("*", "**", "_", "~~", "`", "```", "\\", "[", "]", "](", "(", ")", "![", "<", ">", "|", "$"),
    *("$$", "#", "-", "1.", "=", "http://a.b/%41", '"', "&", "\u3000", "\u00a0", "---|---"),
    *(" ", " ", " ", "    ", "\t", "\n", "\n", "\n\n", "\r\n", "\r", "\n> ", "\n- "),
]


class TextCollector(HTMLParser):
    text = ""

    def handle_data(self, data):
        self.text += data


def get_displayed_text(source):
    collector = TextCollector()
    collector.feed(render_markdown(source))
    return collector.text.translate(WHITESPACE_DELETIONS)


def expand_runs(source, runs):
    """Return each displayed character with its start and end, as marked-text.js reads `runs`."""
    characters = []
    for start, end, *displayed in runs:
        if displayed:
            characters += [(char, start, end) for char in displayed[0]]
        else:
            indexes = (index for index in range(start, end) if source[index] not in WHITESPACE)
            characters += [(source[index], index, index + 1) for index in indexes]
    return characters


class DocumentGenerator:
    """Writes random Markdown, and records where it put each character that will be displayed."""

    def __init__(self, seed):
        self.rng, self.source, self.characters = random.Random(seed), "", []
        self.newline = self.rng.choice(["\n", "\r\n", "\r"])
        for _ in range(self.rng.randint(1, 5)):
            self.rng.choice([self.write_block, self.write_block, self.write_table])()
            self.write_syntax("\n\n***\n\n")

    def write_syntax(self, text):
        self.source += text.replace("\n", self.newline)

    def write_text(self, text):
        self.characters += expand_runs(
            self.source + text, [(len(self.source), len(self.source + text))]
        )
        self.source += text

    def write_atom(self, text, displayed):
        self.characters += expand_runs("", [(len(self.source), len(self.source + text), displayed)])
        self.source += text

    def write_enclosed(self, opening, text, closing):
        self.write_syntax(opening)
        self.write_text(text)
        self.write_syntax(closing)

    def write_inline(self):
        for _ in range(self.rng.randint(1, 5)):
            word = self.rng.choice(WORDS)
            match self.rng.randrange(8):
                case 0 | 1:
                    marker = self.rng.choice(["*", "**", "***", "~~", "`", "``"])
                    self.write_enclosed(marker, word, marker)
                case 2:
                    self.write_enclosed("[", word, "]")
                    self.write_text("(http://a.org/python_(1))")
                case 3:
                    self.write_enclosed("[", word, "]")
                    self.write_atom("(http://a.org/%61 'a')", '(http://a.org/a"a")')
                case 4:
                    self.write_atom(*self.rng.choice(ATOMS))
                case 5:
                    self.write_enclosed("<", "http://a.org/1", ">")
                case _:
                    self.write_text(word)
            self.write_syntax(" ")

    def write_block(self):
        prefix, indent = self.rng.choice([("", ""), ("> ", "> "), ("1. ", "   "), ("> - ", ">   ")])
        self.write_syntax(prefix)
        match self.rng.randrange(4):
            case 0:
                self.write_syntax("## ")
                self.write_inline()
            case 1:
                self.write_enclosed(f"```python\n{indent}", "python = `a` * 1", f"\n{indent}")
                self.write_enclosed("", self.rng.choice(WORDS), f"\n{indent}```")
            case _:
                self.write_inline()
                self.write_syntax(self.rng.choice(["\n", "\\\n", "  \n"]) + indent)
                self.write_inline()

    def write_table(self):
        for ending in ("|\n|---|:-:|\n", "|\n"):
            self.write_enclosed("| ", "-", " | ")
            self.write_inline()
            self.write_syntax(ending)


def test_generated_documents_map_to_their_true_offsets():
    for seed in range(300):
        document = DocumentGenerator(seed)
        source = document.source
        assert get_displayed_text(source) == "".join(char for char, *_ in document.characters)
        assert expand_runs(source, build_source_map(source)) == document.characters, source


def test_malformed_documents_map_in_order_or_not_at_all():
    rng, mapped_count = random.Random(0), 0
    for _ in range(1_000):
        source = "".join(rng.choices([*WORDS, *SYNTAX], k=rng.randint(1, 25)))
        if (runs := build_source_map(source)) is not None:
            mapped_count += 1
            characters = expand_runs(source, runs)
            assert "".join(char for char, *_ in characters) == get_displayed_text(source), source
            bounds = [offset for run in runs for offset in run[:2]]
            assert bounds == sorted(bounds), source
    assert mapped_count > 950


def test_ambiguous_offset_gives_no_map():
    assert build_source_map(AMBIGUOUS_TEXT) is None


def test_text_without_syntax_is_one_run():
    assert build_source_map("Owls hunt.\n\nThey 🦉 sleep.") == [(0, 25)]


def test_text_over_the_renderer_limits_is_refused():
    with pytest.raises(MarkupLimitError):
        build_source_map(">" * 50 + " a")


def test_real_answers_with_code_and_mathematics_all_map(reference_directory):
    paths = (reference_directory / "mt_bench").rglob("*.jsonl")
    records = [json.loads(line) for path in paths for line in path.read_text().splitlines()]
    texts = [text for row in records for text in row.get("choices", [row])[0]["turns"]]
    assert len(texts) >= 220
    for text in texts:
        characters = expand_runs(text, build_source_map(text))
        assert "".join(char for char, *_ in characters) == get_displayed_text(text)


def test_unmappable_markdown_is_displayed_as_source():
    html = render_text(AMBIGUOUS_TEXT, "markdown", has_source_map=True)
    assert html == render_text(AMBIGUOUS_TEXT, "plain")


def test_source_map_is_only_rendered_on_request():
    turns = (Message("user", "*Hi*"), Message("assistant", "*Yes*"))
    html = render_response(turns, "markdown", has_source_map=True)
    attributes = [' data-source-range="[23,28]"', ' data-source-map="[[1,4]]"']
    assert re.findall(r" data-[^>]*", html) == attributes
    assert re.sub(r" data-[^>]*", "", html) == render_response(turns, "markdown")
