import json
from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from core.commands import SegueCommand
from core.exceptions import UserError
from core.languages import catalogues, tags
from core.languages.activation import DEFAULT_LANGUAGE, Language


def quote_toml(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def generate_lines(tag: str) -> Iterator[str]:
    """Yield a TOML config with every text in the language `tag`, or in English if it has none."""
    yield f"language = {quote_toml(tag)}\n\n[strings]"
    for message, (plural, _) in catalogues.load_messages().items():
        text = Language(tag).find_translation(message)
        if not text and plural:
            text = dict.fromkeys([*catalogues.list_plural_categories(tag), "other"], plural)
            text |= {"one": message} if tag == DEFAULT_LANGUAGE else {}
        if isinstance(text := text or message, str):
            yield f"{quote_toml(message)} = {quote_toml(text)}"
        else:
            forms = ", ".join(f"{name} = {quote_toml(form)}" for name, form in text.items())
            yield f"{quote_toml(message)} = {{ {forms} }}"


class Command(SegueCommand):
    help = "Print every text that annotators read, as a config's `strings` table."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("language", nargs="?", default=DEFAULT_LANGUAGE, help="such as de")

    def handle(self, language: str, **options: Any) -> None:
        try:
            tag = tags.normalize_tag(language)
        except ValueError as error:
            raise UserError(f"language: {error} (got {language!r}).") from None
        self.stdout.write("\n".join(generate_lines(tag)))
