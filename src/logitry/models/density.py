"""The Gaussian distribution, in one dimension or many."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from array_api_compat import is_dask_array
from numpy.typing import ArrayLike

from logitry.arrays import Array, Floats, namespace
from logitry.blocks.block import Block
from logitry.blocks.distances import whitened_distances
from logitry.errors import InputError, listing
from logitry.models.gaussian.base import (
    GaussianOptions,
    counted_as_rows,
    gather_moments,
    ordered_priors,
)
from logitry.models.gaussian.covariance import require_memory, whiten
from logitry.models.gaussian.qda import QdaModel
from logitry.models.scoring import as_logits
from logitry.models.transforming import per_row
from logitry.reductions.class_moments import ClassMoments
from logitry.tables.dataset import prepare
from logitry.tables.memory import positional_names
from logitry.tables.records import Roles
from logitry.tables.schema import ColumnOptions, Schema


class Gaussian:
    """N(mean, covariance). Two numbers make a Gaussian in one dimension: a mean and a variance.

    With a vector of means, `covariance` is a matrix, a variance for each, or one for all.
    """

    def __init__(self, mean: ArrayLike, covariance: ArrayLike) -> None:
        centre, spread = np.array(mean, np.float64), np.array(covariance, np.float64)
        size = centre.size
        if centre.ndim > 1 or not size or spread.shape not in ((), (size,), (size, size)):
            raise InputError(
                f"The mean has the shape {centre.shape} and the covariance {spread.shape}. Give "
                "two numbers, or p means and a p × p matrix."
            )
        if not (np.isfinite(centre).all() and np.isfinite(spread).all()):
            raise InputError("The mean or the covariance holds a NaN or an infinity. Correct it.")
        self._is_scalar = centre.ndim == 0
        self._mean = centre.reshape(size)
        self._covariance = spread if spread.ndim == 2 else spread * np.eye(size)
        self._mean.flags.writeable = self._covariance.flags.writeable = False
        self._schema = Schema(columns=positional_names(size), is_named=False)
        self._whitening = _whitening_of(self._covariance)

    @classmethod
    def fit(cls, X: Any, sample_weight: Any = None, *, unbiased: bool = False) -> Gaussian:
        """The maximum-likelihood estimate. `unbiased` divides by n - 1 in place of n."""
        is_scalar = _dimensions(X) == 1
        data = _as_column(X) if is_scalar else X
        dataset = prepare(data, Roles(sample_weight=sample_weight), ColumnOptions())
        schema = dataset.schema
        if schema.categories:
            raise InputError(
                f"A Gaussian takes numbers, and {listing([*schema.categories])} held none. Leave "
                "those columns out."
            )
        size = len(schema.terms)
        require_memory(size**2, f"The covariance matrix of {size:,} columns", "Use fewer.")
        moments = gather_moments(dataset, "pooled")
        census = replace(dataset.census, class_weights=tuple(moments.weights.tolist()))
        moments = counted_as_rows(moments, census)
        kept, _ = whiten(moments.scatter, census.n_used - 1)
        if len(kept) < size:
            names = listing([schema.terms[term] for term in np.setdiff1d(range(size), kept)])
            raise InputError(
                f"The rows have no density, because some columns are constant or set by earlier "
                f"ones: {names}. Leave those out, or add rows."
            )
        mean = moments.means[0, 0] if is_scalar else moments.means[0]
        fitted = cls(mean, moments.scatter / (census.sample_size - bool(unbiased)))
        fitted._schema = schema
        return fitted

    @property
    def mean(self) -> float | Floats:
        return float(self._mean[0]) if self._is_scalar else self._mean

    @property
    def covariance(self) -> float | Floats:
        return float(self._covariance[0, 0]) if self._is_scalar else self._covariance

    def logpdf(self, x: Any) -> Any:
        """The log density of one point, or of each row. In one dimension, of each number."""
        size, dimensions = len(self._mean), _dimensions(x)
        if dimensions == 1 and not self._is_scalar and np.shape(x) == (size,):
            by_name = self._schema.is_named and hasattr(x, "to_frame") and hasattr(x, "index")
            return self.logpdf(x.to_frame().T if by_name else _as_column(x).T)[0]
        if dimensions == 2 and not self._is_scalar:
            return per_row(self._schema, x, self._log_densities, as_logits)
        if size > 1:
            raise InputError(
                f"This Gaussian has {size} dimensions, but x has the shape {np.shape(x)}. Give one "
                "point, or a row for each."
            )
        schema, shape = replace(self._schema, is_named=False), np.shape(x)
        logs = per_row(schema, _as_column(x), self._log_densities, as_logits)
        return logs if dimensions == 1 else namespace(logs).reshape(logs, shape)[()]

    def pdf(self, x: Any) -> Any:
        """The density. In many dimensions it underflows long before `logpdf` does."""
        logs = self.logpdf(x)
        return namespace(logs).exp(logs)

    def sample(self, n: int = 1, random_state: Any = None) -> Floats:
        """n draws, one to a row. `random_state` is a seed or a NumPy generator."""
        noise = np.random.default_rng(random_state).standard_normal((n, len(self._mean)))
        draws: Floats = noise @ np.linalg.cholesky(self._covariance).T
        draws += self._mean
        return draws[:, 0] if self._is_scalar else draws

    def _log_densities(self, block: Block) -> Array:
        peak = np.log(self._whitening.diagonal() / np.sqrt(2 * np.pi)).sum()
        distances = whitened_distances(block, self._mean[None], self._whitening[None])
        return float(peak) - 0.5 * distances

    def __repr__(self) -> str:
        return f"Gaussian(mean={self.mean!r}, covariance={self.covariance!r})"


def _whitening_of(covariance: Floats) -> Floats:
    spreads = np.sqrt(np.abs(covariance.diagonal()))
    is_symmetric = (np.abs(covariance - covariance.T) <= 1e-6 * np.outer(spreads, spreads)).all()
    kept, whitening = whiten(covariance)
    if not is_symmetric or len(kept) < len(covariance):
        raise InputError(
            "The covariance must be symmetric and positive definite; in one dimension, above "
            "zero. Check it, and leave out any dimension that the others determine."
        )
    return whitening


def _dimensions(x: Any) -> int:
    """Frames and files have two."""
    if hasattr(type(x), "columns") or hasattr(x, "paths"):
        return 2
    first = x[0] if isinstance(x, list | tuple) and x else x
    return 2 if isinstance(first, str | os.PathLike) else len(np.shape(x))


def _as_column(x: Any) -> Any:
    array = x if hasattr(x, "device") or is_dask_array(x) else np.asarray(x)
    return namespace(array).reshape(array, (-1, 1))


def known_classifier(gaussians: Mapping[Any, Gaussian], priors: Any) -> QdaModel:
    """Bayes' rule over known distributions. A sequence of priors is in the mapping's order."""
    if len(gaussians) < 2 or not all(isinstance(each, Gaussian) for each in gaussians.values()):
        raise InputError("Give a dict from each of at least two labels to its `Gaussian`.")
    by_label = {np.asarray(label).item(): each for label, each in gaussians.items()}
    if len({isinstance(label, str) for label in by_label}) > 1:
        raise InputError(f"The labels {listing([*by_label])} mix numbers and text. Use one type.")
    classes = tuple(sorted(by_label))
    members = [by_label[label] for label in classes]
    named = [each._schema for each in members if each._schema.is_named]
    if len({len(each._mean) for each in members}) > 1 or len({s.columns for s in named}) > 1:
        raise InputError("The Gaussians must have the same dimensions, in the same order.")
    schema = replace((named or [members[0]._schema])[0], classes=tuple(by_label))
    as_given = ordered_priors(priors, schema) or [1 / len(classes)] * len(classes)
    shares = np.array([as_given[schema.classes.index(label)] for label in classes])
    means, covariances, whitening = (
        np.stack([getattr(each, name) for each in members])
        for name in ("_mean", "_covariance", "_whitening")
    )
    return QdaModel(
        schema=replace(schema, classes=classes, positive=1 if len(classes) == 2 else None),
        options=GaussianOptions(priors=tuple(shares.tolist())),
        moments=ClassMoments("separate", np.ones(len(classes)), means, covariances),
        priors=shares,
        whitening=whitening,
        constants=np.log(shares) + np.log(whitening.diagonal(0, 1, 2)).sum(axis=1),
        shrinkages=np.zeros(len(classes)),
        borrowed=np.zeros(len(classes)),
    )
