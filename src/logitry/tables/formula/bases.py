"""Splines and polynomials, all held in one form: a polynomial between each pair of knots."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from logitry.arrays import Floats

_CACHED_CELLS = 2**15


@dataclass(frozen=True)
class Basis:
    """Several functions of one number.

    Piece i runs from knot i - 1 up to knot i, so the first and the last are unbounded.
    `pieces[i][d]` holds each function's coefficient of (x - origins[i])^d.
    """

    knots: tuple[float, ...]
    pieces: tuple[tuple[tuple[float, ...], ...], ...]

    def __post_init__(self) -> None:
        shape = self.coefficients.shape
        if len(shape) != 3 or 0 in shape or shape[0] != len(self.knots) + 1 or not self.knots:
            raise ValueError("a spline's pieces do not match its knots")
        if not np.isfinite([*self.knots, *self.coefficients.flat]).all():
            raise ValueError("a spline has a number that is not finite")

    @classmethod
    def of(cls, knots: Sequence[float] | Floats, pieces: Floats) -> Self:
        rows = tuple(tuple(map(tuple, piece)) for piece in pieces.tolist())
        return cls(tuple(map(float, knots)), rows)

    @cached_property
    def coefficients(self) -> Floats:
        """Pieces × powers × functions."""
        return np.array(self.pieces, np.float64)

    @property
    def origins(self) -> Floats:
        return np.array([self.knots[0], *self.knots])

    @property
    def width(self) -> int:
        return len(self.pieces[0][0])

    @np.errstate(
        over="ignore", invalid="ignore"
    )  # a term that overflows is refused when it is read
    def __call__(self, x: Floats) -> Floats:
        """Functions × rows."""
        by_power = np.ascontiguousarray(self.coefficients.transpose(1, 2, 0)[::-1])
        knots, origins = np.array(self.knots), self.origins
        out = np.empty((self.width, len(x)))
        step = max(_CACHED_CELLS // self.width, 1)
        for start in range(0, len(x), step):
            tile = x[start : start + step]
            piece = np.searchsorted(knots, tile, side="right")
            distance = tile - origins[piece]
            values = by_power[0].take(piece, axis=1)
            for coefficients in by_power[1:]:
                values *= distance
                values += coefficients.take(piece, axis=1)
            out[:, start : start + step] = values
        return out


def b_spline(knots: Floats, degree: int) -> Basis:
    """R's `bs` between the outer knots, and its tangents beyond them."""
    return _with_tangents(knots, _b_spline_pieces(knots, degree)[..., 1:])


def natural_spline(knots: Floats) -> Basis:
    """R's `ns`: the cubic splines that have no curvature at the outer knots."""
    pieces = _b_spline_pieces(knots, 3)[..., 1:]
    curvatures = pieces[0, 2], pieces[-1, 2] + 3 * (knots[-1] - knots[-2]) * pieces[-1, 3]
    # Only the last three bend there. Rounding in the others would decide a reflection's sign.
    curvatures[1][:-3] = 0.0
    rotation, _ = np.linalg.qr(np.column_stack(curvatures), mode="complete")
    return _with_tangents(knots, pieces @ rotation[:, 2:])


def polynomials(origin: float, coefficients: Floats) -> Basis:
    """From powers × functions, the same on both sides of the origin."""
    return Basis.of([origin], np.stack([coefficients, coefficients]))


def _b_spline_pieces(knots: Floats, degree: int) -> Floats:
    """The Cox–de Boor recursion, carried out on each piece's coefficients."""
    padded, n_pieces = np.pad(knots, degree, mode="edge"), len(knots) - 1
    pieces = np.zeros((n_pieces, degree + 1, len(padded) - 1))
    pieces[np.arange(n_pieces), 0, np.arange(n_pieces) + degree] = 1.0
    for order in range(1, degree + 1):
        starts, widths = padded[:-order], padded[order:] - padded[:-order]
        # Each function times a ramp that rises from 0 to 1 across its support.
        rising = pieces * (knots[:-1, None, None] - starts)
        rising[:, 1:] += pieces[:, :-1]
        rising /= np.where(widths > 0, widths, 1.0)
        pieces = rising[..., :-1] + (pieces - rising)[..., 1:]
    return pieces


def _with_tangents(knots: Floats, pieces: Floats) -> Basis:
    powers, length = np.arange(pieces.shape[1]), knots[-1] - knots[-2]
    before, after = np.zeros((2, *pieces.shape[1:]))
    before[:2] = pieces[0, :2]
    after[0] = length**powers @ pieces[-1]
    after[1] = (powers[1:] * length ** powers[:-1]) @ pieces[-1, 1:]
    return Basis.of(knots, np.stack([before, *pieces, after]))
