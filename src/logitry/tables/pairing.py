"""What a series shows of how it belongs with a frame, which its values alone would not."""

from __future__ import annotations

from typing import Any

from narwhals.dependencies import (
    is_pandas_dataframe,
    is_pandas_series,
    is_polars_dataframe,
    is_polars_series,
)

from logitry.errors import InputError
from logitry.tables.records import Roles, spoken


def check_order(data: Any, roles: Roles) -> None:
    """pandas would pair the rows by index, and scikit-learn by position. Either may be meant."""
    if not is_pandas_dataframe(data):
        return
    for name, role in zip(Roles._fields, roles, strict=True):
        if is_pandas_series(role) and _is_reordered(data.index, role.index):
            raise InputError(
                f"X and {spoken(name)} have the same index in different orders, so their rows may "
                "not match. Pair them by index with `.loc[X.index]`, or by position with "
                "`.to_numpy()`."
            )


def _is_reordered(index: Any, other: Any) -> bool:
    if len(index) != len(other) or index.nlevels != other.nlevels or index.equals(other):
        return False
    return bool(index.isin(other).all() and other.isin(index).all())


def with_named_target(data: Any, roles: Roles) -> Roles:
    """In `fit(frame, frame.y)`, column y is the target, and must not predict itself."""
    y = roles.y
    is_pandas = is_pandas_series(y) and is_pandas_dataframe(data)
    if not (is_pandas or (is_polars_series(y) and is_polars_dataframe(data))):
        return roles
    is_column = isinstance(y.name, str) and y.name in data.columns
    return roles._replace(y=y.name) if is_column and y.equals(data[y.name]) else roles
