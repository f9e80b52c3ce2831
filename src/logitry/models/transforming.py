"""Runs a function of the terms over new rows, with the checks and the laziness of scoring."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from logitry.arrays import Array
from logitry.blocks.block import Block
from logitry.errors import warn
from logitry.models.classifier import Classifier
from logitry.models.scoring import Output, score
from logitry.tables.schema import Schema


@dataclass(frozen=True, kw_only=True, eq=False)
class _Rule(Classifier):
    """Passes any values off as logits, so that `score` will work them out."""

    work: Callable[[Block], Array]

    def block_logits(self, block: Block) -> Array:
        return self.work(block)

    def check(self) -> None:
        """It is never saved."""


def as_rows(_: Classifier, values: Array) -> Array:
    return values.T


def per_row(
    schema: Schema, data: Any, work: Callable[[Block], Array], output: Output = as_rows
) -> Any:
    """`work` gives values × rows. This warns on behalf of the method that calls it."""
    result, notices = score(_Rule(schema=schema, work=work), data, output)
    warn(notices, stacklevel=4)
    return result
