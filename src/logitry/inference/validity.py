"""When a figure would not be valid, and what the user is told in its place."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial

import numpy as np

from logitry.arrays import Array, Floats, Ints, namespace, to_host
from logitry.blocks.batch import Batch
from logitry.blocks.block import Block
from logitry.errors import InputError, listing
from logitry.models.fingerprint import census_difference, mean_difference
from logitry.models.logistic import LogisticModel
from logitry.models.logistic.covariance import Flaw
from logitry.models.logistic.design import Design
from logitry.models.logistic.objective import MOST_DENSE
from logitry.reductions.likelihood import indicators
from logitry.tables.census import Census
from logitry.tables.dataset import Dataset

WITHHELD = "Standard errors, p-values and intervals are withheld: "
UNSOLVED = "no convergence"

_FLAWS = {
    UNSOLVED: "a refit failed, or found another peak in the likelihood. Look for outliers.",
    "aliased": "earlier terms determine it, so it has no estimate of its own.",
    "separating": "it has no finite estimate, so any value shown comes from the weak prior.",
    "one cluster": "it rests on a single cluster, so its clustered error would be far too small.",
    "no derivative": "the formula jumps or is infinitely steep in it. Make it a category instead.",
}


def obstacle(model: LogisticModel) -> str | None:
    """Why no figure of uncertainty is valid, where the model alone shows that."""
    if model.loss is None:
        return (
            "these coefficients were not fitted by maximum likelihood. Fit a logistic regression "
            "to the rows."
        )
    if model.alpha:
        return (
            "a penalty biases the coefficients toward zero. For inference, fit without `alpha`"
            + (", perhaps with `firth=True`." if model.schema.n_scores == 1 else ".")
        )
    if model.census.imputed:
        return (
            f"values were imputed in {listing(list(model.census.imputed))}, which can make a null "
            'effect significant. For inference, fit with `missing="drop"`.'
        )
    if not model.converged:
        return "the fit did not converge. Give it more steps."
    if model.coef.size > MOST_DENSE:
        return (
            f"a covariance matrix takes up to {MOST_DENSE:,} coefficients, and there are "
            f"{model.coef.size:,}. Use fewer columns or levels."
        )
    return None


def flaws_of_fit(model: LogisticModel, dataset: Dataset) -> dict[int, Flaw]:
    """By the coefficients' places, the intercept's being 0."""
    flaws: dict[int, Flaw] = {} if model.alpha else {1 + term: "aliased" for term in model.aliased}
    flaws |= {1 + term: "separating" for term in model.separating}
    if model.separating and model.fit_intercept:
        # The rows that no separating term touches pin the intercept down, if all classes are there.
        count = partial(_untouched, np.array(model.separating), len(model.schema.classes))
        if not dataset.batches.fold(count).all():
            flaws[0] = "separating"
    return flaws


def _untouched(terms: Ints, n_classes: int, batch: Batch) -> Floats:
    xp = namespace(batch.labels)
    is_counted = ~has_any(batch.block, terms) & indicators(batch, n_classes)
    return to_host(xp.astype(is_counted, xp.float64) @ batch.weights)


def has_any(block: Block, terms: Ints) -> Array:
    """Whether each row has one of these terms other than zero. A random sum of them tells."""
    mixture = np.random.default_rng(0).uniform(1, 2, (1, len(terms)))
    return block.select(terms).times(mixture)[0, :] != 0


def flaw_among(flaws: Mapping[int, Flaw], places: Iterable[int]) -> str:
    """The first flaw of any of these coefficients, or ''."""
    return next((flaws[place] for place in places if place in flaws), "")


def flaw_notes(remarks: Iterable[str]) -> tuple[str, ...]:
    return tuple(
        f"Where a term is marked {remark!r}, {_FLAWS[remark]}"
        for remark in dict.fromkeys(remarks)
        if remark in _FLAWS
    )


def check_census(model: LogisticModel, census: Census) -> None:
    if model.census.is_weighted and not census.is_weighted:
        raise other_rows("it had `sample_weight`, and these have none")
    if difference := census_difference(model, census):
        raise other_rows(difference)


def check_means(model: LogisticModel, design: Design) -> None:
    if difference := mean_difference(model, design.moments):
        raise other_rows(difference)


def check_loss(model: LogisticModel, loss: float) -> None:
    if not matches_loss(model, loss):
        raise other_rows("the labels or the offset differ, or are in another order than the rest")


def matches_loss(model: LogisticModel, loss: float) -> bool:
    assert model.loss is not None
    # A solver's last step is not evaluated, so the loss that it records is good to that gain.
    last_gain = np.abs(np.diff(model.history.loss[-2:])).sum()
    return bool(abs(loss - model.loss) <= 1e-9 * model.loss + last_gain)


def other_rows(difference: str) -> InputError:
    return InputError(
        f"These are not the rows that the model was fitted on: {difference}. Inference holds for "
        "those alone, so give the data, labels, weights and offset of the fit."
    )
