"""A large curvature matrix, factored once and then kept up to date by corrections of low rank."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import get_blas_funcs, get_lapack_funcs

from logitry.arrays import Floats, Ints, Mask, diagonal_view
from logitry.solvers.quadratic import Matrix
from logitry.threads import serial_blas


class _Corrections:
    """Σ sign·v·vᵀ, over the vectors v added so far."""

    def __init__(self, like: Floats) -> None:
        self._store, self.signs = np.empty((128, len(like)), like.dtype), np.empty(0, like.dtype)

    @property
    def vectors(self) -> Floats:
        return self._store[: len(self.signs)]

    def add(self, vectors: Floats, sign: float) -> None:
        count = len(self.signs) + len(vectors)
        if count > len(self._store):
            self._store = np.resize(self._store, (2 * count, vectors.shape[1]))
        self._store[len(self.signs) : count] = vectors
        self.signs = np.append(self.signs, np.full(len(vectors), sign, self.signs.dtype))

    def times(self, rows: Floats) -> Floats:
        return (rows @ self.vectors.T * self.signs) @ self.vectors

    def rows(self, places: Ints) -> Floats:
        return (self.vectors[:, places].T * self.signs) @ self.vectors


class Factored(Matrix):
    """From one solve to the next, few coefficients join or leave the face, and BFGS adds rank two.

    Each such change adds as much rank to the inverse, which costs far less than a new factor.
    """

    @serial_blas  # SciPy has a BLAS of its own, which may have been loaded only just now
    def __init__(self, matrix: Floats, rounding: float) -> None:
        super().__init__(matrix, max(rounding, 1e-10))
        # A rough matrix has no more digits than single precision, which is twice as fast.
        self._matrix = matrix = self._matrix.astype(np.float32 if rounding else float, copy=False)
        # A correction that divides by less than this share of a curvature loses too many digits.
        self._least_pivot = np.finfo(matrix.dtype).eps ** 0.45
        self._trsv, self._trsm = get_blas_funcs(("trsv", "trsm"), [matrix])
        self._potrf, self._learnt = get_lapack_funcs("potrf", [matrix]), _Corrections(matrix)
        self._is_factored = False

    def times(self, step: Floats) -> Floats:
        step, used = step.astype(self._matrix.dtype), np.flatnonzero(step)
        is_sparse = 3 * len(used) < len(step)
        product = step[used] @ self._matrix[used] if is_sparse else self._matrix @ step
        return np.add(product, self._learnt.times(step), dtype=float)

    def solve(self, face: Mask, ridge: Floats, slope: Floats) -> Floats:
        if not self._moved_to(face, ridge):
            self._factorise(face, ridge)
        return self._solved(slope[None])[0].astype(float)

    def _add(self, vector: Floats, sign: float) -> None:
        self._learnt.add(vector[None], sign)
        if self._is_factored:
            solved = self._solved(vector[None])
            core = 1 + sign * solved @ vector[:, None]
            self._is_factored = self._correct(solved, core, 1.0, -sign)

    def _factorise(self, face: Mask, ridge: Floats) -> None:
        self._face, self._ridge, self._base = face.copy(), ridge, np.flatnonzero(face)
        part = self._among(face, ridge)
        if len(self._learnt.signs):
            vectors = self._learnt.vectors[:, face]
            part += (vectors.T * self._learnt.signs) @ vectors
        diagonal, extra = diagonal_view(part), self._least_pivot**2
        while (factor := self._factor_of(part)) is None:
            diagonal += extra * self._matrix.diagonal()[face]
            extra *= 10
        self._factor, self._changes = factor, _Corrections(self._matrix)
        self._is_factored = True

    def _moved_to(self, face: Mask, ridge: Floats) -> bool:
        """Correct the inverse for another face, unless it would be better to start again."""
        if not self._is_factored or not np.array_equal(ridge, self._ridge):
            return False
        if not len(changed := np.flatnonzero(face != self._face)):
            return True
        if 3 * len(changed) + len(self._changes.signs) > len(self._base) / 2:
            return False
        leaving, joining = changed[~face[changed]], changed[face[changed]]
        if len(leaving):
            columns = self._solved(_units(leaving, len(face)))
            if not self._correct(columns, columns[:, leaving], columns[:, leaving].diagonal(), -1):
                return False
            self._face[leaving] = False
        if len(joining):
            units = _units(joining, len(face))
            rows = self._matrix[joining] + self._learnt.rows(joining)
            rows += units * ridge
            unexplained = units - self._solved(rows)
            if not self._correct(unexplained, unexplained @ rows.T, rows[:, joining].diagonal(), 1):
                return False
            self._face[joining] = True
        return True

    def _correct(self, vectors: Floats, core: Floats, sizes: Floats | float, sign: float) -> bool:
        """Add sign·vectorsᵀ·core⁻¹·vectors to the inverse, if that is safe."""
        factor = self._factor_of(core)
        if factor is None or (factor.diagonal() ** 2 < self._least_pivot * sizes).any():
            return False
        self._changes.add(self._trsm(1.0, factor, vectors.T, side=1, lower=1, trans_a=1).T, sign)
        return True

    def _solved(self, rows: Floats) -> Floats:
        rows, factor = np.multiply(rows, self._face, dtype=self._matrix.dtype), self._factor
        trsv, trsm = self._trsv, self._trsm
        solved, part = self._changes.times(rows), rows[:, self._base]
        if len(rows) == 1 and part.size:
            part = trsv(factor, trsv(factor, part[0], lower=1), lower=1, trans=1)
        elif part.size:
            part = trsm(1.0, factor, trsm(1.0, factor, part.T, lower=1), lower=1, trans_a=1).T
        solved[:, self._base] += part
        solved *= self._face
        return solved

    def _factor_of(self, matrix: Floats) -> Floats | None:
        """Only its lower triangle counts."""
        factor, failure = self._potrf(matrix.T, lower=1, clean=0)
        return None if failure else factor


def _units(places: Ints, size: int) -> NDArray[Any]:
    units = np.zeros((len(places), size), np.float32)
    units[np.arange(len(places)), places] = 1.0
    return units
