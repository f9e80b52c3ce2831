"""The methods of a fitted logistic estimator that give errors, tests and intervals."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from logitry.errors import InputError, warn
from logitry.estimators.base import BaseClassifier
from logitry.inference.analysis import Analysis, Assumptions, reopened
from logitry.inference.contrasts import Contrast, Contrasts, contrast
from logitry.inference.effects import marginal_effects
from logitry.inference.hypotheses import term_tests
from logitry.inference.inflation import variance_inflation
from logitry.inference.nested import nested_test
from logitry.inference.predictions import predict_interval
from logitry.inference.summary import Interval, Summary, summarise
from logitry.inference.table import ResultTable
from logitry.models.profiling import profiled
from logitry.tables.records import Roles


class Inference(BaseClassifier):
    """A method that takes rows takes those of the fit, and refuses any others."""

    def summary(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        offset: Any = None,
        *,
        weights: Any = None,
        robust: bool = False,
        cluster: Any = None,
        interval: Interval | None = None,
        level: float = 0.95,
    ) -> Summary:
        """The coefficients with their errors, tests and intervals, and how well the model fits.

        It also leaves their covariance in the model, for `contrast`, `predict_interval` and `save`.

        Parameters
        ----------
        X, y, sample_weight, offset
            As in the fit.
        weights
            What `sample_weight` holds: "counts" of repeated rows, or "sampling" weights.
        robust
            Use HC0 errors, as sampling weights and `class_weight` always do.
        cluster
            Each row's cluster, or the name of that column: rows within one may be correlated.
        interval
            "wald" or "profile". The default is "profile" for Firth's fit, and otherwise "wald".
        level
            The intervals' confidence.
        """
        analysis = self._analysis(X, Roles(y, sample_weight, offset, cluster), weights, robust)
        summary = summarise(analysis, interval, level)
        model = replace(self._model, covariance=summary.covariance)
        # Coefficients that were not fitted to any rows cannot vouch for these.
        self.model_ = model if model.loss is None else profiled(model, analysis.dataset)
        return summary

    def term_tests(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        offset: Any = None,
        *,
        weights: Any = None,
        robust: bool = False,
        cluster: Any = None,
    ) -> ResultTable:
        """A test of each whole term, such as all of a category's levels at once.

        They are by likelihood ratio, or Wald's where the errors are robust or clustered. The
        arguments are those of `summary`.
        """
        roles = Roles(y, sample_weight, offset, cluster)
        return term_tests(self._analysis(X, roles, weights, robust))

    def nested_test(
        self,
        smaller: Inference,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        offset: Any = None,
        *,
        weights: Any = None,
        robust: bool = False,
        cluster: Any = None,
    ) -> ResultTable:
        """The same test against a fitted model with fewer terms, on this model's rows."""
        if not isinstance(smaller, Inference):
            raise InputError(
                f"The smaller model comes first, and must be a fitted logistic regression, not a "
                f"{type(smaller).__name__}."
            )
        roles = Roles(y, sample_weight, offset, cluster)
        return nested_test(self._analysis(X, roles, weights, robust), smaller._model)

    def marginal_effects(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        offset: Any = None,
        *,
        weights: Any = None,
        robust: bool = False,
        cluster: Any = None,
        level: float = 0.95,
    ) -> ResultTable:
        """Each column's average effect on the probabilities, through all the terms that use it.

        That is the derivative for a number, and the change from the reference for each level of a
        category. The arguments are those of `summary`.
        """
        roles = Roles(y, sample_weight, offset, cluster)
        return marginal_effects(self._analysis(X, roles, weights, robust), level)

    def vif(
        self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None
    ) -> ResultTable:
        """Each whole term's variance inflation factor."""
        weights = None if sample_weight is None else "counts"  # either kind gives the same
        return variance_inflation(
            self._analysis(X, Roles(y, sample_weight, offset), weights, False)
        )

    def contrast(self, *contrasts: Contrast, level: float = 0.95) -> Contrasts:
        """Sums of coefficients, such as "race[b] - race[c]", "10*age" or {"age": 10}.

        The errors are of the latest `summary`'s kind.
        """
        return contrast(self._model, contrasts, level)

    def predict_interval(self, X: Any, offset: Any = None, *, level: float = 0.95) -> ResultTable:
        """The `probability` for any rows, with the `lower` and `upper` ends of its interval.

        Each has the event's value for each row, or with more classes a column for each. The errors
        are of the latest `summary`'s kind.
        """
        table, notices = predict_interval(self._model, X, offset, level)
        warn(notices)
        return table

    def _analysis(self, X: Any, roles: Roles, weights: Any, robust: bool) -> Analysis:
        assumed, model = Assumptions(weights, robust, roles.groups is not None), self._model
        is_by_class = weights == "sampling" and model.class_factors is not None
        if weights is not None and roles.sample_weight is None and not is_by_class:
            raise InputError(
                "`weights` says what `sample_weight` holds, but there is none. Give the fit's "
                "`sample_weight`, or leave `weights` out."
            )
        analysis = Analysis(model, reopened(model, X, roles), assumed)
        if assumed.clustered:
            warn(analysis.notices, stacklevel=4)
        return analysis
