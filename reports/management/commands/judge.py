"""`segue judge`: run, import, list, export or delete a study's model judges."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from annotation.models import Study
from annotation.permissions import find_study
from core.actors import SYSTEM
from core.commands import (
    SegueCommand,
    add_output_arguments,
    open_output,
    parse_positive_int,
    resolve_format,
    sanitize_for_terminal,
    validate_options,
)
from core.exceptions import UserError
from core.jobs.progress_bar import wait_for_job
from core.models import Job
from core.names import find_by_name
from dialogues.files import InputFile
from dialogues.tables.arguments import add_table_arguments
from inference.arguments import add_model_arguments, resolve_model_options
from inference.judges import roster
from inference.judges.jobs import start_judging
from inference.judges.questions import describe_omitted_questions
from inference.judges.schemas import JudgingRequest
from reports.judges.schemas import VoteImportOptions
from reports.options import TABLE_FORMATS
lazy from reports.judges.vote_files import export_votes, import_votes

# By the flag that selects an action: the other options that it takes.
OPTIONS_BY_ACTION = {
    "delete": {"yes"},
    "export": {"format", "output"},
    "file": VoteImportOptions.model_fields.keys() - {"name"},
    "model": JudgingRequest.model_fields.keys() - {"name"},
}


class Command(SegueCommand):
    help = (
        "Have a model answer a study's questions, or import its votes, to compare it with people. "
        "The same command resumes a stopped run. With no option, list the study's judges."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("study", metavar="STUDY")
        add("--name", help="the judge's name")
        add_action = parser.add_mutually_exclusive_group().add_argument
        add_action("--model", help="a hub name, a directory, or the endpoint's model")
        add_action("--file", type=Path, metavar="VOTES", help="import votes from a table")
        add_action("--export", action="store_true", help="write the judge's votes")
        add_action("--delete", action="store_true", help="delete the judge and its votes")
        add("--limit", type=parse_positive_int, metavar="N", help="only the first N tasks")
        add_model_arguments(parser)
        add("--max-new-tokens", type=parse_positive_int, metavar="N", help="for an endpoint")
        add("--temperature", type=float, help="for an endpoint; default: its own")
        add("--seed", type=int, help="for an endpoint")
        add("--label", metavar="COL", help="the file's column of votes; default: label")
        add("--question", metavar="KEY", help="what the file's votes answer, if it does not say")
        add("--choices", action="append", metavar="A,B[,TIE[,NEITHER]]", help="the file's labels")
        add("--replace", action="store_true", help="replace the judge of that name with the file")
        add_table_arguments(parser)
        add_output_arguments(parser, TABLE_FORMATS)
        add("--yes", action="store_true", help="confirm --delete")

    def handle(self, **options: Any) -> None:
        study, given = find_study(options["study"]), list_given_options(options)
        if not (given or options["name"]):
            self.print_judges(study)
            return
        if not options["name"]:
            raise UserError("Name the judge with --name.")
        action = next((name for name in OPTIONS_BY_ACTION if name in given), "model")
        if unused := given - {action, *OPTIONS_BY_ACTION[action]}:
            owner = next(key for key, names in OPTIONS_BY_ACTION.items() if min(unused) in names)
            raise UserError(f"--{min(unused).replace('_', '-')} goes with --{owner}.")
        if action == "model":
            self.run_model(study, options)
        elif action == "file":
            file = InputFile.from_path(options["file"])
            import_options = validate_options(VoteImportOptions, options)
            judge, notes = import_votes(study, file, import_options, SYSTEM)
            self.print_result(study, roster.summarize_judge(judge, SYSTEM), notes)
        else:
            self.export_or_delete(study, options)

    def run_model(self, study: Study, options: dict[str, Any]) -> None:
        request = validate_options(JudgingRequest, resolve_model_options(options))
        judge = start_judging(study, request, SYSTEM)
        if judge.job and judge.job.state == Job.State.RUNNING:
            wait_for_job(judge.job)
        summary = roster.summarize_judge(judge, SYSTEM)
        hint = "Repeat the command to retry the missing votes"
        hint += (
            ", with a larger --max-new-tokens." if "token_limit" in summary.missing_votes else "."
        )
        has_mostly_failed = sum(summary.missing_votes.values()) > summary.votes
        needs_hint = summary.missing_votes and not has_mostly_failed
        self.print_result(study, summary, [hint] if needs_hint else [])
        if has_mostly_failed:
            raise UserError(f"Most votes are missing. --export shows the replies. {hint}")

    def export_or_delete(self, study: Study, options: dict[str, Any]) -> None:
        judge = find_by_name("judge", roster.get_judges(study), options["name"])
        if options["export"]:
            format = resolve_format(options["format"], options["output"], TABLE_FORMATS)
            with open_output(options["output"], format) as file:
                export_votes(judge, format, file, SYSTEM)
        elif options["yes"]:
            roster.delete_judge(judge, SYSTEM)
            self.stdout.write(f"Deleted the judge {judge.name}.")
        else:
            raise UserError(f"This deletes every vote of {judge.name!r}. Add --yes to go on.")

    def print_result(self, study: Study, summary: roster.JudgeSummary, notes: list[str]) -> None:
        lines = [f"{summary.name}: {summary.describe_votes()}", *notes]
        lines += [describe_omitted_questions(study), "`segue report` compares it with people."]
        self.stdout.write("\n".join(map(sanitize_for_terminal, filter(None, lines))))

    def print_judges(self, study: Study) -> None:
        lines = [
            f"{row.name} ({row.origin}, {row.state}): {row.describe_votes()} {row.error}".strip()
            for row in roster.list_judges(study, SYSTEM)
        ]
        lines = lines or [f"{study.name} has no judge. Add one with --name, and --model or --file."]
        self.stdout.write("\n".join(map(sanitize_for_terminal, lines)))


def list_given_options(options: dict[str, Any]) -> set[str]:
    names = set(OPTIONS_BY_ACTION).union(*OPTIONS_BY_ACTION.values())
    return {name for name in names if options[name] is not None and options[name] is not False}
