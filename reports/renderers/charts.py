"""Charts as SVG and PDF, in a palette that is colour-blind safe and legible in greyscale."""

import io
import textwrap
import threading
import warnings
from functools import lru_cache, singledispatch
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from reports.document import BarChart, Chart, HeatMap, IntervalChart, LineChart, OutcomeChart

BLUE, LIGHT_GREY, GREY, ORANGE, BLACK = "#3b3bb5", "#dcdae2", "#a5a2b0", "#f0a04b", "#1e1e2a"
LINE_COLORS = [BLUE, "#c96a00", "#17673c", "#a3308f", BLACK]
OUTCOME_NAMES = ["Left name wins", "Tie", "Neither", "Right name wins"]
OUTCOME_COLORS = [BLUE, LIGHT_GREY, GREY, ORANGE]
STYLE: Any = {
    "font.size": 9,
    "text.parse_math": False,  # a dollar sign in a name is literal
    "text.color": BLACK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "ytick.major.size": 0,
    "svg.fonttype": "none",
    "svg.hashsalt": "segue",
    "pdf.fonttype": 42,  # embedded TrueType, which publishers ask for
}
MAX_LABEL_LENGTH = 32
_matplotlib_lock = threading.Lock()  # matplotlib's settings and font cache are global


@lru_cache(maxsize=64)
def render_chart(chart: Chart) -> tuple[bytes, bytes]:
    """Return `chart` as SVG and as PDF."""
    svg, pdf = io.BytesIO(), io.BytesIO()
    with _matplotlib_lock, matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the SVG uses the reader's own fonts
        figure = build_figure(chart)
        if chart.watermark:
            figure.text(1, 1.03, chart.watermark, ha="right", va="bottom", style="italic")
        bounding_box = figure.get_tightbbox().padded(0.08)
        figure.savefig(svg, format="svg", bbox_inches=bounding_box, metadata={"Date": None})
        figure.savefig(pdf, format="pdf", bbox_inches=bounding_box, metadata={"CreationDate": None})
    return svg.getvalue(), pdf.getvalue()


def create_figure(width: float, height: float) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width, height))
    return figure, figure.add_axes((0, 0, 1, 1))


def truncate_label(name: str) -> str:
    name = "".join(char if char.isprintable() else " " for char in name)
    return name if len(name) <= MAX_LABEL_LENGTH else name[: MAX_LABEL_LENGTH - 1] + "…"


@singledispatch
def build_figure(chart: Chart) -> Figure:
    raise TypeError(f"No figure builder is registered for {type(chart).__name__}")


@build_figure.register
def build_outcome_figure(chart: OutcomeChart) -> Figure:
    """Diverging stacked bars, with ties centred on 0: the longer side is the better system."""
    figure, axes = create_figure(5.2, 0.36 * len(chart.rows))
    shares = np.array([row[2:] for row in chart.rows])
    left = -shares[:, 0] - (shares[:, 1] + shares[:, 2]) / 2
    axes.set_xlim(left.min() - 1, left.max() + 101)
    positions = np.arange(len(shares))
    for name, color, widths in zip(OUTCOME_NAMES, OUTCOME_COLORS, shares.T, strict=True):
        if widths.any():
            bars = axes.barh(positions, widths, 0.72, left, color=color, label=name)
            texts = [f"{width:.0f}%" if width >= 8 else "" for width in widths]
            text_color = "white" if color == BLUE else BLACK
            axes.bar_label(bars, texts, label_type="center", color=text_color)
        left = left + widths
    axes.axvline(0, color=BLACK, linewidth=0.6, zorder=0)
    axes.set_ylim(len(positions) - 0.5, -0.5)
    axes.set_yticks(positions, [truncate_label(row[0]) for row in chart.rows])
    transform = axes.get_yaxis_transform()
    for position, row in enumerate(chart.rows):
        axes.text(1.01, position, truncate_label(row[1]), transform=transform, va="center")
    axes.set_xticks([])
    axes.spines["bottom"].set_visible(False)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=4, frameon=False, handlelength=1)
    return figure


@build_figure.register
def build_interval_figure(chart: IntervalChart) -> Figure:
    figure, axes = create_figure(4.6, 0.26 * len(chart.rows) + 0.1)
    positions = range(len(chart.rows))
    lows, highs = np.transpose([interval or (value, value) for _, value, interval in chart.rows])
    axes.hlines(positions, lows, highs, color=BLUE, linewidth=1.6)
    axes.plot([value for _, value, _ in chart.rows], positions, "o", color=BLUE, markersize=5)
    axes.set_yticks(positions, [truncate_label(name) for name, _, _ in chart.rows])
    axes.set_ylim(len(positions) - 0.4, -0.6)
    axes.set_xlabel(truncate_label(chart.x_label))
    axes.grid(axis="x", color=LIGHT_GREY, linewidth=0.6)
    axes.set_axisbelow(True)
    return figure


@build_figure.register
def build_heat_map_figure(chart: HeatMap) -> Figure:
    """Rows are normalized to 100%, so that rare labels are legible beside common ones."""
    label_count = len(chart.labels)
    figure, axes = create_figure(0.62 * label_count, 0.42 * label_count)
    cells = np.array(chart.cells)
    shares = 100 * cells / np.maximum(cells.sum(axis=1, keepdims=True), 1e-9)
    axes.pcolormesh(shares, cmap="Purples", vmin=0, vmax=100, edgecolors="white", linewidth=1)
    for (y, x), share in np.ndenumerate(shares):
        color = "white" if share > 60 else BLACK
        text = f"{share:.0f}%" if cells[y].any() else ""
        axes.text(x + 0.5, y + 0.5, text, ha="center", va="center", color=color)
    centers, names = np.arange(label_count) + 0.5, [truncate_label(label) for label in chart.labels]
    angle = 30 if max(map(len, names)) > 7 else 0
    axes.set_xticks(centers, names, rotation=angle, ha="right" if angle else "center")
    axes.set_yticks(centers, names)
    axes.tick_params(length=0)
    axes.invert_yaxis()
    axes.set(ylabel="One said", xlabel="Another said (% of row)")
    axes.spines["bottom"].set_visible(False)
    return figure


@build_figure.register
def build_line_figure(chart: LineChart) -> Figure:
    figure, axes = create_figure(5.0, 2.3)
    styles = zip(cycle(LINE_COLORS), cycle(["-", "--", "-."]))
    options: Any = {"linewidth": 1.5, "marker": "o" if chart.has_markers else "", "markersize": 4}
    handles = [
        axes.plot(*zip(*points, strict=True), color=color, linestyle=dash, **options)[0]
        for (_, points), (color, dash) in zip(chart.curves, styles, strict=False)
    ]
    names = [truncate_label(name) for name, _ in chart.curves]
    if chart.threshold is not None:
        handles.append(axes.axhline(chart.threshold, color=GREY, linestyle=":"))
        names.append(chart.threshold_label)
    axes.legend(handles, names, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label, xlim=(0, None))
    axes.grid(axis="y", color=LIGHT_GREY, linewidth=0.6)
    return figure


@build_figure.register
def build_bar_figure(chart: BarChart) -> Figure:
    figure, axes = create_figure(5.6, 1.7)
    positions, heights = zip(*chart.bars, strict=True)
    if isinstance(positions[0], str):
        names = [textwrap.fill(truncate_label(name), 12) for name in positions]
        axes.bar(range(len(names)), heights, 0.7, color=BLUE, tick_label=names)
    else:
        axes.bar(positions, heights, 0.8 * chart.bin_width, color=BLUE)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
    axes.grid(axis="y", color=LIGHT_GREY, linewidth=0.6)
    axes.set_axisbelow(True)
    return figure
