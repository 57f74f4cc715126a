"""Reading the project's Markdown pages."""

from pathlib import Path

from markdown_it import MarkdownIt

PROJECT_ROOT = Path(__file__).parents[2]


def parse_page(path):
    return MarkdownIt().enable("table").parse(path.read_text())


def list_shell_blocks(path):
    tokens = parse_page(path)
    return [token.content for token in tokens if token.type == "fence" and token.info == "sh"]
