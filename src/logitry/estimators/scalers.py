"""Z-scoring and min-max scaling as scikit-learn transformers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.exceptions import NotFittedError

from logitry.arrays import Floats
from logitry.errors import InputError, check_choice, warn
from logitry.models.rescaling import Affine, rescale
from logitry.models.scaling import Scaling, fit_scaling
from logitry.reductions.spread import Spread


def _nan_if_empty(spread: Spread, values: Floats) -> Floats:
    """NaN for a column that had no values."""
    return np.where(spread.weight > 0, values, np.nan)


def _divisor(spread: Spread, values: Floats) -> Floats:
    """1 for a constant column."""
    return _nan_if_empty(spread, np.where(values > 0, values, 1.0))


class _Scaler(OneToOneFeatureMixin, TransformerMixin, BaseEstimator, ABC):
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """NaNs are left out. A column that `y` or `sample_weight` names is not scaled."""
        return self._fit(X, y, sample_weight, None)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add rows, with the result of one `fit` on them all."""
        return self._fit(X, y, sample_weight, getattr(self, "scaling_", None))

    def _fit(self, X: Any, y: Any, sample_weight: Any, past: Scaling | None) -> Self:
        self._check_options()
        self._check_sparse(X)
        scaling, notices = fit_scaling(X, y, sample_weight, past)
        warn(notices, stacklevel=4)
        self.scaling_ = scaling
        return self

    def transform(self, X: Any, copy: bool | None = None) -> Any:
        """The same kind of thing as X. A frame keeps its index, and its other columns."""
        return self._apply(self._affine(self._spread), X, copy)

    def inverse_transform(self, X: Any, copy: bool | None = None) -> Any:
        """Back to the units of the fit."""
        return self._apply(self._affine(self._spread).inverse, X, copy)

    def _apply(self, affine: Affine, X: Any, copy: bool | None) -> Any:
        self._check_sparse(X)
        return rescale(self._scaling, affine, X, in_place=not (self.copy if copy is None else copy))

    def _check_sparse(self, X: Any) -> None:
        if issparse(X) and not self.__sklearn_tags__().input_tags.sparse:
            raise InputError(
                "This scaler would move the zeros of a sparse matrix, and so fill it. Use a "
                "StandardScaler with `with_mean=False`, or give a dense array."
            )

    @abstractmethod
    def _affine(self, spread: Spread) -> Affine: ...

    @abstractmethod
    def _check_options(self) -> None: ...

    @property
    def _scaling(self) -> Scaling:
        if not hasattr(self, "scaling_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted. Call `fit` first.")
        return self.scaling_

    @property
    def _spread(self) -> Spread:
        return self._scaling.spread

    @property
    def columns_(self) -> list[str]:
        """The columns that are scaled, in the order of the other attributes."""
        return list(self._scaling.columns)

    @property
    def n_features_in_(self) -> int:
        return len(self._scaling.header)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        if not self._scaling.is_named:
            raise AttributeError("The data of the fit had no column names.")
        return np.array(self._scaling.header, dtype=object)

    @property
    def n_samples_seen_(self) -> Any:
        """The total weight; one for each column if NaNs made them differ."""
        weight = self._spread.weight
        counts = weight.astype(np.int64) if (weight % 1 == 0).all() else weight.copy()
        return counts[0] if (counts == counts[0]).all() else counts

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class StandardScaler(_Scaler):
    """Z-scores: each column less its mean, over its SD (with divisor n).

    copy: False lets `transform` overwrite a NumPy array of floats.
    with_mean, with_std: False leaves out that step. A sparse matrix needs `with_mean=False`.
    """

    def __init__(self, *, copy: bool = True, with_mean: bool = True, with_std: bool = True) -> None:
        self.copy = copy
        self.with_mean = with_mean
        self.with_std = with_std

    @property
    def mean_(self) -> Floats:
        return _nan_if_empty(self._spread, self._spread.mean)

    @property
    def var_(self) -> Floats:
        with np.errstate(over="ignore"):
            return _nan_if_empty(self._spread, self._spread.sd**2)

    @property
    def scale_(self) -> Floats | None:
        """The SD, but 1 for a constant column."""
        return _divisor(self._spread, self._spread.sd) if self.with_std else None

    def _affine(self, spread: Spread) -> Affine:
        zeros, ones = np.zeros(len(spread.mean)), np.ones(len(spread.mean))
        origin = _nan_if_empty(spread, spread.mean) if self.with_mean else zeros
        return Affine(origin, _divisor(spread, spread.sd) if self.with_std else ones, zeros, ones)

    def _check_options(self) -> None:
        for name in ("copy", "with_mean", "with_std"):
            check_choice(name, getattr(self, name), (True, False))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = not self.with_mean
        return tags


class MinMaxScaler(_Scaler):
    """Maps each column's range onto `feature_range`. A row with weight zero does not count.

    copy: False lets `transform` overwrite a NumPy array of floats.
    clip: hold later values within `feature_range`.
    """

    def __init__(
        self, feature_range: tuple[float, float] = (0, 1), *, copy: bool = True, clip: bool = False
    ) -> None:
        self.feature_range = feature_range
        self.copy = copy
        self.clip = clip

    @property
    def data_min_(self) -> Floats:
        return _nan_if_empty(self._spread, self._spread.low)

    @property
    def data_max_(self) -> Floats:
        return _nan_if_empty(self._spread, self._spread.high)

    @property
    def data_range_(self) -> Floats:
        return self.data_max_ - self.data_min_

    @property
    def scale_(self) -> Floats:
        """`transform` gives X * scale_ + min_."""
        affine = self._affine(self._spread)
        return affine.width / affine.unit

    @property
    def min_(self) -> Floats:
        return self._affine(self._spread).start - self.data_min_ * self.scale_

    def _affine(self, spread: Spread) -> Affine:
        origin, (low, high) = _nan_if_empty(spread, spread.low), map(float, self.feature_range)
        start, width = np.full(len(origin), low), np.full(len(origin), high - low)
        bounds = (low, high) if self.clip else None
        return Affine(origin, _divisor(spread, spread.high - origin), start, width, bounds)

    def _check_options(self) -> None:
        for name in ("copy", "clip"):
            check_choice(name, getattr(self, name), (True, False))
        ends = np.asarray(self.feature_range)
        is_pair = ends.shape == (2,) and ends.dtype.kind in "fiu"
        if not (is_pair and -np.inf < ends[0] < ends[1] < np.inf):
            raise InputError(
                f"`feature_range` cannot be {self.feature_range!r}. Give two numbers, lower first."
            )
