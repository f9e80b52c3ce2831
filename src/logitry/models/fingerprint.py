"""Whether some rows are those of a model's fit, told from the counts and means that it keeps."""

from __future__ import annotations

from typing import Literal, NamedTuple

import numpy as np

from logitry.arrays import Floats
from logitry.models.classifier import Classifier
from logitry.models.gaussian import GaussianModel
from logitry.models.logistic import LogisticModel
from logitry.models.logistic.design import weighted_by_class
from logitry.reductions.moments import Moments
from logitry.tables.census import Census
from logitry.tables.dataset import Dataset


class Origin(NamedTuple):
    """Rows are "alike" if they may be the training rows, with other labels, weights or rounding."""

    kind: Literal["training", "alike", "other"]
    difference: str = ""


def origin_of(model: Classifier, dataset: Dataset, moments: Moments) -> Origin:
    """`moments` are those of the rows. A part of the training rows cannot be told from others."""
    fitted, census = model.census, dataset.census
    difference = census_difference(model, census)
    if difference and census.n_used != fitted.n_used:
        return Origin("other", difference)
    if isinstance(model, LogisticModel) and model.loss and model.class_factors is not None:
        moments = weighted_by_class(dataset.batches, model.class_factors).fold(Moments.of)
    # This slack allows for values that were saved to fewer digits. The default does not.
    if not (moved := mean_difference(model, moments, in_sds=1e-5, relative=1e-7)):
        difference = difference or mean_difference(model, moments)
        return Origin("alike", difference) if difference else Origin("training")
    # Other weights move the means, so then only the classes' sizes are left to go by.
    is_reweighted = difference and census.class_rows == fitted.class_rows
    if difference and is_reweighted and (census.is_weighted or fitted.is_weighted):
        return Origin("alike", difference)
    return Origin("other", difference or moved)


def census_difference(model: Classifier, census: Census) -> str | None:
    fitted = model.census
    if census.n_used != fitted.n_used:
        return f"it used {fitted.n_used:,} rows, and these are {census.n_used:,}"
    if census.class_rows != fitted.class_rows:
        return "the classes have other sizes"
    if census.unseen or census.imputed != fitted.imputed:
        return "the levels or the gaps differ"
    if not np.allclose(census.class_weights, fitted.class_weights, rtol=1e-9, atol=0):
        return "the weights differ"
    return None


def mean_difference(
    model: Classifier, moments: Moments, in_sds: float = 1e-9, relative: float = 1e-13
) -> str | None:
    slack = in_sds * moments.sd + relative * np.abs(moments.mean)
    if (differs := np.abs(moments.mean - training_means(model)) > slack).any():
        return f"{model.schema.terms[differs.argmax()]!r} has another mean"
    return None


def training_means(model: Classifier) -> Floats:
    """Of the terms."""
    if isinstance(model, LogisticModel):
        return model.means
    assert isinstance(model, GaussianModel)
    return model.moments.shares @ model.means
