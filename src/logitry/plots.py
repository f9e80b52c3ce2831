"""The report's plots. Each draws on `ax`, or else on a new pyplot figure, and returns the axes.

Those of predictions take labels and probabilities, as in `roc(y, model.predict_proba(X))`, or a
fitted model and rows, as in `roc(model, X, y)`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from logitry.errors import InputError
from logitry.models.gaussian import GaussianModel
from logitry.models.logistic.path import Path
from logitry.models.logistic.tuning import Tuning
from logitry.reductions.moments import Moments
from logitry.report.coefficients import Coefficients
from logitry.report.plots import canvas, curves, inputs, outcomes, plane, terms
from logitry.report.review import HOW_TO_PROFILE, labelled
from logitry.selection.drift import measure_drift
from logitry.selection.evaluation import Evaluation
from logitry.tables.dataset import Dataset, conform
from logitry.tables.records import Roles

__all__ = [
    "calibration",
    "confusion",
    "cross_validation",
    "discriminant_plane",
    "drift",
    "gains",
    "ks",
    "odds_ratios",
    "path",
    "precision_recall",
    "roc",
    "scores",
    "thresholds",
]

_ARGUMENTS = """

    Give labels and probabilities, with `labels` for the order of their columns if it is not the
    sorted one. Or give a fitted model, X and y. `pos_label` picks the event, and `name` goes in
    the legend, to tell several models apart on one `ax`.
    """


def _of_predictions(draw: Callable[[Axes, Evaluation, str | None], None]) -> Callable[..., Axes]:
    def plot(
        labels_or_model: Any,
        probabilities_or_X: Any,
        /,
        y: Any = None,
        *,
        sample_weight: Any = None,
        offset: Any = None,
        labels: Any = None,
        pos_label: Any = None,
        name: str | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        given = labels_or_model, probabilities_or_X
        if inputs.is_model(labels_or_model):
            if labels is not None:
                raise InputError("A model knows the order of its classes. Leave out `labels`.")
            found = inputs.from_model(*given, Roles(y, sample_weight, offset), pos_label)
        elif y is not None or offset is not None:
            raise InputError(
                "`y` and `offset` go with a model. Give a model, X and y, or else just the labels "
                "and the probabilities."
            )
        else:
            found = inputs.from_probabilities(*given, sample_weight, labels, pos_label)
        return _drawn(ax, draw, found, name)

    plot.__name__ = plot.__qualname__ = draw.__name__
    plot.__doc__ = f"{draw.__doc__}{_ARGUMENTS}"
    return plot


roc = _of_predictions(curves.roc)
precision_recall = _of_predictions(curves.precision_recall)
gains = _of_predictions(curves.gains)
ks = _of_predictions(curves.ks)
thresholds = _of_predictions(curves.thresholds)
calibration = _of_predictions(outcomes.calibration)
scores = _of_predictions(outcomes.scores)
confusion = _of_predictions(outcomes.confusion)


def odds_ratios(
    model: Any, X: Any = None, *, most: int = 25, level: float = 0.95, ax: Axes | None = None
) -> Axes:
    """A forest plot of a linear model's strongest terms. Intervals show once `summary` has run.

    With X, each number's ratio is for a round step of about one SD, and otherwise for a step of 1.
    """
    own = inputs.fitted(model)
    if own.linear_form() is None:
        raise InputError(f"A {own.kind} model has no odds ratios. Fit a logistic one, or LDA.")
    moments = None if X is None else _unlabelled(own, X).batches.fold(Moments.of)
    return _drawn(ax, terms.odds_ratios, Coefficients.of(own, moments, level), _checked(most))


def drift(
    model: Any, X: Any, *, sample_weight: Any = None, most: int = 25, ax: Axes | None = None
) -> Axes:
    """The columns of X that have moved most since training, by their PSI. It needs no labels."""
    own = inputs.fitted(model)
    found = measure_drift(own, _unlabelled(own, X, sample_weight))
    if found.n_unknown and own.profile is None:
        raise InputError(HOW_TO_PROFILE)
    return _drawn(ax, terms.drift, found.shifts[: _checked(most)])


def path(model: Any, *, ax: Axes | None = None) -> Axes:
    """The coefficients against the penalty, from `LogisticRegressionCV` or `logistic_path`."""
    if not isinstance(model, Path):
        return _drawn(ax, terms.tuned_path, _tuning(model), inputs.fitted(model).schema)
    # Those that are in the model for longest are named, whatever their units.
    lengths = model.coefs.any(axis=1).sum(axis=0)
    order = np.lexsort((-np.abs(model.coefs).max(axis=(0, 1)), -lengths))[:100]
    names, rows = [model.terms[term] for term in order], np.argsort(model.alphas)
    coef = model.coefs[:, :, order][rows]
    return _drawn(ax, terms.path, model.alphas[rows], coef, names, "Coefficient")


def cross_validation(model: Any, *, ax: Axes | None = None) -> Axes:
    """The held-out score against the penalty, with one standard error on each side."""
    return _drawn(ax, terms.cross_validation, _tuning(model))


def discriminant_plane(
    model: Any, X: Any, y: Any = None, *, sample_weight: Any = None, ax: Axes | None = None
) -> Axes:
    """A sample of the rows along a Gaussian model's two best discriminants, or its only one."""
    if not isinstance(own := inputs.fitted(model), GaussianModel):
        raise InputError("Only a Gaussian model has discriminants. Fit LDA, QDA or naive Bayes.")
    return _drawn(ax, plane.plane, own, labelled(own, X, Roles(y, sample_weight)))


def _drawn(ax: Axes | None, draw: Callable[..., None], *arguments: Any) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(layout="constrained")
    draw(ax, *arguments)
    canvas.add_fallback_fonts(ax)
    return ax


def _unlabelled(model: Any, data: Any, sample_weight: Any = None) -> Dataset:
    dataset = conform(model.schema, data, Roles(sample_weight=sample_weight, offset=0))
    dataset.refuse_non_finite()
    return dataset


def _tuning(model: Any) -> Tuning:
    tuning: Tuning | None = getattr(inputs.fitted(model), "tuning", None)
    if tuning is None:
        raise InputError("No search chose this model's penalty. Fit `LogisticRegressionCV`.")
    return tuning


def _checked(most: int) -> int:
    if not isinstance(most, int | np.integer) or most < 1:
        raise InputError(f"`most` cannot be {most!r}. Give a whole number from 1 up.")
    return most
