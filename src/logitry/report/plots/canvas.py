"""What all the plots share: colours, legends, and names that stay text."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import fontManager
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from logitry.text import clipped

# The first six are Okabe and Ito's, which readers who are colour-blind can tell apart.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#332288", "#882255", "#999933", "#117733", "#8c564b", "#444444"),
)
BLUE, ORANGE, AMBER, GREY = COLOURS[0], COLOURS[1], COLOURS[4], "#8a9099"
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.9, "linestyle": (0, (4, 3)), "zorder": 1}
# Marks text that stands to the right of the axes, and so needs a margin there.
BESIDE = "beside"

_CJK_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Source Han Sans SC", "WenQuanYi Zen Hei"),
    *("PingFang SC", "Hiragino Sans GB", "Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic"),
)


def literal(name: object, width: int = 24) -> str:
    """A name from the data, in which Matplotlib will find no mathematics and no hidden label."""
    text = clipped(name, width)
    text = text.replace("$", r"\$") if mpl.rcParams["text.parse_math"] else text
    return f"\u200b{text}" if text.startswith("_") else text


def legend(ax: Axes, where: str, **options: Any) -> None:
    count = len(ax.get_legend_handles_labels()[1])
    size = "x-small" if count > 4 else "small"
    style = {"framealpha": 0.85, "edgecolor": "none", "handlelength": 1.3, "labelspacing": 0.3}
    place: Any = (1.02, 0) if where == BESIDE else where
    ax.legend(loc=place, fontsize=size, **(style | options)).set_gid(where)


def name_rows(ax: Axes, labels: Iterable[str]) -> None:
    """One row for each label, from the top down."""
    names = list(labels)
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(max(len(names), 1) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)


def log_x(ax: Axes, low: float, high: float) -> None:
    """A log scale whose ticks are plain numbers."""
    ax.set(xscale="log", xlim=(low, high))
    decades = abs(math.log10(high / low))
    subs = (1, 1.5, 2, 3, 5, 7) if decades < 1 else (1, 2, 5) if decades < 2.5 else (1,)
    is_narrow = decades < 0.45
    locator = MaxNLocator(6, steps=[1, 2, 5, 10]) if is_narrow else LogLocator(10, subs, numticks=8)
    ax.xaxis.set_major_locator(locator)
    _plain_ticks(ax)


def logit_x(ax: Axes, low: float, high: float) -> None:
    """Probabilities on the scale of their log-odds."""
    ax.set(xscale="logit", xlim=(low, high))
    tails = [10.0**-power for power in range(1, 13)]
    ticks = [p for p in [*tails[::-1], 0.5, *(1 - p for p in tails)] if low <= p <= high]
    if len(ticks) < 3:
        ticks = [float(f"{p:.2g}") for p in np.geomspace(low, high, 6)[1:-1]]
    ax.set_xticks(ticks[:: -(-len(ticks) // 6)])
    _plain_ticks(ax)


def _plain_ticks(ax: Axes) -> None:
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.12g}"))
    ax.xaxis.set_minor_locator(NullLocator())


def add_fallback_fonts(ax: Axes) -> None:
    """Matplotlib's own font has no Chinese, Japanese or Korean, so any installed one stands by."""
    installed = {font.name for font in fontManager.ttflist}
    fallbacks = [name for name in _CJK_FONTS if name in installed]
    for text in ax.findobj(Text):
        if max(text.get_text(), default="") >= "\u2e80":
            text.set_fontfamily([*dict.fromkeys([*text.get_fontfamily(), *fallbacks])])
