"""`segue agreement`."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from core.commands import validate_options
from dialogues.files import InputFile
from dialogues.tables.arguments import add_table_arguments
from reports.management.base import DocumentCommand, open_report_output
from reports.options import AgreementOptions
lazy from reports.sources.files import build_file_report
lazy from reports.summary import write_report

COLUMN_HELP = {
    "annotator": "default: annotator; '' if the rows name nobody",
    "cluster": "what items share, such as their conversation",
    "system": "the system whose single response was judged",
    "system-a": "in a comparison, the system shown first",
    "system-b": "the system shown second",
    "by": "break the report down by this column",
}
REPEATED_COLUMN_HELP = {
    "item": "default: item; repeat for a compound key; '' if each row is an item",
    "label": "default: label; repeat for more; {n} matches a number",
    "judge": "a model judge's labels, to compare with people's; repeat for more",
}
LIST_OPTIONS = [
    ("raters", "COL,COL", "each rater has a column of labels"),
    ("items", "COL,COL", "each item has a column of labels"),
    ("missing", "NA,.", "the labels that mean no answer; '' for none"),
    ("order", "LOW,…,HIGH", 'the order of labels that are words; "quote" one with a comma'),
    ("choices", "A,B[,TIE[,NEITHER]]", "the labels for these outcomes"),
]


class Command(DocumentCommand):
    help = (
        "Report on judgements collected anywhere: a row for each judgement, a column for each "
        "rater, MTurk batch files, or an export of Label Studio, Argilla, Potato or Segue."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
        for name, help_text in REPEATED_COLUMN_HELP.items():
            parser.add_argument(f"--{name}", action="append", metavar="COL", help=help_text)
        for name, help_text in COLUMN_HELP.items():
            parser.add_argument(f"--{name}", metavar="COL", help=help_text)
        for name, metavar, help_text in LIST_OPTIONS:
            parser.add_argument(f"--{name}", action="append", metavar=metavar, help=help_text)
        help_text = "which counts if an annotator labels an item twice"
        parser.add_argument("--repeats", choices=["first", "last"], help=help_text)
        levels = ["nominal", "ordinal", "interval", "ratio"]
        parser.add_argument("--level", choices=levels, help="default: nominal")
        parser.add_argument("--show-ids", action="store_true", help="keep platforms' worker ids")
        parser.add_argument(
            "--inference",
            choices=["population", "panel"],
            help="whom verdicts are about: people like these (default), or only these annotators",
        )
        help_text = "compare systems on ratings standardized by annotator"
        parser.add_argument("--standardize", action="store_true", help=help_text)
        help_text = "count the answers of a tool's export that have no status"
        parser.add_argument("--allow-drafts", action="store_true", help=help_text)
        add_table_arguments(parser)
        super().add_arguments(parser)

    def handle(self, *, files: list[Path], **arguments: Any) -> None:
        options = validate_options(AgreementOptions, arguments)
        report = build_file_report([InputFile.from_path(path) for path in files], options)
        with open_report_output(arguments) as (report_options, file):
            write_report(report, report_options, file)
