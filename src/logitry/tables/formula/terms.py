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
            if name in categories:
                is_sound = variable == Variable(Expression("column", column=name))
            else:
                is_sound = bool(needs) and needs <= numbers
            if not is_sound or len(variable.means) not in (0, variable.width):
                raise ValueError(f"the formula's {name!r} does not fit the schema's columns")
        used = {name for product in self.products for name in product.variables}
        is_distinct = len({product.name for product in self.products}) == len(self.products)
        is_whole = all(product.variables for product in self.products)
        if not (used and used <= self.variables.keys() and is_distinct and is_whole):
            raise ValueError("the formula's terms are not distinct products of its variables")
        if not all(
            name in self.variables and self.variables[name].means
            for name in self.shared(categories)
        ):
            raise ValueError("a variable of the formula lacks its means")
        if self.positions and not columns <= set(self.positions):
            raise ValueError("a column has no position")

    def shared(self, categories: Set[str]) -> tuple[str, ...]:
        """The numbers that share a term with another, be they variables or columns within one."""
        names = [name for each in self.products if each.variables[1:] for name in each.variables]
        for name, variable in self.variables.items():
            if len(columns := variable.expression.columns) > 1:
                names += [name, *columns]
        return tuple(name for name in dict.fromkeys(names) if name not in categories)

    def columns_of(self, product: Product) -> tuple[str, ...]:
        expressions = (self.variables[name].expression for name in product.variables)
        return tuple(dict.fromkeys(name for each in expressions for name in each.columns))
