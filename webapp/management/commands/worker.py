"""`segue worker`."""

from argparse import ArgumentParser
from typing import Any

from core.commands import SegueCommand
from core.exceptions import UserError
from core.jobs.queue import CHAT_QUEUE, QUEUES
from webapp import checks
from webapp.operations.processes import run_worker


class Command(SegueCommand):
    help = "Run a worker for background jobs, or for bots' replies, until Ctrl-C."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--queue",
            choices=[*QUEUES, CHAT_QUEUE],
            action="append",
            help=f"serve only this queue (default: {' and '.join(QUEUES)})",
        )

    def handle(self, *, queue: list[str] | None, **_: Any) -> None:
        queues = queue or QUEUES
        if CHAT_QUEUE in queues and len(set(queues)) > 1:
            raise UserError(
                "--queue chat needs a worker of its own, so that no job delays a reply."
            )
        for warning in checks.run_startup_checks():
            self.write_status(warning)
        self.write_status(f"Serving the queues: {', '.join(queues)}")
        run_worker(*queues)
