"""Draws a plot as SVG that can stand inside a page. Its text stays text, for the browser to set."""

from __future__ import annotations

import io
import re
import threading
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import matplotlib as mpl
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from rich.cells import cell_len

from logitry.report.plots.canvas import BESIDE, COLOURS

_INK = "#3a4149"
_STYLE = {
    "svg.fonttype": "none",
    "font.size": 10,
    "legend.borderaxespad": 0.4,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.edgecolor": "#aab0b8",
    "axes.labelcolor": _INK,
    "axes.labelsize": 9.5,
    "grid.color": "#eceef1",
    **{f"{axis}tick.color": "#aab0b8" for axis in "xy"},
    **{f"{axis}tick.labelcolor": _INK for axis in "xy"},
    **{f"{axis}tick.labelsize": 9 for axis in "xy"},
}
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
# Each drawing would repeat these names, which nothing refers to. A user's < is escaped by now.
_GROUP_NAMES = re.compile(r'<g id="[^"]*"')
_INCHES_A_LETTER = 0.072
# Matplotlib's settings are global.
_drawing = threading.Lock()


def inline(draw: Callable[[Axes], None], size: tuple[float, float], salt: str) -> Markup:
    """Whatever the user's own style. `salt` keeps its names apart from other drawings'."""
    style: Any = {key: value for key, value in mpl.rcParamsDefault.items() if key != "backend"}
    text = io.StringIO()
    with _drawing, mpl.rc_context(style | _STYLE | {"svg.hashsalt": salt}):
        figure = Figure(size, facecolor="none")
        ax = figure.add_subplot()
        draw(ax)
        _fit(figure, ax)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            figure.savefig(text, format="svg", metadata=_NO_METADATA, facecolor="none")
    svg = text.getvalue()
    svg = _GROUP_NAMES.sub("<g", svg[svg.index("<svg") :])
    return Markup(re.sub(r"\n +", "\n", svg))


def _fit(figure: Figure, ax: Axes) -> None:
    """Margins by counting letters: a layout engine would take as long again as the drawing."""
    width, height = figure.get_size_inches()

    def reach(axis: Any) -> float:
        return _reach(axis.get_major_formatter().format_ticks(axis.get_majorticklocs()))

    left = max(reach(ax.yaxis), 0.3) + 0.14 + 0.22 * bool(ax.get_ylabel())
    is_slanted = any(tick.label1.get_rotation() for tick in ax.xaxis.majorTicks)
    bottom = 0.5 + 0.7 * reach(ax.xaxis) * is_slanted
    legend = ax.get_legend()
    texts = [text for text in ax.texts if text.get_gid() == BESIDE]
    right = 0.15 + 0.85 * _reach(text.get_text() for text in texts)
    if legend and legend.get_gid() == BESIDE:
        right += 0.3 + 0.8 * _reach(text.get_text() for text in legend.texts)
    left, right, bottom = min(left / width, 0.55), right / width, min(bottom / height, 0.45)
    ax.set_position((left, bottom, 1 - left - right, 1 - bottom - 0.08 / height))


def _reach(labels: Iterable[str]) -> float:
    return _INCHES_A_LETTER * max(map(cell_len, labels), default=0)
