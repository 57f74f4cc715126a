"""`segue generate`: generate or preview a system's responses."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from analysis.phrases import format_count
from core.actors import SYSTEM
from core.commands import SegueCommand, parse_positive_int, sanitize_for_terminal, validate_options
from core.exceptions import UserError
from core.jobs import queue
from core.jobs.progress_bar import wait_for_job
from dialogues.files import InputFile
from dialogues.models import Dataset, Response
from dialogues.permissions import find_dataset
from inference.arguments import add_model_arguments, resolve_model_options
from inference.backends.base import DEFAULT_MODEL
from inference.backends.copy import BASELINES
from inference.completions import FAILURE_LABELS
from inference.generation.failures import count_causes, get_failures
from inference.generation.jobs import start_generation
from inference.generation.prompts import parse_template
from inference.generation.recipes import GenerationRequest
from inference.generation.summaries import format_failure_counts, format_job_remarks

MAX_LISTED_FAILURES = 5


class Command(SegueCommand):
    help = "Have a model respond to a dataset's items. The same command resumes a stopped run."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("dataset")
        add("--system", help="the name for the responses")
        add(
            "--model",
            help=f"a hub name, a directory, trained:NAME or {', '.join(BASELINES)} "
            f"(default: the trained model named by --system, or else {DEFAULT_MODEL})",
        )
        add("--limit", type=parse_positive_int, metavar="N", help="only the first N items")
        add("--study", metavar="NAME", help="only the items of this study")
        add("--retry-failed", action="store_true", help="only the items that failed before")
        add("--preview", action="store_true", help="show five responses and store nothing")
        add_model_arguments(parser)
        add(
            "--mode",
            choices=["auto", "chat", "turn"],
            help="a whole reply, or one turn (default: chat for items with roles)",
        )
        add("--system-prompt", metavar="TEXT", help="goes before an item's own system prompt")
        add("--template", type=Path, metavar="FILE", help="a TOML file with the prompt")
        add("--shots", type=int, metavar="N", help="use only N of the prompt's examples")
        add("--plain", action="store_true", default=None, help="skip the chat template")
        add(
            "--max-new-tokens",
            type=parse_positive_int,
            metavar="N",
            help="default: 64 for one turn, 1024 for a whole reply, or the endpoint's own",
        )
        add("--temperature", type=float, help="default: 0 (greedy), or the endpoint's own")
        add("--top-p", type=float, help="default: 1, or the endpoint's own")
        add(
            "--stop",
            action="append",
            type=unescape_whitespace,
            help=r"default: \n for one turn; repeatable",
        )
        add("--seed", type=int, help="default: 0, or none for an endpoint")
        add("--previous", choices=["gold", "own"], help="C2T2's last knowledge (default: gold)")

    def handle(self, **options: Any) -> None:
        dataset, request = find_dataset(options["dataset"], SYSTEM), build_request(options)
        if not (request.system or request.preview):
            raise UserError("Name the responses with --system, or try the model with --preview.")
        job, remarks = start_generation(dataset, request, SYSTEM), []
        while job:
            wait_for_job(job)
            remarks += format_job_remarks(job)
            if request.preview:
                self.print_preview(queue.get_results(job)[0]["preview"])
                self.write_status("\n".join(remarks))
                return
            # A job that was already running may cover fewer items than `request`.
            job = start_generation(dataset, request, SYSTEM, skip_failed=True)
        responses = Response.objects.filter(system__dataset=dataset, system__name=request.system)
        total = format_count(response_count := responses.count(), "response")
        self.stdout.write("\n".join([f"{request.system} has {total} in {dataset.name}.", *remarks]))
        self.report_failures(dataset, request.system, response_count)

    def report_failures(self, dataset: Dataset, system_name: str, response_count: int) -> None:
        """Raise `UserError` if the failed items outnumber the responses."""
        failures = get_failures(dataset, system_name)
        if not (counts := count_causes(failures)):
            return
        self.stdout.write(format_failure_counts(counts))
        for failure in failures[:MAX_LISTED_FAILURES]:
            line = f"  {failure.item.key}: {FAILURE_LABELS[failure.cause]}. {failure.message}"
            self.stdout.write(sanitize_for_terminal(line).rstrip())
        hint = "Repeat the command to retry them"
        hint += ", with a larger --max-new-tokens." if "token_limit" in counts else "."
        if sum(counts.values()) > response_count:
            raise UserError(f"Most items failed. {hint}")
        self.stdout.write(hint)

    def print_preview(self, rows: list[dict[str, Any]]) -> None:
        for row in rows:
            texts = {"Context:": " | ".join(row["context"]), "Target:": row["target"]}
            texts |= {
                "Knowledge:": row["knowledge"],
                "Response:": row["text"],
                "Failed:": row.get("failure", ""),
            }
            lines = [
                f"{label:<11}{sanitize_for_terminal(text)}" for label, text in texts.items() if text
            ]
            self.stdout.write("\n".join(lines) + "\n\n")


def unescape_whitespace(text: str) -> str:
    return text.replace(r"\n", "\n").replace(r"\t", "\t")


def build_request(options: dict[str, Any]) -> GenerationRequest:
    if path := options["template"]:
        options["template"] = parse_template(str(path), InputFile.from_path(path).text)
    return validate_options(GenerationRequest, resolve_model_options(options))
