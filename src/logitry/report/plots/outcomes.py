"""The probabilities and the predictions, set against what happened."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import PercentFormatter

from logitry.metrics.calibration import Bins
from logitry.models.decision import sigmoid
from logitry.report.plots.canvas import BLUE, GUIDE, ORANGE, legend, literal, logit_x, name_rows
from logitry.report.plots.curves import crowded_range, shown, the_others
from logitry.report.reliability import Reliability
from logitry.selection.evaluation import HISTOGRAM_EDGES, Evaluation

MOST_NAMED = 30
_SHADES = LinearSegmentedColormap.from_list("shares", ["#ffffff", "#7db7da", "#005a8f"])


def _probability_of(found: Evaluation) -> str:
    return f"Probability of {literal(found.event.label) if found.event else 'the likeliest class'}"


def calibration(ax: Axes, found: Evaluation, name: str | None = None) -> None:
    """What happened against what was predicted, in up to ten bins of equal size."""
    reliability = Reliability.of(found)
    predicted, observed = reliability.bins.predicted, reliability.bins.observed
    ax.plot([0, 1], [0, 1], **GUIDE)
    label = f"{literal(name) + ': ' if name else ''}mean gap {reliability.gap:.2g}"
    [line] = ax.plot(predicted, observed, "o-", markersize=4, linewidth=1.4, label=label)
    top = max(predicted.max(), observed.max(), 1e-9)
    if (ends := reliability.intervals) is not None:
        ax.vlines(predicted, *ends, color=line.get_color(), linewidth=1, alpha=0.6)
        top = max(top, ends[1].max())
    # Rare events would huddle in a corner. Earlier curves on these axes must stay in view.
    top = max(min(1.1 * top, 1.0), *(np.max(each.get_xydata()) for each in ax.lines[1::2]))
    limits, ylabel = (-0.02 * top, 1.02 * top), "Share observed" if found.event else "Share right"
    ax.set(xlim=limits, ylim=limits, xlabel=_probability_of(found), ylabel=ylabel)
    ax.locator_params(nbins=6, steps=[1, 2, 5, 10])
    legend(ax, "upper left")


def scores(ax: Axes, found: Evaluation, name: str | None = None) -> None:
    """How a class's probability is spread over its own rows, and over the others."""
    if (view := found.event) is None:
        _score_boxes(ax, found, name)
        return
    edges, bins = HISTOGRAM_EDGES, view.histogram
    ax.set_xlim(-0.01, 1.01)
    if (ends := crowded_range(view)) is not None:
        cuts = np.linspace(ends[0], ends[1], len(edges))
        bins = view.log_odds.fold(lambda part: Bins.of(part, cuts[1:-1], sigmoid(part.values)))
        edges = sigmoid(cuts)
        logit_x(ax, edges[0], edges[-1])
    sides = (bins.others, BLUE, the_others(found)), (bins.events, ORANGE, literal(view.label))
    tallest, step = 0.0, 1 if min(bins.events.sum(), bins.others.sum()) > 1000 else 2
    for weights, colour, label in sides:
        if weights.any():
            shares = weights.reshape(-1, step).sum(axis=1) / weights.sum()
            label = f"{literal(name)}, {label}" if name else label
            ax.stairs(shares, edges[::step], fill=True, color=colour, alpha=0.25)
            ax.stairs(shares, edges[::step], color=colour, linewidth=1.3, label=label)
            tallest = max(tallest, shares.max())
    if found.threshold is not None and edges[0] < found.threshold < edges[-1]:
        ax.axvline(found.threshold, label=f"threshold {found.threshold:.3g}", **GUIDE)
    ax.set(ylim=(0, min(1.3 * tallest, 1.05)), xlabel=_probability_of(found))
    ax.set_ylabel("Share of the class")
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.locator_params(axis="y", nbins=6, steps=[1, 2, 5, 10])
    legend(ax, "upper center")


def _score_boxes(ax: Axes, found: Evaluation, name: str | None) -> None:
    """The median, the middle half and the middle 90%, read off each class's curve."""
    views, prefix = shown(found), f"{literal(name)}, " if name else ""
    sides = [
        ("its own rows", ORANGE, -0.17, [view.curve.recall for view in views]),
        ("other rows", BLUE, 0.17, [view.curve.false_positive_rate for view in views]),
    ]
    for label, colour, lift, flagged in sides:
        top, upper, median, lower, bottom = np.transpose(
            [
                view.curve.thresholds[shares.searchsorted([0.05, 0.25, 0.5, 0.75, 0.95])]
                for view, shares in zip(views, flagged, strict=True)
            ]
        )
        heights = np.arange(len(views)) + lift
        ax.hlines(heights, bottom, top, color=colour, linewidth=1)
        ax.hlines(heights, lower, upper, color=colour, linewidth=4, label=prefix + label)
        ax.plot(median, heights, "o", color=colour, mfc="white", markersize=4.5)
    name_rows(ax, (literal(view.label, 18) for view in views))
    ax.set(xlim=(-0.02, 1.02), ylim=(len(views) - 0.5, -0.6 - 0.12 * len(views)))
    ax.set_xlabel("Probability of the class")
    legend(ax, "upper center", ncols=2)


def confusion(ax: Axes, found: Evaluation, name: str | None = None) -> None:
    """True classes against predicted ones. The shade is the share of the true class."""
    table, count = found.confusion, len(found.classes)
    totals = table.sum(axis=1, keepdims=True)
    shares = table / np.where(totals > 0, totals, 1)
    edges = np.arange(count + 1) - 0.5
    if count > MOST_NAMED:
        # Blocks of classes take their darkest cell, so that none is lost between the pixels.
        starts = np.arange(0, count, -(-count // 300))
        pooled = np.maximum.reduceat(np.maximum.reduceat(shares, starts), starts, axis=1)
        extent = (-0.5, count - 0.5, count - 0.5, -0.5)
        ax.imshow(pooled**0.5, _SHADES, vmin=0, vmax=1, extent=extent, interpolation="none")
    else:
        ax.pcolormesh(edges, edges, shares, cmap=_SHADES, vmin=0, vmax=1)
        size = "medium" if count <= 4 else "small" if count <= 12 else "xx-small"
        for row, column in np.argwhere((table > 0) | (count <= 4)).tolist():
            colour = "white" if shares[row, column] > 0.65 else "black"
            text = _amount(table[row, column], is_tight=count > 6)
            ax.text(column, row, text, ha="center", va="center", color=colour, fontsize=size)
    places = range(0, count, -(-count // MOST_NAMED))
    labels = [literal(found.classes[place], 18) for place in places]
    if len(labels) * max(map(len, labels)) > 44 and max(map(len, labels)) > 2:
        ax.set_xticks(places, labels, rotation=45, ha="right", rotation_mode="anchor")
    else:
        ax.set_xticks(places, labels)
    ax.set_yticks(places, labels)
    ax.set(xlim=edges[[0, -1]], ylim=edges[[-1, 0]], xlabel="Predicted", ylabel="True")
    ax.set_aspect("auto")
    ax.tick_params(length=0)
    ax.grid(False)
    if name:
        ax.set_title(literal(name, 40))


def _amount(weight: float, *, is_tight: bool) -> str:
    if is_tight and weight >= 1000:
        unit, letter = (1e6, "M") if weight >= 999_500 else (1e3, "k")
        return f"{weight / unit:.{int(weight < 9.95 * unit)}f}{letter}"
    return f"{weight:,.0f}" if weight % 1 == 0 or weight >= 100 else f"{weight:.3g}"
