"""LDA, QDA and naive Bayes as scikit-learn estimators."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import TransformerMixin, clone
from sklearn.exceptions import NotFittedError

from logitry.arrays import Floats
from logitry.errors import InputError, listing, warn
from logitry.estimators.base import BaseClassifier
from logitry.estimators.logistic import LogisticRegression
from logitry.models.density import Gaussian, known_classifier
from logitry.models.gaussian import (
    GaussianModel,
    GaussianOptions,
    LdaModel,
    NaiveBayesModel,
    QdaModel,
)
from logitry.models.gaussian.base import Evidence, ordered_priors
from logitry.models.gaussian.growth import check_incremental, with_rows
from logitry.models.transforming import per_row
from logitry.tables.cells import LevelIndex
from logitry.tables.columns import Label
from logitry.tables.records import Roles
from logitry.tables.schema import ColumnOptions, Missing, Schema
from logitry.tables.survey import event_of, reference_levels


class _Unsolved(NamedTuple):
    """What `partial_fit` has gathered, and the options of its last call."""

    evidence: Evidence
    options: GaussianOptions
    priors: Any
    positive: Label | None


class _GaussianClassifier(BaseClassifier):
    model_type: ClassVar[type[GaussianModel]]

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Estimate each class's Gaussian. `y` and `sample_weight` may name columns of X."""
        dataset = self._prepare(X, Roles(y, sample_weight))
        dataset.require_classes()
        options = replace(self._options(), priors=ordered_priors(self.priors, dataset.schema))
        self._keep(self.model_type.fit(dataset, options))
        self.__dict__.pop("_unsolved", None)
        return self

    def partial_fit(
        self, X: Any, y: Any = None, classes: Any = None, sample_weight: Any = None
    ) -> Self:
        """Add rows, with the result of one `fit` on them all. The algebra waits for first use.

        Classes and levels may first appear in any call. Labels outside `classes` are refused.
        """
        roles, options, past = Roles(y, sample_weight), self._options(), self._evidence
        if past is None or (y is None and self.formula is None):
            # The event's class may not have come yet.
            dataset = clone(self).set_params(positive=None)._prepare(X, roles, is_partial=True)
            check_incremental(dataset.schema)
            evidence = self.model_type.gather(dataset, options)
        else:
            fixed = self._columns_with_references(past.schema)
            evidence = with_rows(self.model_type, past, X, roles, options, fixed)
        if classes is not None:
            allowed = LevelIndex(np.asarray(classes).tolist())
            if others := [label for label in evidence.schema.classes if allowed.find(label) < 0]:
                raise InputError(f"`classes` lacks {listing(others)}. Add them, or leave it out.")
        self._unsolved = _Unsolved(evidence, options, self.priors, self.positive)
        self.__dict__.pop("model_", None)
        return self

    def _columns_with_references(self, schema: Schema) -> list[str]:
        """Those whose reference level was chosen, and so must stay when new levels come."""
        references = reference_levels(ColumnOptions(self.categorical))
        chosen = (column for column, level in references.items() if level is not None)
        return [each if isinstance(each, str) else schema.positions[each] for each in chosen]

    @cached_property
    def model_(self) -> GaussianModel:
        """The frozen model. `fit` sets it; after `partial_fit` it is solved for here."""
        evidence, options, priors, positive = self._unsolved
        classes = evidence.schema.classes
        if len(classes) < 2:
            raise NotFittedError(
                f"The rows so far have only one class, {listing(classes)}. Give `partial_fit` "
                "rows of another."
            )
        schema = replace(evidence.schema, positive=event_of(positive, classes))
        options = replace(options, priors=ordered_priors(priors, schema))
        self.model_type.check_options(options, schema)
        model = self.model_type.from_evidence(evidence._replace(schema=schema), options)
        warn(model.notices, stacklevel=7)
        return model

    @property
    def _model(self) -> Any:
        return self.model_ if self.__sklearn_is_fitted__() else super()._model

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self) or "_unsolved" in vars(self)

    @property
    def _evidence(self) -> Evidence | None:
        if "_unsolved" in vars(self):
            return self._unsolved.evidence
        model = vars(self).get("model_")
        return model and Evidence(model.schema, model.census, model.moments)

    def _options(self) -> GaussianOptions:
        """Without the priors, whose order depends on the classes."""
        own = {name: getattr(self, name) for name in self.model_type.takes}
        return GaussianOptions(unbiased=self.unbiased, **own)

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

    def to_logistic(self) -> LogisticRegression:
        """A fitted logistic regression with these coefficients, and so these probabilities."""
        return LogisticRegression.from_model(self._model.to_logistic())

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
