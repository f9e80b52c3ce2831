"""Ways to solve with a Hessian: whole, by its diagonal, as a product of two, or by iteration."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from logitry.arrays import Floats, Ints, diagonal_view
from logitry.solvers.objective import Inverse
from logitry.threads import serial_blas

# Up to here, inverting the factor is quicker than importing SciPy for a triangular solve.
_MOST_INVERTED = 200

# The relative error in a Gram matrix's entries, and what is allowed for in a rough one.
DOUBLE_ROUNDING, ROUGH_ROUNDING = 1e-16, 1e-9

Linear = Callable[[Floats], Floats]


class Cholesky(Inverse):
    """Of a whole Hessian, which it overwrites.

    `rounding` is the error in its entries, relative to its diagonal or to the one `beside` it.
    """

    def __init__(
        self, hessian: Floats, rounding: float = DOUBLE_ROUNDING, beside: Floats | None = None
    ) -> None:
        diagonal = diagonal_view(hessian)
        np.maximum(diagonal, 1e-200, out=diagonal)
        noise, sizes = 1e3 * rounding, diagonal if beside is None else np.maximum(beside, 1e-200)
        # A pivot lost in the noise marks it as singular. It is then damped until it factors.
        while (factor := _factored(hessian, 0.0 if self.is_singular else noise * sizes)) is None:
            diagonal += noise * sizes
            self.is_singular, noise = True, noise * 10
        self._factor = factor
        self._whitener = np.linalg.inv(factor) if len(factor) <= _MOST_INVERTED else None

    def __call__(self, gradient: Floats) -> Floats:
        return self.solve(gradient.reshape(-1)).reshape(gradient.shape)

    def solve(self, columns: Floats) -> Floats:
        if self._whitener is not None:
            return self._whitener.T @ (self._whitener @ columns)
        from scipy.linalg import solve_triangular

        with serial_blas:
            half = solve_triangular(self._factor, columns, lower=True, check_finite=False)
            solved: Floats = solve_triangular(self._factor.T, half, check_finite=False)
        return solved


def _factored(matrix: Floats, least: Floats | float) -> Floats | None:
    """None if the earlier columns leave too little of some diagonal entry."""
    try:
        factor = np.asarray(np.linalg.cholesky(matrix), np.float64)
    except np.linalg.LinAlgError:
        return None
    return None if (factor.diagonal() ** 2 < least).any() else factor


class Arrow(Inverse):
    """Of a Hessian that is diagonal in most coefficients, by eliminating those first.

    `corner` is its part among the rest, which start with the intercept, and `border` is diagonal
    ones × the rest. Both are as if the diagonal ones' terms had not been centred by `shift`.
    """

    def __init__(
        self, places: Ints, shift: Floats, diagonal: Floats, border: Floats, corner: Floats
    ) -> None:
        self._places, self._shift = places, shift
        self._rest = np.delete(np.arange(len(places) + len(corner)), places)
        self._diagonal = np.maximum(diagonal, 1e-200)
        self._slopes = border / self._diagonal[:, None]
        self._corner = Cholesky(corner - border.T @ self._slopes, beside=corner.diagonal())
        self.is_singular = self._corner.is_singular

    def __call__(self, gradient: Floats) -> Floats:
        """Each row of `gradient` is solved by itself."""
        solved, along = np.empty_like(gradient), gradient[:, self._places]
        along += gradient[:, :1] * self._shift
        rest = self._corner.solve((gradient[:, self._rest] - along @ self._slopes).T).T
        solved[:, self._places] = along / self._diagonal - rest @ self._slopes.T
        solved[:, self._rest] = rest
        solved[:, 0] += solved[:, self._places] @ self._shift
        return solved


class Diagonal(Inverse):
    """With several scores, solutions sum to zero over them, as the coefficients do."""

    is_whole = False

    def __init__(self, diagonal: Floats) -> None:
        self._inverse = 1 / np.maximum(diagonal, 1e-14)
        self._shares = self._inverse / self._inverse.sum(axis=0)

    def __call__(self, gradient: Floats) -> Floats:
        solved = gradient * self._inverse
        return solved if len(solved) == 1 else solved - self._shares * solved.sum(axis=0)


class Deflated(Inverse):
    """A diagonal that also knows the Hessian's steepest directions, found by Nyström's method.

    Correlated columns make a few directions far steeper than the rest. `times` multiplies each
    row of its argument by the Hessian.
    """

    is_whole = False

    def __init__(self, diagonal: Floats, times: Linear, rank: int) -> None:
        self._root = root = 1 / np.sqrt(np.maximum(diagonal, 1e-14))
        probes = np.random.default_rng(0).standard_normal((rank, diagonal.size))
        basis = np.linalg.qr((times(probes * root) * root).T)[0].T
        images = times(basis * root) * root
        sizes, mixes = np.linalg.eigh(basis @ images.T)
        factor = (mixes / np.sqrt(np.maximum(sizes, 1e-10 * sizes[-1]))).T @ images
        _, lengths, self._directions = np.linalg.svd(factor, full_matrices=False)
        # Each is brought down to the flattest of them, but never under the diagonal's own 1.
        steepness = np.maximum(lengths**2, 1.0)
        self._cuts = 1 - steepness[-1] / steepness

    def __call__(self, gradient: Floats) -> Floats:
        scaled = gradient * self._root
        return (scaled - (scaled @ self._directions.T * self._cuts) @ self._directions) * self._root


class ByClass(Inverse):
    """Knows each class's block of a softmax Hessian, but not how the classes interact."""

    is_whole = False

    def __init__(self, blocks: Sequence[Inverse]) -> None:
        self._blocks = blocks

    def __call__(self, gradient: Floats) -> Floats:
        solved = np.vstack([block(gradient[k : k + 1]) for k, block in enumerate(self._blocks)])
        centred: Floats = solved - solved.mean(axis=0)
        return centred


class Kronecker(Inverse):
    """Of classes ⊗ columns + I ⊗ diag(ridge), where `classes` is flat along (1, ..., 1)."""

    is_whole = False

    def __init__(self, classes: Floats, columns: Floats, ridge: Floats) -> None:
        # Adding ones makes the flat direction the stiffest, so that it comes last and is dropped.
        by_class, class_basis = np.linalg.eigh(classes + 1.0)
        by_class, self._classes = np.maximum(by_class[:-1], 1e-12), class_basis[:, :-1]
        # One basis makes both `columns` and the ridge diagonal.
        ridge = np.maximum(ridge, 1e-6 * by_class.mean() * columns.diagonal() + 1e-14)
        root = 1 / np.sqrt(ridge)
        by_column, basis = np.linalg.eigh(columns * root * root[:, None])
        self._columns = basis * root[:, None]
        self._spectrum = np.outer(by_class, np.maximum(by_column, 0.0)) + 1.0

    def __call__(self, gradient: Floats) -> Floats:
        rotated = self._classes.T @ gradient @ self._columns
        return self._classes @ (rotated / self._spectrum) @ self._columns.T


class ConjugateGradient(Inverse):
    """For a Hessian that is too large to form, but can multiply a vector."""

    def __init__(self, times: Linear, guide: Linear, error: float, most_steps: int = 1000) -> None:
        self._times, self._guide, self.error, self._most_steps = times, guide, error, most_steps

    def __call__(self, gradient: Floats) -> Floats:
        solved, residual = np.zeros_like(gradient), gradient.copy()
        direction = self._guide(residual)
        size = first_size = np.vdot(residual, direction)
        for _ in range(self._most_steps):
            if size <= self.error**2 * first_size:
                break
            product = self._times(direction)
            if (curvature := np.vdot(direction, product)) <= 0:
                break
            solved += size / curvature * direction
            residual -= size / curvature * product
            guided = self._guide(residual)
            size, last_size = np.vdot(residual, guided), size
            direction = guided + size / last_size * direction
        self.is_singular = bool(size > self.error**2 * first_size)
        return solved
