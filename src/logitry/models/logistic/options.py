"""What the user asks of a logistic fit, checked before any row is read."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal

import numpy as np

from logitry.arrays import Floats
from logitry.errors import InputError, check_choice, suggestion
from logitry.solvers.descent import GradientDescent
from logitry.tables.census import Census
from logitry.tables.columns import Label
from logitry.tables.schema import Schema

MAX_ITER = 1000


@dataclass(frozen=True, slots=True, eq=False)
class LogisticOptions:
    """See `logitry.LogisticRegression`."""

    alpha: float | None = None
    l1_ratio: float = 0.0
    C: float | None = None
    standardize: bool = True
    penalty_factor: Sequence[float] | Mapping[str, float] | None = None
    fit_intercept: bool = True
    class_weight: Mapping[Label, float] | Literal["balanced"] | None = None
    firth: bool = False
    solver: GradientDescent | None = None
    tol: float | None = None
    max_iter: int = MAX_ITER

    def __post_init__(self) -> None:
        self._check_values()
        self._check_agreement()

    def _check_values(self) -> None:
        for name in ("standardize", "fit_intercept", "firth"):
            check_choice(name, getattr(self, name), (True, False))
        if self.alpha is not None and not (_is_real(self.alpha) and 0 <= self.alpha < math.inf):
            raise InputError(f"`alpha` is {self.alpha!r}. Give a finite number, 0 or more.")
        if self.C is not None and not (_is_real(self.C) and self.C > 0):
            raise InputError(f"`C` is {self.C!r}. Give a positive number.")
        if not (_is_real(self.l1_ratio) and 0 <= self.l1_ratio <= 1):
            raise InputError(f"`l1_ratio` is {self.l1_ratio!r}. Give 0 (ridge) to 1 (lasso).")
        if self.tol is not None and not (_is_real(self.tol) and 0 < self.tol < 1):
            raise InputError(f"`tol` is {self.tol!r}. Give a number between 0 and 1.")
        if not (isinstance(self.max_iter, int | Integral) and self.max_iter >= 1):
            raise InputError(f"`max_iter` is {self.max_iter!r}. Give a whole number, at least 1.")
        if self.solver is not None and not isinstance(self.solver, GradientDescent):
            raise InputError(
                f"`solver` cannot be {self.solver!r}. Leave it out, since the best one for the "
                "data is chosen anyway, or give a logitry.GradientDescent."
            )

    def _check_agreement(self) -> None:
        if self.alpha is not None and self.C is not None:
            raise InputError("`alpha` and `C` are two ways to write one penalty. Give only one.")
        if self.alpha is None and self.C is None and (self.l1_ratio or self._has_factors):
            option = "l1_ratio" if self.l1_ratio else "penalty_factor"
            raise InputError(f"`{option}` shapes a penalty, but there is none. Give `alpha` too.")
        if self.firth and (self.alpha or self.C or self.solver):
            raise InputError(
                "`firth=True` brings its own penalty and solver. Leave out `alpha`, `C` and "
                "`solver`, or leave out `firth`."
            )
        if self.solver and self.l1_ratio:
            raise InputError(
                "Gradient descent cannot make the lasso's exact zeros. Leave out `solver` or "
                "`l1_ratio`."
            )
        if self.solver and self.max_iter != MAX_ITER:
            raise InputError("Give GradientDescent its own `steps`, and leave out `max_iter`.")

    @property
    def _has_factors(self) -> bool:
        return self.penalty_factor is not None

    @property
    def is_plain(self) -> bool:
        """Whether nothing is asked for beyond a ridge penalty."""
        rest = self.penalty_factor, self.class_weight, self.solver, self.tol
        return (
            all(option is None for option in rest)
            and not (self.l1_ratio or self.firth)
            and self.fit_intercept
            and self.max_iter == MAX_ITER
        )

    def strength(self, total_weight: float) -> float | None:
        """`alpha`, however it was written."""
        if self.C is not None:
            return 1 / (self.C * total_weight)
        return None if self.alpha is None else float(self.alpha)

    def column_factors(self, schema: Schema) -> Floats | None:
        """`penalty_factor`, with one for each input column."""
        given, columns = self.penalty_factor, schema.columns
        if given is None:
            return None
        if isinstance(given, Mapping):
            if unknown := [name for name in given if name not in columns]:
                raise InputError(
                    f"`penalty_factor` names {unknown[0]!r}, which is not a feature. "
                    + suggestion(unknown[0], columns)
                )
            given = [given.get(name, 1.0) for name in columns]
        factors = _not_negative("penalty_factor", given)
        if factors.shape != (len(columns),):
            raise InputError(
                f"`penalty_factor` has {factors.size:,} values, but there are {len(columns):,} "
                "columns. Give one to each, or a dict by name."
            )
        return factors

    def class_factors(self, schema: Schema, census: Census) -> Floats | None:
        """`class_weight`, in the order of the classes."""
        if self.class_weight is None:
            return None
        totals = np.array(census.class_weights)
        if not isinstance(self.class_weight, Mapping):
            check_choice("class_weight", self.class_weight, ("balanced", None))
            balanced: Floats = totals.mean() / totals
            return balanced
        factors = np.ones(len(totals))
        places = [schema.class_index.find(label) for label in self.class_weight]
        if -1 in places:
            label = list(self.class_weight)[places.index(-1)]
            raise InputError(
                f"`class_weight` names {label!r}, which is not a class. "
                + suggestion(label, schema.classes)
            )
        factors[places] = _not_negative("class_weight", list(self.class_weight.values()))
        if not factors.all():
            raise InputError(
                f"`class_weight` gives {schema.classes[factors.argmin()]!r} no weight, so its "
                "probability has no estimate. Give it some, or remove its rows."
            )
        return factors


def _is_real(value: object) -> bool:
    return isinstance(value, float | Real) and not isinstance(value, bool)


def _not_negative(option: str, values: Sequence[float]) -> Floats:
    try:
        numbers = np.array(values, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"`{option}` must hold numbers, but it is {values!r}.") from None
    if (wrong := numbers[~(np.isfinite(numbers) & (numbers >= 0))]).size:
        raise InputError(f"`{option}` holds {wrong[0]}. Each must be finite, and 0 or more.")
    return numbers
