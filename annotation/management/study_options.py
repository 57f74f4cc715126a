"""The arguments and the output that `segue create` and `segue edit` share."""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, get_args

from django.template.defaultfilters import pluralize
from pydantic import BaseModel

from analysis.allocation import Goal, Inference
from annotation.chat.statistics import iterate_budget_warnings
from annotation.models import Study
from annotation.quality import preflight
from annotation.studies.design import DEFAULT_LEASE_SECONDS
from core.commands import SegueCommand, parse_positive_int, sanitize_for_terminal
from core.names import split_names
from core.validation import parse_toml, validate_model
from dialogues.files import InputFile


def parse_limit(text: str) -> int | None:
    return None if text == "all" else parse_positive_int(text)


class StudyCommand(SegueCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        """An omitted option is absent from the result, so that it can be inherited."""
        add: Callable[..., object] = partial(parser.add_argument, default=SUPPRESS)
        add("--systems", type=split_names, help="default: all")
        add("--against", help="compare this system with each other")
        add("--per-item", type=parse_positive_int, help="answers for each task")
        add(
            "--responses-per-task",
            type=parse_limit,
            metavar="N",
            help="systems on one screen of a ranking study, from 3 to 8 (default: `all`, or "
            "balanced subsets of 5 if there are more than 8)",
        )
        add("--sample", type=parse_limit, help="number of random items, or `all`")
        add("--stratify", metavar="COL", help="sample evenly over this metadata column")
        add(
            "--exclude-items-of",
            action="append",
            metavar="STUDY",
            help="leave out this study's items; repeatable",
        )
        add(
            "--lease-seconds",
            type=parse_positive_int,
            help="timeout before an unanswered task is reassigned "
            f"(default: {DEFAULT_LEASE_SECONDS})",
        )
        add("--seed", type=parse_positive_int, help="for sample, order and sides")
        add(
            "--sequential",
            action=BooleanOptionalAction,
            help="Stop each comparison once it is decided, which saves most judgements where one "
            "system is clearly better. Those that stop early get wider intervals, and near-ties "
            "save nothing.",
        )
        add(
            "--cap",
            type=parse_limit,
            metavar="N",
            help="judgements for a sequential comparison (default: `all`, items times --per-item)",
        )
        add(
            "--goal",
            choices=get_args(Goal),
            help="with --sequential: decide all comparisons (the default), or find the best system "
            "on the first question",
        )
        add(
            "--inference",
            choices=get_args(Inference),
            help="whether verdicts hold for people like the annotators (population, the default), "
            "or only for these annotators (panel)",
        )
        add("--config", type=Path, help="TOML file with instructions and questions")

    def parse_options[M: BaseModel](self, schema: type[M], options: dict[str, Any]) -> M:
        values = {name: options[name] for name in schema.model_fields if name in options}
        if path := values.get("config"):
            values["config"] = parse_toml(str(path), InputFile.from_path(path).text)
        return validate_model(schema, values)

    def write_summary(self, verb: str, study: Study) -> None:
        """Print the warnings, the size and, as the last line, the link."""
        for warning in [*preflight.list_warnings(study), *iterate_budget_warnings(study)]:
            self.write_status(f"Warning: {sanitize_for_terminal(warning)}")
        size = f"{study.answers_per_task} answer{pluralize(study.answers_per_task)} each"
        if study.stopping_rule:
            size = f"at most {study.stopping_rule['cap']:,} judgements for each comparison"
        tasks = f"{study.task_count:,} task{pluralize(study.task_count)}"
        self.stdout.write(f"{verb} {study.name}: {tasks}, {size}.")
        if tie_count := study.tasks.filter(is_automatic_tie=True).count():
            self.stdout.write(
                f"{tie_count:,} more have identical texts and tie without being shown."
            )
        self.stdout.write(study.link)
