"""What each piece of a fit would take, in rough nanoseconds, by which a solver is chosen.

They are worked out from shapes and never timed, so a fit takes the same way on every machine.
"""

import math

from logitry.models.logistic.design import Rows
from logitry.models.logistic.objective import MOST_DENSE, LogLoss

# Python's own time, between a solver and the blocks.
_CALL_COST = 40_000.0
_MOST_ARROW_CELLS = 2**23


def pass_cost(loss: LogLoss) -> float:
    """Of the value and the gradient. The first few scores come free with reading the rows."""
    products = loss.rows.product_cost * max(loss.n_scores / 3.5, 1)
    links, solver = 5 * loss.rows.count * loss.n_scores, 20 * loss.size
    return _CALL_COST + products + links + solver


def hessian_cost(loss: LogLoss) -> float:
    """To form and factor it. Each pair of classes has a Gram matrix, but they share some work."""
    pairs = max(loss.n_scores * (loss.n_scores - 1) / 2, 1)
    return pass_cost(loss) + loss.rows.gram_cost * float(pairs**0.8) + cholesky_cost(loss.size)


def newton_cost(loss: LogLoss) -> float:
    """Of the exact inverse; infinite where only iteration can give that."""
    dense = hessian_cost(loss) if loss.size <= MOST_DENSE else math.inf
    arrow = pass_cost(loss) + arrow_cost(loss.rows, 1) if loss.n_scores == 1 else math.inf
    return min(dense, arrow)


def suits_whole_hessian(loss: LogLoss) -> bool:
    """Whether it fits, and is the cheapest way to the exact inverse."""
    return loss.size <= MOST_DENSE and hessian_cost(loss) <= newton_cost(loss)


def cholesky_cost(side: int) -> float:
    return side**3 / 50


def eigen_cost(side: int) -> float:
    return side**3 / 4


def arrow_cost(rows: Rows, count: int) -> float:
    """Of so many from `arrows`; infinite where the other terms are too many for them to pay."""
    if rows.levels is None:
        return math.inf
    height, width = len(rows.levels.terms), 1 + len(rows.levels.others)
    if height < 2 * width or count * height * width > _MOST_ARROW_CELLS:
        return math.inf
    tallying = 8 * rows.product_cost + 20 * rows.count
    eliminating = height * width * (100 + width / 20)
    return count * (tallying + eliminating)


def deflation_cost(rows: Rows, width: int, rank: int) -> float:
    """Infinite unless the rows are few, and dense: only then do directions share a pass cheaply."""
    if rows.count > 10 * width or rows.product_cost < rows.count * width / 4:
        return math.inf
    return 0.75 * rank * rows.product_cost + 5 * width * rank**2
