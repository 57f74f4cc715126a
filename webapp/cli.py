"""The `segue` command: Django's management commands, with set-up done on first use."""

import difflib
import os
import signal
import sys
import threading
import warnings
from typing import Any
lazy from importlib.metadata import version

lazy import django
lazy from django.core.exceptions import ImproperlyConfigured
lazy from django.core.management import ManagementUtility, get_commands
lazy from django.db import OperationalError

from core.exceptions import UserError
lazy from webapp.operations import backups, schema

COMMANDS = {
    "serve": "Run the web server, the workers and the scheduler",
    "import": "Add items and responses to a dataset",
    "system": "Add a bot, or rename or delete a dataset's system",
    "rename": "Rename a dataset or a study",
    "delete": "Delete a dataset, a study or items",
    "generate": "Have a model respond to a dataset's items",
    "train": "Train GPT-2, MultiGen or C2T2",
    "plan": "Work out how many judgements a comparison needs",
    "create": "Open a study and print its link",
    "strings": "Print the texts that annotators read, to override or translate",
    "list": "List the datasets and studies",
    "invite": "Print a personal link for each annotator",
    "edit": "Change a study's name, systems, sample or size",
    "extend": "Add answers, items or systems to a study",
    "open": "Open a draft or paused study",
    "pause": "Pause a study",
    "close": "Close a study",
    "publish": "Offer a study to a crowd: Prolific, MTurk or a link",
    "crowd": "Review and pay a crowd's work",
    "judge": "Have a model judge a study, to compare it with people",
    "report": "Report a study's results",
    "export": "Export a study's answers",
    "agreement": "Report on judgements collected anywhere else",
    "score": "Score systems with automatic metrics",
    "graph": "Load a knowledge graph, or find a path in one",
    "pairs": "Choose topic pairs from persona traits and a graph",
    "corpus": "Describe a corpus with the OTTers paper's tables",
    "split": "Make train, dev and test sets",
    "leakage": "Check what the parts of a split share",
    "comparable": "Find the topic shifts in PersonaChat dialogues",
    "account": "Invite a researcher, reset a password, or make an API token",
    "notify": "Set where notifications about studies, jobs and payments go",
    "backup": "Copy all the data into one file",
    "restore": "Fill an installation from a backup",
    "worker": "Run a worker for background jobs",
}
SIGNAL_BY_EXCEPTION = {SystemExit: signal.SIGTERM, KeyboardInterrupt: signal.SIGINT}
SIGNAL_RETRY_SECONDS = 0.01
COMMANDS_WITHOUT_DATABASE = {"agreement", "check", "makemigrations", "strings"}


def main() -> None:
    name = sys.argv[1] if len(sys.argv) > 1 else "--help"
    if name in ("-h", "--help") or sys.argv[1:] == ["help"]:
        print(format_usage())
    elif name == "--version":
        print(version("segue"))
    else:
        run_command(name)


def format_usage() -> str:
    lines = "\n".join(f"  {name:<12}{summary}" for name, summary in COMMANDS.items())
    return f"usage: segue COMMAND [options]\n\n{lines}\n\n`segue COMMAND --help` lists its options."


def install_signal_handlers() -> None:
    """SIGTERM raises `SystemExit`, so that an interrupted import or study deletes its hidden rows.

    Python discards an exception that a handler raises inside a finalizer or a weakref callback.
    Such a signal is therefore raised again, or the command would run on.
    """

    def repeat_lost_signal(unraisable: Any) -> None:
        if number := SIGNAL_BY_EXCEPTION.get(unraisable.exc_type):
            threading.Timer(SIGNAL_RETRY_SECONDS, signal.raise_signal, [number]).start()
        else:
            sys.__unraisablehook__(unraisable)

    signal.signal(signal.SIGTERM, lambda signal_number, _: sys.exit(128 + signal_number))
    sys.unraisablehook = repeat_lost_signal


def run_command(name: str) -> None:
    """Migrate the database and run the command. Expected errors exit without a traceback."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "webapp.settings"
    warnings.filterwarnings("ignore", module="openpyxl")  # about styles, which Segue never reads
    install_signal_handlers()
    try:
        django.setup()
        if name != "help" and name not in get_commands():
            matches = difflib.get_close_matches(name, COMMANDS, n=1)
            hint = f"Did you mean `{matches[0]}`?" if matches else "See `segue --help`."
            raise UserError(f"There is no command `{name}`. {hint}")
        if name not in COMMANDS_WITHOUT_DATABASE and not {"help", "-h", "--help"} & {
            *sys.argv[1:3]
        }:
            schema.migrate_database(
                before_upgrade=lambda: backups.write_automatic_backup("before-upgrade")
            )
        ManagementUtility(["segue", *sys.argv[1:]]).execute()
    except BrokenPipeError:  # as in `segue export | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (UserError, ImproperlyConfigured) as error:
        sys.exit(f"segue: {error}")
    except OperationalError as error:
        cause = str(error).strip().partition("\n")[0]
        hint = "Is it running, and is SEGUE_DATABASE_URL right?" if "connection" in cause else ""
        sys.exit(f"segue: The database cannot be used: {cause}. {hint}".strip())
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else error
        sys.exit(f"segue: {message}")
    except KeyboardInterrupt:
        sys.exit(130)
