"""Gives every classifier its `decide` method."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from sklearn.base import clone

from logitry.errors import InputError, warn
from logitry.metrics.uncertainty import WeightKind, check_weights
from logitry.models.classifier import Classifier
from logitry.tables.dataset import Dataset, conform, prepare
from logitry.tables.records import Roles
from logitry.tables.schema import ColumnOptions

if TYPE_CHECKING:
    from logitry.selection.deciding import Wanted
    from logitry.selection.evaluation import Evaluation


class DecidingMixin:
    model_: Any
    _model: Any
    # Filtering the warnings instead would silence other threads too.
    _warns = True

    def decide(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        offset: Any = None,
        *,
        threshold: float | None = None,
        cost: Mapping[str, float] | None = None,
        precision: float | None = None,
        recall: float | None = None,
        base_rate: float | Mapping[Any, float] | None = None,
        cv: Any = 5,
        groups: Any = None,
        seed: int = 0,
        weights: WeightKind | None = None,
    ) -> Self:
        """Set how a fitted model's probabilities become predictions. Each call starts afresh.

        threshold: predict the event from this probability up.
        cost: {"fn": ..., "fp": ...}, the costs of a missed event and of a false alarm.
        precision, recall: the one wanted, on out-of-fold scores of the training rows X and y.
        base_rate: the event's true share, or a share for each label. Probabilities follow it.
        cv, groups, seed: the folds. `cv=None` says that the model has never seen X, and scores it.
        weights: "counts" if `sample_weight` says how many times each row occurs.
        """
        from logitry.selection.deciding import Wanted, decide

        wanted = Wanted(
            threshold=threshold, cost=cost, precision=precision, recall=recall, base_rate=base_rate
        )
        wanted.check(self._model.schema)
        check_weights(weights, sample_weight)
        roles, judge = Roles(y, sample_weight, offset, groups), None
        if X is not None and wanted.uses_scores:
            judge = self._judge(X, roles, wanted, cv, seed, weights)
        elif any(given is not None for given in (X, *roles)):
            raise InputError(
                "Rows serve only `cost`, `precision` and `recall`, and X must be among them. Give "
                "X and one of those, or leave the rows out, as in `decide(threshold=0.3)`."
            )
        model, scores = decide(self._model, wanted, judge)
        warn(scores.notices if scores else ())
        self.model_ = model
        return self

    @property
    def threshold_(self) -> float | None:
        """The event's probability from which it is predicted, if `decide` has set one."""
        threshold: float | None = self._model.decision.threshold
        return threshold

    def _judge(
        self: Any,
        X: Any,
        roles: Roles,
        wanted: Wanted,
        cv: Any,
        seed: int,
        weights: WeightKind | None,
    ) -> Callable[[Classifier], Evaluation]:
        from logitry.selection.deciding import out_of_fold
        from logitry.selection.evaluation import evaluate
        from logitry.selection.folds import Folds

        schema = self._model.schema
        roles = roles._replace(
            y=schema.target if roles.y is None else roles.y,
            offset=schema.offset if roles.offset is None else roles.offset,
        )
        if roles.y is None:
            raise InputError("The rows have no labels. Give y too.")
        if cv is None:
            if roles.groups is not None:
                raise InputError("`groups` shape the folds, but `cv` is None. Leave one out.")
            return partial(evaluate, dataset=conform(schema, X, roles), weights=weights)
        features = schema.columns if schema.is_named and not schema.formula else None
        options = ColumnOptions(
            self.categorical, self.missing, self.formula, self.positive, features, weights=weights
        )
        dataset = prepare(X, roles, options)
        _require_rows_of_fit(self._model, dataset)
        return out_of_fold(self._refitted, Folds.of(dataset, cv, seed), wanted)

    def _refitted(self, dataset: Dataset) -> Any:
        """The fit itself has already warned of these rows."""
        again = clone(self)
        again._warns = False
        return again.fit(dataset, None).model_


def _require_rows_of_fit(model: Classifier, dataset: Dataset) -> None:
    def outline(rows: Classifier | Dataset) -> tuple[Any, ...]:
        weights = [f"{weight:.9g}" for weight in rows.census.class_weights]
        return rows.census.class_rows, weights, rows.schema.has_offset

    if outline(model) != outline(dataset):
        raise InputError(
            "These are not the rows of the fit, with its weights and offset. Give those, to be "
            "scored out of fold, or add `cv=None` if the model has never seen these."
        )
