"""Coordinate descent on a quadratic with an elastic net."""

from logitry.arrays import Floats
from logitry.kernels.compiler import kernel


@kernel(fastmath={"contract"})
def descend_coordinates(
    matrix: Floats, x: Floats, slope: Floats, l1: Floats, l2: Floats, share: float, most: int
) -> bool:
    """Update `x` and the smooth part's slope, until under `share` of the gain is left to make."""
    total = last = 0.0
    for _ in range(most):
        gain = 0.0
        for j in range(len(x)):
            curvature = matrix[j, j] + l2[j]
            pull = curvature * x[j] - slope[j]
            excess = abs(pull) - l1[j]
            new = (excess if pull > 0 else -excess) / curvature if excess > 1e-11 * l1[j] else 0.0
            step = new - x[j]
            if step != 0:
                x[j] = new
                gain += curvature * step * step
                slope[j] += l2[j] * step
                for i in range(len(x)):
                    slope[i] += matrix[j, i] * step
        total += gain
        # Gains that fall by a steady factor add up to gain · last / (last - gain).
        if gain * last <= share * total * (last - gain) or gain < 1e-28:
            return True
        last = gain
    return False
