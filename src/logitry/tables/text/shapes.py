"""What one cell of text can spell."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from logitry.arrays import Floats, Ints, Mask


class Shape(IntEnum):
    GAP = 0
    MARK = 1  # ? or #DIV/0!, which is a gap among numbers and a level among words
    WHOLE = 2
    PADDED = 3  # 007
    POINT = 4  # 1.5 or 1,234.5
    COMMA = 5  # 1,5 or 1.234,5
    POINT_OR_THOUSAND = 6  # 1.234
    THOUSAND_OR_COMMA = 7  # 1,234
    STORED_NUMBER = 8  # not text at all
    DATE = 9
    DAY_FIRST = 10  # 13/02/2024
    MONTH_FIRST = 11  # 02/13/2024
    EITHER_FIRST = 12  # 01/02/2024
    STORED_TIME = 13
    WORD = 14  # anything else that has no digit
    MEASURE = 15  # 39.1 mm
    YEARLESS = 16  # 12-Mar
    MUDDLE = 17  # anything else, such as <5 or A7


NUMBERS = tuple(shape for shape in Shape if Shape.WHOLE <= shape <= Shape.STORED_NUMBER)
DATES = tuple(shape for shape in Shape if Shape.DATE <= shape <= Shape.STORED_TIME)
STRAYS = Shape.WORD, Shape.MEASURE, Shape.YEARLESS, Shape.MUDDLE


class Parsed(NamedTuple):
    """Each cell's shape and its value, or NaN.

    Where a cell can be read in two ways, `values` has a decimal point or the month first, and
    `flipped` has a decimal comma or the day first.
    """

    shapes: NDArray[np.uint8]
    values: Floats
    flipped: Floats

    @classmethod
    def filled(cls, count: int, shape: Shape) -> Parsed:
        return cls(np.full(count, shape, np.uint8), np.full(count, np.nan), np.full(count, np.nan))

    def put(self, at: Mask | Ints, part: Parsed) -> None:
        self.shapes[at], self.values[at], self.flipped[at] = part

    def take(self, at: Mask | Ints) -> Parsed:
        return Parsed(self.shapes[at], self.values[at], self.flipped[at])

    def has(self, shapes: tuple[Shape, ...]) -> Mask:
        """`shapes` must be consecutive."""
        return (self.shapes >= int(shapes[0])) & (self.shapes <= int(shapes[-1]))
