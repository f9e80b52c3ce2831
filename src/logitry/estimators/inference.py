"""The methods of a fitted logistic estimator that give errors, tests and intervals."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from logitry.errors import InputError, warn
from logitry.estimators.base import BaseClassifier
from logitry.inference.analysis import Analysis, Assumptions, reopened
from logitry.inference.summary import Interval, Summary, summarise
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
        self.model_ = replace(self._model, covariance=summary.covariance)
        return summary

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
