"""What all of our scikit-learn classifiers share. Each holds one frozen model, `model_`."""

from __future__ import annotations

import os
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import DataConversionWarning, NotFittedError

from logitry.atomic import replacing
from logitry.errors import InputError, warn
from logitry.estimators.deciding import DecidingMixin
from logitry.models import scoring
from logitry.models.classifier import Classifier
from logitry.tables.dataset import Dataset, conform, prepare
from logitry.tables.pairing import check_order
from logitry.tables.records import Roles
from logitry.tables.schema import ColumnOptions

if TYPE_CHECKING:
    from logitry.models.reasons import Explanation
    from logitry.report.page import Report


class BaseClassifier(DecidingMixin, ClassifierMixin, BaseEstimator):
    """Subclasses take `categorical`, `missing`, `formula` and `positive`."""

    model_type: ClassVar[type[Classifier]]

    model_: Any

    @classmethod
    def from_model(cls, model: Classifier) -> Self:
        """A fitted estimator, with the options that would fit the same model again."""
        schema = model.schema
        references = {name: category.levels[0] for name, category in schema.categories.items()}
        is_default_event = schema.positive == (1 if len(schema.classes) == 2 else None)
        estimator = cls(
            categorical=references or None,
            missing=schema.missing,
            formula=schema.formula and schema.formula.text,
            positive=None if is_default_event else schema.classes[schema.positive or 0],
            **cls._options_of(model),
        )
        estimator.model_ = model
        return estimator

    @staticmethod
    def _options_of(model: Any) -> dict[str, Any]:
        return {}

    def _prepare(self, X: Any, roles: Roles, *, is_partial: bool = False) -> Dataset:
        if isinstance(X, Dataset):  # as when `decide` refits in each fold
            return X
        if roles.y is None and self.formula is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None. Give "
                "the labels, or the name of their column."
            )
        if getattr(roles.y, "ndim", 1) == 2 and roles.y.shape[1] == 1:
            message = "A column-vector y was passed when a 1d array was expected. It was flattened."
            warnings.warn(message, DataConversionWarning, stacklevel=3)
        options = ColumnOptions(
            self.categorical, self.missing, self.formula, self.positive, is_partial=is_partial
        )
        return prepare(X, roles, options)

    def _keep(self, model: Classifier) -> Self:
        """End a fit. A warning raised as an error leaves the estimator as it was."""
        warn(model.notices if self._warns else (), stacklevel=4)
        self.model_ = model
        return self

    @property
    def _model(self) -> Any:
        try:
            return self.model_
        except AttributeError:
            raise NotFittedError(
                f"This {type(self).__name__} is not fitted. Call `fit` first."
            ) from None

    @property
    def classes_(self) -> NDArray[Any]:
        return np.array(self._model.schema.classes)

    @property
    def n_features_in_(self) -> int:
        return len(self._model.schema.positions)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        if not self._model.schema.is_named:
            raise AttributeError("The data of the fit had no column names.")
        return np.array(self._model.schema.columns, dtype=object)

    @property
    def terms_(self) -> list[str]:
        """The names of the design matrix's columns, such as `age` and `student[Yes]`."""
        return list(self._model.schema.terms)

    @property
    def aliased_(self) -> list[str]:
        """The terms that earlier terms already determine."""
        return [self._model.schema.terms[term] for term in self._model.aliased]

    @property
    def census_(self) -> Any:
        """The counts of rows read, used, dropped and imputed in the fit."""
        return self._model.census

    def decision_function(self, X: Any, offset: Any = None) -> Any:
        """The log-odds of `classes_[1]`, or with more classes a logit for each."""
        return self._score(X, scoring.as_logits, offset)

    def predict_proba(self, X: Any, offset: Any = None) -> Any:
        """Each row's probabilities, in the order of `classes_`."""
        return self._score(X, scoring.as_probabilities, offset)

    def predict_log_proba(self, X: Any, offset: Any = None) -> Any:
        """The logs of the probabilities, accurate even where those round to 0 or 1."""
        return self._score(X, scoring.as_log_probabilities, offset)

    def predict(self, X: Any, offset: Any = None) -> Any:
        """Each row's class."""
        return self._score(X, scoring.as_labels, offset)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows predicted rightly, for any input that `fit` takes."""
        from logitry.metrics import accuracy_score
        from logitry.selection.evaluation import evaluate

        roles = Roles(y, sample_weight)
        if not roles.columns and self._model.schema.missing != "drop":
            check_order(X, roles)
            return accuracy_score(y, self.predict(X), sample_weight=sample_weight)
        evaluation = evaluate(self._model, conform(self._model.schema, X, roles))
        warn(evaluation.notices)
        return evaluation.accuracy.value or 0.0

    def _score(self, X: Any, output: scoring.Output, offset: Any) -> Any:
        result, notices = scoring.score(self._model, X, output, offset)
        warn(notices, stacklevel=4)
        return result

    def explain(self, X: Any, offset: Any = None) -> Explanation:
        """Each row's contributions to the log-odds by input column, from the average row's."""
        from logitry.models.reasons import explain

        explanation, notices = explain(self._model, X, offset)
        warn(notices)
        return explanation

    def report(
        self,
        X: Any,
        y: Any = None,
        path: str | os.PathLike[str] | None = None,
        *,
        sample_weight: Any = None,
        offset: Any = None,
        weights: Any = None,
        level: float = 0.95,
        title: str | None = None,
    ) -> Report:
        """Judge the model on labelled rows, in one HTML page that is written to any `path`.

        `weights` says what `sample_weight` holds: "counts" or "sampling" weights. Given the
        training rows, it also leaves in the model what a report on other rows needs: summaries of
        the columns, and the coefficients' covariance.
        """
        from logitry.estimators.reporting import report

        roles = Roles(y, sample_weight, offset)
        self.model_, page = report(self._model, X, roles, path, weights, level, title)
        return page

    def to_sql(self, table: str = "input", *, keep: Sequence[str] = ()) -> str:
        """A query that scores a table's rows. It passes on the columns in `keep`, such as a key."""
        from logitry.formats.sql import to_sql

        return to_sql(self._model, table, keep)

    def to_onnx(self, path: str | os.PathLike[str] | None = None) -> bytes:
        """A linear model as an ONNX file's contents, which are also written to any `path`."""
        from logitry.formats.onnx import to_onnx

        content = to_onnx(self._model)
        if path is not None:
            with replacing(path) as draft:
                draft.write_bytes(content)
        return content

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, for `logitry.load` and the command line."""
        from logitry.formats.model_file import save

        save(self._model, path)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.missing == "error"
        tags.input_tags.allow_nan = self.missing != "error"
        return tags
