"""The commands, options, links and anchors that the Markdown pages name all exist."""

import argparse
import re
import shlex
from functools import cache

import pytest
from django.core.management import get_commands, load_command_class

from tests.docs.markdown import PROJECT_ROOT, list_shell_blocks, parse_page
from webapp.cli import COMMANDS

PAGES = sorted([*PROJECT_ROOT.glob("*.md"), *PROJECT_ROOT.glob("docs/*.md")])
OPTION_PATTERN = r"(?<![\w-])--[a-z][\w-]*"

pytestmark = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def list_inline_tokens(page):
    return [child for token in parse_page(page) for child in token.children or []]


def list_anchors(page):
    """Return the anchors of the headings, as GitHub spells them."""
    tokens = parse_page(page)
    titles = [
        tokens[i + 1].content for i, token in enumerate(tokens) if token.type == "heading_open"
    ]
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


@cache
def create_parser(name):
    assert name in get_commands(), f"There is no command {name!r}."
    return load_command_class(get_commands()[name], name).create_parser("segue", name)


def collect_options(parser):
    options = set(parser._option_string_actions)
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            options = options.union(*map(collect_options, action.choices.values()))
    return options


@cache
def collect_all_options():
    """Include the options of the benchmarks, and of other programs in shell blocks."""
    texts = [path.read_text() for path in PROJECT_ROOT.glob("benchmarks/*.py")]
    texts += [block for page in PAGES for block in list_shell_blocks(page)]
    options = set(re.findall(OPTION_PATTERN, "\n".join(texts)))
    return options.union(*(collect_options(create_parser(name)) for name in COMMANDS))


def test_links_resolve(page):
    urls = [token.attrs.get("href") or token.attrs.get("src") for token in list_inline_tokens(page)]
    for url in urls:
        if url and not url.startswith("https://"):
            path, _, anchor = url.partition("#")
            target = page.parent / path if path else page
            assert target.exists() and (not anchor or anchor in list_anchors(target)), url


def test_shell_commands_parse(page):
    script = "".join(list_shell_blocks(page)).replace("\\\n", " ")
    for command in re.findall(r"(?:^| )segue ([a-z][^>|\n]*)", script, re.MULTILINE):
        name, *arguments = shlex.split(command, comments=True)
        create_parser(name).parse_args(arguments)


def test_inline_options_exist(page):
    """Options in a code span belong to its command, or without one to any command."""
    all_options = collect_all_options()
    for token in list_inline_tokens(page):
        if token.type == "code_inline":
            if match := re.match(r"segue ([a-z]+)", token.content):
                options = collect_options(create_parser(match[1]))
            elif token.content.startswith(("--", *(f"{name} " for name in COMMANDS))):
                options = all_options
            else:
                continue
            assert options.issuperset(re.findall(OPTION_PATTERN, token.content)), token.content
