"""The input schemas of the use cases. That of `plan` is in `planning`, as it needs SciPy."""

import re
from collections.abc import Collection
from typing import Literal

from pydantic import Field, field_validator

from core.exceptions import UserError
from core.names import format_names, split_names
from core.validation import Line, StrictModel
from dialogues.tables.options import TableOptions
from reports.renderers import FORMATS

DEFAULT_REFERENCES = "human"
TABLE_FORMATS, ARCHIVE_FORMATS = ["csv", "jsonl", "xlsx"], ["otters", "release"]
LABEL_FORMATS = [*TABLE_FORMATS, "parquet"]  # of the answer table and the consensus table
EXPORT_EXTENSIONS = {name: name for name in LABEL_FORMATS} | dict.fromkeys(ARCHIVE_FORMATS, "zip")
EXPORT_EXTENSIONS["chat"] = "jsonl"
MAX_JUDGE_COUNT = 20
ROW_SETS = ["counted", "all", "consensus"]
# One value of a list: in double quotes, or up to a comma that is not inside parentheses.
LISTED_VALUE = re.compile(r"""\s*"((?:[^"]|"")*)"\s*(?=,|$)|((?:\([^()]*\)|[^,])+)""")


def split_values(text: str) -> list[str]:
    values = (quoted.replace('""', '"') or plain for quoted, plain in LISTED_VALUE.findall(text))
    return [value.strip() for value in values if value.strip()]


def require_choice(noun: str, value: str, choices: Collection[str]) -> str:
    if value not in choices:
        raise UserError(f"There is no {noun} {value!r}. Choose from: {format_names(choices)}.")
    return value


class ReportOptions(StrictModel):
    format: str | None = None  # None selects the summary
    by: str = ""  # the name of an item metadata column

    def model_post_init(self, _: object) -> None:
        if self.format is not None:
            require_choice("format", self.format, FORMATS)


class ExportOptions(StrictModel):
    format: str = "csv"
    rows: str = "counted"
    worker_ids: bool = False
    metadata: list[str] = []  # the names of item metadata columns

    @field_validator("metadata")
    @classmethod
    def split_single_value(cls, values: list[str]) -> list[str]:
        return split_names(values[0]) if len(values) == 1 else values

    @property
    def is_archive(self) -> bool:
        return self.format in ARCHIVE_FORMATS

    def model_post_init(self, _: object) -> None:
        require_choice("format", self.format, EXPORT_EXTENSIONS)
        require_choice("choice of rows", self.rows, ROW_SETS)
        if self.format == "chat" and (self.rows == "consensus" or self.worker_ids or self.metadata):
            raise UserError("The chat format takes no consensus, worker_ids or metadata.")
        if self.is_archive and (self.rows != "counted" or self.worker_ids or self.metadata):
            raise UserError(
                f"The {self.format} format always holds the same data. "
                f"Choose from: {format_names(LABEL_FORMATS)}."
            )


class ScoreOptions(StrictModel):
    systems: list[Line] = []  # empty selects all
    references: Line = DEFAULT_REFERENCES
    bertscore: Line = ""  # the BERTScore model; empty omits the metric


class AgreementOptions(TableOptions):
    """The roles of the columns in a file of judgements."""

    item: list[Line] = []  # [""] means that each row is an item
    annotator: Line | None = None  # None selects the default; "" means that there is no column
    label: list[Line] = []
    raters: list[Line] = []
    items: list[Line] = []
    judge: list[Line] = Field(default=[], max_length=MAX_JUDGE_COUNT)
    missing: list[Line] = []  # [""] means that only an empty cell is missing
    repeats: Literal["first", "last"] | None = None
    level: Literal["nominal", "ordinal", "interval", "ratio"] | None = None
    order: list[Line] = []
    cluster: Line = ""
    system: Line = ""
    system_a: Line = ""
    system_b: Line = ""
    choices: list[Line] = []
    show_ids: bool = False
    allow_drafts: bool = False  # count the answers of a tool's export that have no status
    inference: Literal["population", "panel"] | None = None  # None: an export's, else population
    standardize: bool = False
    by: Line = ""

    @field_validator("raters", "items", "order", "choices")
    @classmethod
    def split_single_value(cls, values: list[str]) -> list[str]:
        return split_values(values[0]) if len(values) == 1 else values

    @field_validator("missing")
    @classmethod
    def split_markers(cls, values: list[str]) -> list[str]:
        return [marker for value in values for marker in split_values(value) or [""]]

    def list_columns(self) -> list[str]:
        names = [self.annotator or "", self.cluster, self.system, self.system_a, self.system_b]
        return [*self.item, *self.label, *self.raters, *self.items, *names]

    def with_changes(self, **changes: object) -> AgreementOptions:
        return self.model_copy(update=changes)
