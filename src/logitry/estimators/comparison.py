"""`logitry.compare`."""

from typing import Any

from logitry.errors import InputError, warn
from logitry.metrics.uncertainty import WeightKind, check_weights
from logitry.selection import comparison
from logitry.selection.folds import Folds, check_cv
from logitry.tables.columns import Label
from logitry.tables.dataset import prepare
from logitry.tables.records import Roles
from logitry.tables.schema import ColumnOptions, Missing


def compare(
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    cv: Any = 5,
    groups: Any = None,
    seed: int = 0,
    weights: WeightKind | None = None,
    categorical: Any = None,
    missing: Missing = "error",
    formula: str | None = None,
    positive: Label | None = None,
) -> comparison.Comparison:
    """Cross-validate logistic regression, LDA, QDA and naive Bayes, and advise which to use.

    X, y and the column options are those of any classifier. `cv` is a number of stratified folds
    or a scikit-learn splitter, and rows with the same `groups` stay in one fold. Each row is one
    observation, whatever its `sample_weight`, unless `weights="counts"` says that it is repeated.
    """
    check_cv(cv, seed)
    check_weights(weights, sample_weight)
    if y is None and formula is None:
        raise InputError("There is no target. Give y: the labels, or the name of their column.")
    options = ColumnOptions(categorical, missing, formula, positive, weights=weights)
    dataset = prepare(X, Roles(y, sample_weight, groups=groups), options)
    found = comparison.compare(Folds.of(dataset, cv, seed))
    warn(found.notices)
    return found
