"""LDA, QDA and naive Bayes as scikit-learn estimators."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import TransformerMixin

from logitry.arrays import Floats
from logitry.estimators.base import BaseClassifier
from logitry.models.density import Gaussian, known_classifier
from logitry.models.gaussian import (
    GaussianModel,
    GaussianOptions,
    LdaModel,
    NaiveBayesModel,
    QdaModel,
)
from logitry.models.gaussian.base import ordered_priors
from logitry.models.transforming import per_row
from logitry.tables.columns import Label
from logitry.tables.records import Roles
from logitry.tables.schema import Missing, Schema


class _GaussianClassifier(BaseClassifier):
    model_type: ClassVar[type[GaussianModel]]

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Estimate each class's Gaussian. `y` and `sample_weight` may name columns of X."""
        dataset = self._prepare(X, Roles(y, sample_weight))
        dataset.require_classes()
        return self._keep(self.model_type.fit(dataset, self._options(dataset.schema)))

    def _options(self, schema: Schema) -> GaussianOptions:
        own = {name: getattr(self, name) for name in self.model_type.takes}
        return GaussianOptions(ordered_priors(self.priors, schema), unbiased=self.unbiased, **own)

    @staticmethod
    def _options_of(model: GaussianModel) -> dict[str, Any]:
        options = asdict(model.options)
        return {name: options[name] for name in ("priors", "unbiased", *model.takes)}

    @property
    def means_(self) -> Floats:
        """Classes × terms."""
        return np.array(self._model.means)

    @property
    def priors_(self) -> Floats:
        return np.array(self._model.priors)

    @property
    def class_count_(self) -> Floats:
        """Each class's total weight."""
        return np.array(self._model.moments.weights)


class LinearDiscriminantAnalysis(TransformerMixin, _GaussianClassifier):
    """Gaussian classes that share one covariance.

    priors: a probability for each class, in order or by label. By default, the classes' shares.
    shrinkage: how far to shrink the correlations toward zero, from 0 to 1, or "auto". By default
        none, unless there are under two rows to a term.
    unbiased: divide the scatter by n - K, as R does, in place of n.
    n_components: how many discriminants `transform` gives. By default, all.
    """

    model_type = LdaModel

    def __init__(
        self,
        *,
        priors: Any = None,
        shrinkage: float | str | None = None,
        unbiased: bool = False,
        n_components: int | None = None,
        categorical: Any = None,
        missing: Missing = "error",
        formula: str | None = None,
        positive: Label | None = None,
    ) -> None:
        self.priors = priors
        self.shrinkage = shrinkage
        self.unbiased = unbiased
        self.n_components = n_components
        self.categorical = categorical
        self.missing = missing
        self.formula = formula
        self.positive = positive

    @property
    def coef_(self) -> Floats:
        return np.array(self._model.coef[:, 1:])

    @property
    def intercept_(self) -> Floats:
        return np.array(self._model.coef[:, 0])

    @property
    def covariance_(self) -> Floats:
        """Terms × terms, after any shrinking. It is computed when asked for."""
        return np.asarray(self._model.covariance())

    @property
    def shrinkage_(self) -> float:
        return float(self._model.shrinkage)

    @property
    def scalings_(self) -> Floats:
        """Terms × components: the directions that `transform` projects on."""
        return np.array(self._model.axes.T)

    @property
    def explained_variance_ratio_(self) -> Floats:
        return np.array(self._model.explained)

    def transform(self, X: Any) -> Any:
        """Each row's coordinates on Fisher's discriminants, the most telling first."""
        return per_row(self._model.schema, X, self._model.project)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        return np.array([f"LD{axis + 1}" for axis in range(len(self._model.axes))], dtype=object)


class QuadraticDiscriminantAnalysis(_GaussianClassifier):
    """Gaussian classes, each with its own covariance.

    priors: a probability for each class, in order or by label. By default, the classes' shares.
    shrinkage: how far to shrink each class's correlations toward zero, from 0 to 1, or "auto".
    unbiased: divide each scatter by its class's n - 1, as R does, in place of n.
    """

    model_type = QdaModel

    def __init__(
        self,
        *,
        priors: Any = None,
        shrinkage: float | str | None = None,
        unbiased: bool = False,
        categorical: Any = None,
        missing: Missing = "error",
        formula: str | None = None,
        positive: Label | None = None,
    ) -> None:
        self.priors = priors
        self.shrinkage = shrinkage
        self.unbiased = unbiased
        self.categorical = categorical
        self.missing = missing
        self.formula = formula
        self.positive = positive

    @property
    def covariance_(self) -> Floats:
        """Classes × terms × terms, after any shrinking and borrowing."""
        return np.asarray(self._model.covariances())

    @property
    def shrinkage_(self) -> Floats:
        """One for each class."""
        return np.array(self._model.shrinkages)


class GaussianNB(_GaussianClassifier):
    """Gaussian classes within which the terms are independent.

    priors: a probability for each class, in order or by label. By default, the classes' shares.
    unbiased: divide each scatter by its class's n - 1, as R does, in place of n.
    """

    model_type = NaiveBayesModel

    def __init__(
        self,
        *,
        priors: Any = None,
        unbiased: bool = False,
        categorical: Any = None,
        missing: Missing = "error",
        formula: str | None = None,
        positive: Label | None = None,
    ) -> None:
        self.priors = priors
        self.unbiased = unbiased
        self.categorical = categorical
        self.missing = missing
        self.formula = formula
        self.positive = positive

    @property
    def var_(self) -> Floats:
        """Classes × terms, after any borrowing."""
        return np.asarray(self._model.variances())


def bayes_classifier(
    gaussians: Mapping[Any, Gaussian], priors: Any = None
) -> QuadraticDiscriminantAnalysis:
    """A fitted classifier from each label's known distribution.

    `priors` go by label, or in the order of `gaussians`. By default they are equal.
    """
    return QuadraticDiscriminantAnalysis.from_model(known_classifier(gaussians, priors))
