"""How well the scores rank the rows: for the event, or else for each class against the rest."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from logitry.arrays import Floats
from logitry.errors import InputError
from logitry.models.decision import sigmoid
from logitry.report.plots.canvas import (
    BESIDE,
    BLUE,
    COLOURS,
    GREY,
    GUIDE,
    ORANGE,
    legend,
    literal,
    logit_x,
)
from logitry.selection.evaluation import ClassView, Evaluation

WEAKEST_SHOWN = 6
_UNIT = (-0.01, 1.01)


def rankable(found: Evaluation) -> list[ClassView]:
    """The classes that some rows have and others lack."""
    views = [found.event] if found.event else found.views
    return [view for view in views if view.discrimination.auc.value is not None]


def shown(found: Evaluation) -> list[ClassView]:
    """Of more classes than there are colours, those with the lowest AUC."""
    views = rankable(found)
    if not views:
        which = repr(found.event.label) if found.event else "of one class"
        raise InputError(f"This plot needs rows that are {which} and rows that are not. Give both.")
    if len(views) <= len(COLOURS):
        return views
    return sorted(views, key=lambda view: view.discrimination.auc.value or 0)[:WEAKEST_SHOWN]


def _styled(
    found: Evaluation, name: str | None, metric: str, short: str
) -> Iterator[tuple[ClassView, dict[str, Any]]]:
    """A lone curve takes the next colour of the axes, so that several models can share them."""
    views = shown(found)
    for view, colour in zip(views, COLOURS, strict=False):
        value = view.metric(metric).value
        if found.event:
            label = f"{literal(name or view.label)}: {short} {value:.3f}"
            yield view, {"label": label, "linewidth": 1.8}
        else:
            label = literal(f"{name}, {view.label}" if name else view.label, 16)
            yield view, {"label": f"{label}: {value:.2f}", "linewidth": 1.2, "color": colour}


def _legend(ax: Axes, found: Evaluation, where: str, short: str) -> None:
    title = {} if found.event else {"title": short, "title_fontsize": "x-small"}
    legend(ax, where, **title)


def _mark_threshold(ax: Axes, found: Evaluation, x: float | None, y: float | None) -> None:
    if found.threshold is not None and x is not None and y is not None:
        label, colour = f"threshold {found.threshold:.3g}", ax.lines[-1].get_color()
        ax.plot(x, y, "o", color=colour, mfc="white", mew=1.5, label=label, clip_on=False)


def roc(ax: Axes, found: Evaluation, name: str | None = None) -> None:
    """The share of events caught against the share of other rows flagged, at every threshold."""
    ax.plot([0, 1], [0, 1], **GUIDE)
    for view, style in _styled(found, name, "auc", "AUC"):
        ax.plot(view.curve.false_positive_rate, view.curve.recall, **style)
        false_alarms = 1 - (view.metric("specificity").value or 0)
        _mark_threshold(ax, found, false_alarms, view.metric("recall").value)
    ax.set(xlim=_UNIT, ylim=_UNIT, xlabel="False positive rate", ylabel="True positive rate")
    _legend(ax, found, "lower right", "AUC")


def precision_recall(ax: Axes, found: Evaluation, name: str | None = None) -> None:
    """The share of flagged rows that are events against the share of events caught."""
    heights = []
    for view, style in _styled(found, name, "average_precision", "average precision"):
        precision = view.curve.precision
        precision[0] = precision[1]
        ax.plot(view.curve.recall, precision, drawstyle="steps-pre", **style)
        _mark_threshold(ax, found, view.metric("recall").value, view.metric("precision").value)
        heights.append(view.metric("average_precision").value or 0)
        if found.event:
            ax.axhline(precision[-1], **GUIDE)
    ax.set(xlim=_UNIT, ylim=_UNIT, xlabel="Recall", ylabel="Precision")
    corner = "lower left" if np.mean(heights) > 0.4 else "upper right"
    _legend(ax, found, corner if len(heights) <= 4 else BESIDE, "Average")


def gains(ax: Axes, found: Evaluation, name: str | None = None) -> None:
    """The share of events caught by flagging the rows that score highest."""
    ax.plot([0, 1], [0, 1], **GUIDE)
    for view, style in _styled(found, name, "auc", ""):
        curve = view.curve
        caught = f"{np.interp(0.1, curve.flagged, curve.recall):.0%}"
        start = style.pop("label").rpartition(": ")[0]
        label = f"{start}: {caught} in the top tenth" if found.event else f"{start}: {caught}"
        if found.event:
            share = curve.precision[-1]
            ax.plot([0, share, 1], [0, 1, 1], color=GREY, linewidth=0.9, linestyle=":", zorder=1)
        ax.plot(curve.flagged, curve.recall, label=label, **style)
    ax.set(xlim=_UNIT, ylim=_UNIT, xlabel="Share of rows flagged", ylabel="Share of events caught")
    _legend(ax, found, "lower right", "In the top tenth")


def ks(ax: Axes, found: Evaluation, name: str | None = None) -> None:
    """The shares of events and of other rows that are flagged, and the widest gap between them."""
    for view, style in _styled(found, name, "ks", "KS"):
        curve = view.curve
        flagged, events, others = curve.flagged, curve.recall, curve.false_positive_rate
        if not found.event:
            ax.plot(flagged, events - others, **style)
            continue
        ax.plot(flagged, events, color=ORANGE, linewidth=1.8, label=literal(view.label))
        ax.plot(flagged, others, color=BLUE, linewidth=1.8, label=the_others(found))
        at = int(np.abs(events - others).argmax())
        label = f"{literal(name) + ': ' if name else ''}KS {view.metric('ks').value:.3f}"
        ax.plot([flagged[at]] * 2, [others[at], events[at]], ".-", color=GREY, label=label)
    ylabel = "Share of the class flagged" if found.event else "True less false positive rate"
    ax.set(xlim=_UNIT, ylim=_UNIT, xlabel="Share of rows flagged", ylabel=ylabel)
    _legend(ax, found, "lower right" if found.event else "upper right", "KS")


def thresholds(ax: Axes, found: Evaluation, name: str | None = None) -> None:
    """The event's precision and recall, and the share of rows flagged, at every threshold."""
    if not found.event:
        raise InputError("A threshold is for one class. Name it with `pos_label`.")
    curve, prefix = shown(found)[0].curve, f"{literal(name)}, " if name else ""
    rates = {"precision": curve.precision, "recall": curve.recall, "rows flagged": curve.flagged}
    for label, rate in rates.items():
        ax.plot(curve.thresholds[1:], rate[1:], drawstyle="steps-post", label=prefix + label)
    if found.threshold is not None:
        ax.axvline(found.threshold, **GUIDE)
    ax.set(xlim=_UNIT, ylim=(-0.01, 1.17), yticks=np.linspace(0, 1, 6), ylabel="Share")
    if (ends := crowded_range(found.event)) is not None:
        logit_x(ax, *sigmoid(ends))
    ax.set_xlabel(f"Threshold for {literal(found.event.label)}")
    legend(ax, "upper center", ncols=3, columnspacing=1)


def crowded_range(view: ClassView) -> Floats | None:
    """If most probabilities are near zero, as for a rare event, the log-odds that they span."""
    if view.histogram.weight[:2].sum() <= 0.8 * view.histogram.weight.sum():
        return None
    ends = np.clip(view.curve.thresholds[1:], 1e-9, 1 - 1e-9)
    ends = ends[[-1, 0]] if len(ends) < 100 else ends[[-3, 2]]
    log_odds: Floats = np.log(ends) - np.log1p(-ends) + (-0.2, 0.2)
    return log_odds


def the_others(found: Evaluation) -> str:
    is_binary = len(found.classes) == 2
    return literal(found.classes[1 - (found.positive or 0)]) if is_binary else "other classes"
