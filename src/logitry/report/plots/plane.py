"""The rows along Fisher's discriminants: the directions that best part a Gaussian model's means."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes

from logitry.arrays import Floats, Ints, to_host
from logitry.blocks.batch import Batch
from logitry.models.gaussian import GaussianModel, GaussianOptions, LdaModel
from logitry.models.gaussian.base import Evidence
from logitry.models.gaussian.covariance import reciprocal
from logitry.models.gaussian.lda import discriminants
from logitry.reductions.profile import sampled
from logitry.report.plots.canvas import COLOURS, legend, literal
from logitry.tables.dataset import Dataset

_POINTS, _ROWS_IN_HISTOGRAMS = 1500, 20_000
_MOST_NAMED = 30


def plane(ax: Axes, model: GaussianModel, dataset: Dataset) -> None:
    axes, explained = _leading_axes(model)
    is_flat = len(axes) < 2 or not explained[1]
    census, origin = dataset.census, axes @ (model.priors @ model.means)
    # Each class gets an equal part of the sample, so that a rare one shows.
    each = (_ROWS_IN_HISTOGRAMS if is_flat else _POINTS) / len(model.priors)
    units = np.where(np.greater(census.class_rows, each), np.divide(census.class_weights, each), 0)
    parts = dataset.batches.fold(partial(_projected, axes, units))
    points, labels, weights = map(np.concatenate, zip(*parts, strict=True))
    points, means = points - origin, model.means @ axes.T - origin
    names = [literal(label, 16) for label in model.schema.classes]
    titles = [
        f"Discriminant {n} ({share:.0%} of the spread)" for n, share in enumerate(explained, 1)
    ]
    if is_flat:
        _histograms(ax, points[:, 0], labels, weights, names)
        ax.set(xlabel="Discriminant, in SDs within a class", ylabel="Density")
    else:
        _scatter(ax, points, labels, means, names)
        ax.set(xlabel=titles[0], ylabel=titles[1])


def _leading_axes(model: GaussianModel) -> tuple[Floats, Floats]:
    """Up to two, for the covariance pooled over the classes, and their shares of the spread."""
    moments, count = model.moments, min(len(model.priors) - 1, model.means.shape[1], 2)
    if moments.form == "diagonal":
        gaps = model.means - model.priors @ model.means
        slopes = gaps * reciprocal(moments.within / moments.weights.sum())
        return discriminants(slopes, slopes @ gaps.T, model.priors, count)
    if not isinstance(model, LdaModel) or len(model.axes) < count:
        if moments.form == "separate":
            moments = replace(moments, form="pooled", scatter=moments.scatter.sum(axis=0))
        options = GaussianOptions(tuple(model.priors.tolist()), model.options.shrinkage)
        model = LdaModel.from_evidence(Evidence(model.schema, model.census, moments), options)
    return model.axes[:count], model.explained[:count]


def _projected(axes: Floats, units: Floats, batch: Batch) -> list[tuple[Floats, Ints, Floats]]:
    labels = to_host(batch.labels)
    rows, weights = sampled(batch.start, to_host(batch.weights), units[labels])
    if not len(rows):
        return [(np.zeros((0, len(axes))), labels[rows], weights)]
    return [(to_host(batch.block.take(rows).times(axes)).T, labels[rows], weights)]


def _histograms(ax: Axes, values: Floats, labels: Ints, weights: Floats, names: list[str]) -> None:
    low, high = np.quantile(values, [0.001, 0.999])
    fewest = np.unique_counts(labels).counts.min()
    edges = np.linspace(low - 0.5, high + 0.5, int(np.clip(1.5 * fewest**0.5, 20, 60)))
    for place, colour in zip(np.unique(labels)[: len(COLOURS)], COLOURS, strict=False):
        own = labels == place
        heights = np.histogram(values[own], edges, weights=weights[own])[0]
        heights = heights / (weights[own].sum() * (edges[1] - edges[0]))
        ax.stairs(heights, edges, fill=True, color=colour, alpha=0.25)
        ax.stairs(heights, edges, color=colour, linewidth=1.3, label=names[place])
    legend(ax, "upper right")


def _scatter(ax: Axes, points: Floats, labels: Ints, means: Floats, names: list[str]) -> None:
    for first, colour in enumerate(COLOURS[: len(names)]):
        own = points[labels % len(COLOURS) == first]
        ax.plot(*own.T, "o", color=colour, markersize=3.5, markeredgewidth=0, alpha=0.55)
    for name, (x, y), colour in zip(names * (len(names) <= _MOST_NAMED), means, cycle(COLOURS)):
        box = {"boxstyle": "round,pad=0.25", "facecolor": "white", "edgecolor": colour}
        ax.text(x, y, name, ha="center", va="center", fontsize="small", bbox=box, clip_on=True)
    ax.update_datalim(means)
    ax.autoscale_view()
