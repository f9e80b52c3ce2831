"""A formula as a schema stores it: variables, and the products of them that are its terms."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass

from logitry.arrays import Floats
from logitry.tables.formula.bases import Basis
from logitry.tables.formula.expressions import Expression


@dataclass(frozen=True, slots=True)
class Variable:
    """A category, a number worked out from columns, or several functions of such a number."""

    expression: Expression
    basis: Basis | None = None
    # Of its columns in training, where it shares a term with another: for a row's reasons.
    means: tuple[float, ...] = ()

    @property
    def width(self) -> int:
        return self.basis.width if self.basis else 1

    def spread(self, values: Floats) -> Floats:
        """Its columns × rows, from the values of its expression."""
        return self.basis(values) if self.basis else values[None]


@dataclass(frozen=True, slots=True)
class Product:
    """Every column of each variable times every column of the rest. The first varies fastest."""

    variables: tuple[str, ...]
    # The categories that keep a dummy for their reference level.
    uncontrasted: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return ":".join(self.variables)

    def first_level(self, category: str) -> int:
        """The first level of a category that has a dummy in this product."""
        return 0 if category in self.uncontrasted else 1


@dataclass(frozen=True)
class Formula:
    text: str
    variables: dict[str, Variable]  # a category goes by its column's name
    products: tuple[Product, ...]
    # All the columns of an input without names, of which the formula may use a few.
    positions: tuple[str, ...] = ()

    def check(self, columns: Set[str], categories: Set[str]) -> None:
        """Raise ValueError if it does not fit the schema's columns, as in a damaged file."""
        numbers = columns - categories
        for name, variable in self.variables.items():
            needs = set(variable.expression.columns)
            if name not in categories and not (needs and needs <= numbers):
                raise ValueError(f"the formula's {name!r} is not made of the columns of numbers")
            if len(variable.means) not in (0, variable.width):
                raise ValueError(f"the formula's {name!r} has the wrong number of means")
        for product in self.products:
            if not product.variables or not set(product.variables) <= self.variables.keys():
                raise ValueError(f"the formula's {product.name!r} is not made of its variables")

    def columns_of(self, product: Product) -> tuple[str, ...]:
        expressions = (self.variables[name].expression for name in product.variables)
        return tuple(dict.fromkeys(name for each in expressions for name in each.columns))
