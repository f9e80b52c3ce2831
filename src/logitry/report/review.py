"""All that a report finds out about a model on some rows, before any of it is put into words."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from logitry import progress
from logitry.arrays import Floats
from logitry.errors import InputError, check_choice, listing
from logitry.inference.analysis import Analysis, Assumptions
from logitry.inference.distributions import check_level
from logitry.inference.summary import summarise
from logitry.inference.validity import WITHHELD, obstacle
from logitry.metrics.uncertainty import WeightKind
from logitry.models.classifier import Classifier
from logitry.models.fingerprint import Origin, origin_of
from logitry.models.gaussian import GaussianModel
from logitry.models.logistic import LogisticModel
from logitry.models.profiling import profiled
from logitry.reductions.moments import Moments
from logitry.report.coefficients import Coefficients
from logitry.selection.drift import Drift, measure_drift
from logitry.selection.evaluation import Evaluation, evaluate
from logitry.tables.census import Census
from logitry.tables.dataset import Dataset, conform
from logitry.tables.records import Roles
from logitry.text import Grid

HOW_TO_PROFILE = (
    "The model holds no summary of its training columns of numbers, so their drift is unknown. To "
    "add one, call its `report` on the training rows in Python and save it again, "
    "or fit it on the command line."
)
# Beyond this, the covariance would take longer than all the rest of the report.
_MOST_COEFFICIENTS = 1000
# Training rows count as sampled by class if some odds are this many times the base rates'.
_SAMPLED_ODDS = 1.25


@dataclass(frozen=True, kw_only=True, eq=False)
class Review:
    model: Classifier  # with whatever the training rows have added to it
    dataset: Dataset
    evaluation: Evaluation
    origin: Origin
    moments: Moments
    coefficients: Coefficients | None
    drift: Drift | None  # None on the training rows, or for a model that had none
    assumptions: list[str | Grid]  # in words; only for a Gaussian model
    unmet: list[str]  # those of them that the model makes and the rows do not meet

    @property
    def is_held_out(self) -> bool:
        return self.origin.kind == "other"


def labelled(model: Classifier, data: Any, roles: Roles) -> Dataset:
    """The labels are in the fit's target column, unless they are given."""
    if roles.y is None and model.schema.target is None:
        raise InputError("The rows have no labels. Give `y` too.")
    y = model.schema.target if roles.y is None else roles.y
    return conform(model.schema, data, roles._replace(y=y))


def review(
    model: Classifier, dataset: Dataset, weights: WeightKind | None = None, level: float = 0.95
) -> Review:
    check_choice("weights", weights, (None, "counts", "sampling"))
    check_level(level)
    progress.report("Scoring", 0)
    dataset = replace(dataset, options=replace(dataset.options, weights=weights))
    found = evaluate(model, dataset, weights=weights, level=level)
    found.metric("log_loss")  # refuses a table in which no row can be used
    moments = dataset.fold(Moments.of)
    origin, drift = origin_of(model, dataset, moments), None
    coefficients = None if model.linear_form() is None else Coefficients.of(model, moments, level)
    if origin.kind == "training" and coefficients and isinstance(model, LogisticModel):
        model, coefficients, origin = _inferred(model, dataset, coefficients)
    if origin.kind == "training":
        model = profiled(model, dataset)
    elif model.census.n_used:
        drift = measure_drift(model, dataset, weights)
    if origin.kind != "other":
        seen = "has" if origin.kind == "training" else "may have"
        found = replace(
            found, rows="training", why_no_intervals=f"the model {seen} seen these rows"
        )
    if (shares := _true_shares(model, found.census)) is not None:
        found = found.reweighted(shares)
    assumptions, unmet = _assumptions(model, dataset)
    return Review(
        model=model,
        dataset=dataset,
        evaluation=found,
        origin=origin,
        moments=moments,
        coefficients=coefficients,
        drift=drift,
        assumptions=assumptions,
        unmet=unmet,
    )


def _true_shares(model: Classifier, census: Census) -> Floats | None:
    """The model's base rates, if these rows were sampled by class as the training rows were.

    Taken as they come, such rows would make right probabilities look wrong.
    """
    true = np.array(model.decision.base_rates)
    if not true.size and isinstance(model, GaussianModel) and model.has_own_priors:
        true = model.priors
    if not true.size or not model.census.n_used:
        return None
    trained, here = (np.divide(each.class_weights, each.weight) for each in (model.census, census))
    tilt = np.log(trained) - np.log(np.maximum(true, 1e-300))
    # The sum is the log-likelihood ratio of the two sets of shares, for one of these rows.
    return true if np.ptp(tilt) > np.log(_SAMPLED_ODDS) and here @ tilt > 0 else None


def _inferred(
    model: LogisticModel, dataset: Dataset, plain: Coefficients
) -> tuple[LogisticModel, Coefficients, Origin]:
    """A covariance that the model holds is kept, since its user may have made it robust."""
    weights, origin = dataset.options.weights, Origin("training")
    if obstacle(model) or (model.covariance and not model.firth):
        return model, plain, origin
    if model.coef.size > _MOST_COEFFICIENTS and not model.covariance:
        why = f"with over {_MOST_COEFFICIENTS:,} coefficients, only `summary` works them out."
        return model, replace(plain, note=WITHHELD + why), origin
    if dataset.census.is_weighted and weights is None:
        why = "`weights` does not say if the rows' weights are counts or sampling weights."
        return model, plain if model.covariance else replace(plain, note=WITHHELD + why), origin
    try:
        kept = dataset.with_batches(dataset.batches.keep())
        analysis = Analysis(model, kept, Assumptions(weights))
    except InputError:  # the counts and the means agree, so it was the loss that did not
        return model, plain, Origin("alike", "the labels or the offset differ")
    summary = summarise(analysis, level=plain.level)
    found = replace(plain, flaws=dict(analysis.flaws)).with_figures_of(summary)
    return replace(model, covariance=model.covariance or summary.covariance), found, origin


def _assumptions(model: Classifier, dataset: Dataset) -> tuple[list[str | Grid], list[str]]:
    if not isinstance(model, GaussianModel):
        return [], []
    from logitry.selection.assumptions import check_assumptions
    from logitry.selection.describing import describe_assumptions

    sizes = zip(model.schema.classes, dataset.census.class_rows, strict=True)
    if absent := [label for label, size in sizes if not size]:
        return [
            f"The checks need rows of every class, and there are none of {listing(absent)}."
        ], []
    checks = check_assumptions(dataset)
    words, unmet = [*describe_assumptions(checks)], []
    if checks.are_normal is False:
        unmet.append("the terms are not Gaussian within each class")
    if model.kind != "lda":
        words.append("This model gives each class its own variances, so it needs no equal ones.")
    elif checks.share_covariance is False:
        unmet.append("the classes do not share one covariance")
    return words, unmet
