"""A format-independent document: headings, paragraphs, tables and charts."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Literal

UNDEFINED = "–"


def format_p_value(p_value: float) -> str:
    """Format to three decimals, without rounding a significant `p_value` up to 0.050."""
    if p_value < 0.001:
        return "< 0.001"
    return "< 0.050" if 0.0495 <= p_value < 0.05 else f"{p_value:.3f}"


@dataclass(frozen=True)
class Column:
    """A "cell" column holds numbers that are already formatted, such as "+0.25 *"."""

    title: str
    value_type: Literal["text", "number", "p", "interval", "cell"] = "number"
    digits: int = 0
    group: str = ""  # a header that spans adjacent columns

    @property
    def is_text(self) -> bool:
        return self.value_type == "text"

    @property
    def qualified_title(self) -> str:
        return f"{self.group}: {self.title}" if self.group else self.title

    def format_value(self, value: Any) -> str:
        if value is None:
            return UNDEFINED
        if self.value_type in ("text", "cell"):
            return value if isinstance(value, DialogueCell) else str(value)
        if self.value_type == "p":
            return format_p_value(value)
        if self.value_type == "interval":
            return f"[{value[0]:z.{self.digits}f}, {value[1]:z.{self.digits}f}]"
        return f"{value:z,.{self.digits}f}"


class DialogueCell(str):
    """A cell of texts by title. HTML renders each text; other formats use the joined string."""

    texts: dict[str, str]

    @classmethod
    def from_texts(cls, texts: dict[str, str]) -> DialogueCell:
        cell = cls("\n".join(f"{title}: {text}" for title, text in texts.items()))
        cell.texts = texts
        return cell


@dataclass(frozen=True)
class Table:
    caption: str
    columns: list[Column]
    rows: Sequence[Sequence[Any]]
    note: str = ""
    is_detail: bool = False  # collapsed in HTML, truncated in text and omitted from LaTeX

    def format_rows(self) -> list[list[str]]:
        return [list(map(Column.format_value, self.columns, row, strict=True)) for row in self.rows]

    def get_groups(self) -> list[tuple[str, int]]:
        """Return each run of columns as (group, column count), or [] if no column has a group."""
        names = [column.group for column in self.columns]
        return [(name, len(list(run))) for name, run in groupby(names)] if any(names) else []


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    role: Literal["finding", "text", "note"] = "text"


@dataclass(frozen=True)
class Chart:
    """Subclasses must be hashable, because rendered charts are cached."""

    caption: str
    watermark: str = field(default="", kw_only=True)  # drawn in the image, unlike the caption


@dataclass(frozen=True)
class OutcomeChart(Chart):
    rows: tuple[tuple[str, str, float, float, float, float], ...]  # a, b, win, tie, neither, lose


@dataclass(frozen=True)
class IntervalChart(Chart):
    x_label: str
    rows: tuple[tuple[str, float, tuple[float, float] | None], ...]  # name, estimate, interval


@dataclass(frozen=True)
class HeatMap(Chart):
    labels: tuple[str, ...]
    cells: tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class LineChart(Chart):
    x_label: str
    y_label: str
    curves: tuple[tuple[str, tuple[tuple[float, float], ...]], ...]  # name, points
    threshold: float | None = None
    threshold_label: str = ""
    has_markers: bool = False


@dataclass(frozen=True)
class BarChart(Chart):
    x_label: str
    y_label: str
    bars: tuple[tuple[float | str, float], ...]  # position or category, height
    bin_width: float = 1


Block = Heading | Paragraph | Table | Chart


@dataclass
class Document:
    title: str
    data: Any  # the content of the JSON format
    blocks: list[Block] = field(default_factory=list)
