"""`segue notify`."""

import sys
from argparse import ArgumentParser
from getpass import getpass
from typing import Any

from core.actors import SYSTEM
from core.commands import SegueCommand, validate_options
from core.names import find_by_name
from notifications import destinations
from notifications.models import Destination


class Command(SegueCommand):
    help = "Manage the destinations of notifications about studies, jobs and payments."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        add = actions.add_parser("add", help="add a destination")
        add.add_argument("name")
        add.add_argument("url", nargs="?", help="an Apprise URL (default: read standard input)")
        scope = add.add_mutually_exclusive_group(required=True)
        scope.add_argument("--account", metavar="USERNAME", help="only what this account can see")
        scope.add_argument("--all", action="store_true", help="every event")
        actions.add_parser("list", help="list the destinations, with their last failure")
        actions.add_parser("test", help="send a test message").add_argument("name")
        actions.add_parser("remove", help="remove a destination").add_argument("name")

    def handle(self, *, action: str, **options: Any) -> str:
        rows = destinations.get_destinations(SYSTEM)
        if action == "list":
            return "\n".join(map(format_destination, rows)) or "There are no destinations."
        if action == "add":
            options["url"] = options["url"] or read_url()
            request = validate_options(destinations.NewDestination, options)
            name = destinations.add_destination(request, SYSTEM).name
            return f"Added {name}. Check it with `segue notify test`."
        destination = find_by_name("destination", rows, options["name"])
        if action == "test":
            destinations.send_test_message(destination, SYSTEM)
            return f"Sent a test message to {destination.name}."
        destinations.remove_destination(destination, SYSTEM)
        return f"Removed {destination.name}."


def read_url() -> str:
    return getpass("Apprise URL: ") if sys.stdin.isatty() else sys.stdin.readline()


def format_destination(destination: Destination) -> str:
    scope = f"for {destination.user.username}" if destination.user else "every event"
    line = f"{destination.name} ({destination.service}, {scope}): {destination.status}"
    if failed_at := destination.last_failed_at:
        line += f"\n  Last failure, {failed_at:%Y-%m-%d %H:%M} UTC: {destination.last_error}"
    return line
