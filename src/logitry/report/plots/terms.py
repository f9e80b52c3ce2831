"""The model's terms and columns: their effects, their paths under a penalty, and their drift."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from logitry.arrays import Floats
from logitry.models.logistic.tuning import Tuning
from logitry.report.coefficients import Coefficients
from logitry.report.plots.canvas import (
    AMBER,
    BESIDE,
    BLUE,
    COLOURS,
    GREY,
    GUIDE,
    ORANGE,
    legend,
    literal,
    log_x,
    name_rows,
)
from logitry.selection.drift import LARGE, MODERATE, Shift
from logitry.selection.evaluation import TITLES
from logitry.tables.schema import Schema
from logitry.text import number

_FARTHEST = 30  # in log-odds; beyond it, a point is drawn at the edge
_ENDS = np.argmax, np.argmin
_SIZES = {"large": ORANGE, "moderate": AMBER, "within chance": GREY, "small": BLUE}


def odds_ratios(ax: Axes, found: Coefficients, most: int) -> None:
    rows, places = found.strongest(most)
    order = np.argsort(-found.figures["coef"][rows, places] * found.steps[places], kind="stable")
    rows, places = rows[order], places[order]
    logs = np.array([found.figures[name][rows, places] for name in ("coef", "lower", "upper")])
    logs *= found.steps[places]
    middle, lower, upper = np.clip(logs, -_FARTHEST, _FARTHEST)
    heights, is_bare = np.arange(len(rows)), np.isnan(lower)
    colours = np.where((lower < 0) & (upper > 0), GREY, np.where(middle > 0, ORANGE, BLUE))
    faces = np.where(found.is_flawed(places), "white", colours).tolist()
    ax.axvline(1, **GUIDE)
    ax.hlines(heights, np.exp(lower), np.exp(upper), colors=colours.tolist(), linewidth=1.6)
    ax.scatter(np.exp(middle), heights, 24, faces, edgecolors=colours.tolist(), zorder=3)
    beside = ax.get_yaxis_transform()
    for height, figures in enumerate(logs.T):
        text = _ratio_text(*figures)
        ax.text(1.02, height, text, transform=beside, va="center", size="small", gid=BESIDE)
    # One vast interval must not squeeze all the others.
    reach = 2 * np.abs(middle).max(initial=0.1) + 1
    ends = np.clip(np.concatenate([[0], middle, lower[~is_bare], upper[~is_bare]]), -reach, reach)
    margin = 0.05 * np.ptp(ends) + 0.01
    log_x(ax, np.exp(ends.min() - margin), np.exp(ends.max() + margin))
    name_rows(ax, (_effect_name(found, *cell) for cell in zip(rows, places, strict=True)))
    interval = "" if is_bare.all() else f", with its {100 * found.level:g}% interval"
    ax.set_xlabel(f"Odds ratio{interval}")


def _ratio_text(*log_odds: float) -> str:
    with np.errstate(over="ignore"):
        ratio, lower, upper = (number(value, 3) for value in np.exp(log_odds).tolist())
    return ratio if np.isnan(log_odds[1]) else f"{ratio} ({lower} to {upper})"


def _effect_name(found: Coefficients, row: int, place: int) -> str:
    name, comparisons = literal(found.terms[place], 40), found.comparisons
    name += "" if found.is_flag[place] else f" (+{found.steps[place]:,g})"
    if len(comparisons.names) == 1:
        return name
    top, bottom = (literal(found.classes[pick(comparisons.weights[row])], 12) for pick in _ENDS)
    return f"{name} · {top} vs {bottom}"


def drift(ax: Axes, shifts: Sequence[Shift]) -> None:
    for size, colour in _SIZES.items():
        if rows := [row for row, shift in enumerate(shifts) if shift.size == size]:
            ax.barh(rows, [shifts[row].psi for row in rows], 0.65, color=colour, label=size)
    for limit in (MODERATE, LARGE):
        ax.axvline(limit, **GUIDE)
    name_rows(ax, (literal(shift.column, 40) for shift in shifts))
    widest = max(LARGE, *(shift.psi for shift in shifts))
    ax.set(xlim=(0, 1.25 * widest), xlabel="Population stability index (PSI)")
    legend(ax, "lower right")


def path(ax: Axes, alphas: Floats, coef: Floats, names: Sequence[str], ylabel: str) -> None:
    """`coef` is alphas × scores × terms, and the first terms are the ones to name."""
    ax.axhline(0, color=GREY, linewidth=0.9, zorder=1)
    # Of a term's scores, the one that it moves most stands for it.
    lines = np.take_along_axis(coef, np.abs(coef).max(axis=0).argmax(axis=0)[None, None], 1)[:, 0]
    for name, line, colour in zip(names, lines.T, COLOURS[:8], strict=False):
        ax.plot(alphas, line, color=colour, linewidth=1.4, label=literal(name))
    if len(names) > 8:
        ax.plot(alphas, lines[:, 8:], color=GREY, linewidth=0.6, alpha=0.6, zorder=1)
    _alpha_axis(ax, alphas)
    ax.set_ylabel(ylabel)
    if names:
        legend(ax, "upper left")


def tuned_path(ax: Axes, tuning: Tuning, schema: Schema) -> None:
    alphas, names = tuning.alphas[tuning.row], [schema.terms[at] for at in tuning.path_terms]
    coef = -tuning.path if schema.n_scores == 1 and schema.positive == 0 else tuning.path
    ax.axvline(alphas[tuning.chosen], **GUIDE)
    path(ax, alphas, coef, names, "Coefficient, for one SD of the term")


def cross_validation(ax: Axes, tuning: Tuning) -> None:
    curves = zip(tuning.l1_ratios, tuning.alphas, tuning.scores, strict=True)
    for row, (ratio, alphas, scores) in enumerate(curves):
        label = f"l1_ratio {ratio:g}" if len(tuning.l1_ratios) > 1 else None
        colour, is_chosen = COLOURS[row % len(COLOURS)], row == tuning.row
        ax.plot(alphas, scores, color=colour, linewidth=1.8 if is_chosen else 0.9, label=label)
        if is_chosen:
            band = scores - tuning.errors[row], scores + tuning.errors[row]
            ax.fill_between(alphas, *band, color=colour, alpha=0.18, linewidth=0)
    alphas, scores = tuning.alphas[tuning.row], tuning.scores[tuning.row]
    label = f"chosen: {alphas[tuning.chosen]:.3g}, keeps {tuning.n_kept[tuning.chosen]:,}"
    ax.axvline(alphas[tuning.chosen], label=label, **GUIDE)
    ax.plot(alphas[tuning.best], scores[tuning.best], "o", color=ORANGE, label="best")
    _alpha_axis(ax, tuning.alphas)
    ax.set_ylabel(f"{TITLES[tuning.scoring]}, out of fold")
    legend(ax, "lower right" if scores[tuning.best] > scores.mean() else "upper right")


def _alpha_axis(ax: Axes, alphas: Floats) -> None:
    positive = alphas[alphas > 0] if alphas.any() else np.ones(1)
    log_x(ax, 1.1 * positive.max(), positive.min() / 1.1)
    ax.set_xlabel("Penalty (alpha), from strong to weak")
