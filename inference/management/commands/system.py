"""`segue system`: add a bot, or rename or delete a dataset's system."""

from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.urls import reverse

from core.actors import SYSTEM
from core.commands import SegueCommand, parse_positive_int, validate_options
from dialogues.editing import delete_system
from dialogues.permissions import find_dataset
from dialogues.renaming import NewName, rename_system
from inference.arguments import add_model_arguments, resolve_model_options
from inference.backends.scripted import SCRIPTS
from inference.chat.bots import NewBot, add_bot


class Command(SegueCommand):
    help = (
        "Add a bot for chat studies, or rename or delete a dataset's system. "
        "`segue import --replace` replaces a system's responses."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        add_bot_arguments(actions.add_parser("add", help="add a bot for chat studies"))
        add = actions.add_parser("rename", help="rename a system, in its studies too").add_argument
        add("dataset", metavar="DATASET")
        add("system", metavar="OLD")
        add("name", metavar="NEW")
        add = actions.add_parser("delete", help="delete a system and its responses").add_argument
        add("dataset", metavar="DATASET")
        add("system", metavar="NAME")

    def handle(self, *, action: str, system: str = "", **arguments: Any) -> None:
        dataset = find_dataset(arguments["dataset"], SYSTEM)
        if action == "add":
            new_bot = validate_options(NewBot, resolve_model_options(arguments))
            bot = add_bot(dataset, new_bot, SYSTEM)
            url = settings.SEGUE_PUBLIC_URL + reverse("bot", args=[dataset.name, bot.name])
            lines = [f"Added the bot {bot.name} to {dataset.name}. Chat with it at {url}"]
        elif action == "rename":
            lines = rename_system(dataset, system, validate_options(NewName, arguments), SYSTEM)
        else:
            lines = delete_system(dataset, system, SYSTEM)
        self.stdout.write("\n".join(lines))


def add_bot_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("dataset", metavar="DATASET")
    add("name", metavar="NAME")
    add(
        "--model",
        required=True,
        help=f"a hub name, a directory, trained:NAME, the endpoint's model or {', '.join(SCRIPTS)}",
    )
    add("--system-prompt", metavar="TEXT", help="goes before an item's own system prompt")
    add_model_arguments(parser)
    add(
        "--max-new-tokens",
        type=parse_positive_int,
        metavar="N",
        help="default: 256, 64 without a chat template, or the endpoint's own",
    )
    add("--temperature", type=float, help="default: 0 (greedy), or the endpoint's own")
    add("--top-p", type=float, help="default: 1, or the endpoint's own")
