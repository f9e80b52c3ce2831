"""From a tile's logits to its loss and residuals, in loops that vectorise.

Numba's own `exp` and `log1p` are scalar calls, which on narrow data cost more than the rows do.
"""

import math

import numpy as np

from logitry.arrays import Floats, Ints
from logitry.kernels.compiler import REORDERED, float_from_bits, kernel

# log 2 in two pieces; the first has so few bits that its multiples are exact.
_LOG2_HIGH, _LOG2_LOW = 0.693145751953125, 1.4286068203094173e-06
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(13, -1, -1))
_ATANH_SERIES = tuple(2 / power for power in range(21, 0, -2))


@kernel(fastmath={"contract"})
def exp_of_negative(x: float) -> float:
    """exp(x) for x <= 0, to rounding; it stops falling at 1e-304."""
    x = max(x, -700.0)
    doublings = np.rint(x * (1 / math.log(2)))
    rest = x - doublings * _LOG2_HIGH - doublings * _LOG2_LOW
    value = 0.0
    for term in _EXP_SERIES:
        value = value * rest + term
    # 2**doublings, written straight into a float's exponent.
    return value * float_from_bits((np.int64(np.int32(doublings)) + 1023) << 52)


@kernel(fastmath={"contract"})
def log1p_of_fraction(x: float) -> float:
    """log(1 + x) for 0 <= x <= 1, to rounding, as 2 atanh(x / (2 + x))."""
    # Above √2 the series is slow, so take the log of (1 + x) / 2, and add log 2.
    halved = x > math.sqrt(2) - 1
    ratio = (x - 1.0 if halved else x) / (x + 3.0 if halved else x + 2.0)
    square = ratio * ratio if x > 1e-100 else 0.0  # subnormal numbers are slow
    value = 0.0
    for term in _ATANH_SERIES:
        value = value * square + term
    return value * ratio + (math.log(2) if halved else 0.0)


@kernel(fastmath=REORDERED)
def total(values: Floats, count: int) -> float:
    result = 0.0
    for i in range(count):
        result += values[i]
    return result


@kernel()
def sigmoid_residuals(
    logits: Floats, k: int, labels: Ints, weights: Floats, losses: Floats
) -> None:
    """Overwrite score k's logits with weighted residuals, and fill in the weighted losses."""
    for i in range(len(labels)):
        sign = 1.0 - 2.0 * labels[i]
        against = sign * logits[k, i]
        odds = exp_of_negative(-abs(against))
        losses[i] = weights[i] * (max(against, 0.0) + log1p_of_fraction(odds))
        logits[k, i] = weights[i] * sign * (1.0 if against > 0 else odds) / (1.0 + odds)


@kernel()
def softmax_residuals(
    logits: Floats, labels: Ints, weights: Floats, losses: Floats, scratch: Floats
) -> None:
    """The same for all scores, where each is a class. `scratch` has three rows."""
    count, largest, own, others = len(labels), scratch[0], scratch[1], scratch[2]
    for i in range(count):
        largest[i] = logits[labels[i], i]
        losses[i], others[i] = largest[i], 0.0  # until the end, `losses` holds the own logit
    for k in range(len(logits)):
        for i in range(count):
            largest[i] = max(largest[i], logits[k, i])
    for k in range(len(logits)):
        for i in range(count):
            logits[k, i] = exp_of_negative(logits[k, i] - largest[i])
            others[i] += logits[k, i] if labels[i] != k else 0.0
    for i in range(count):
        # Summing the other classes apart keeps the digits of a loss near zero.
        own[i] = logits[labels[i], i]
        logits[labels[i], i] = -others[i]
        losses[i] = weights[i] * (largest[i] - losses[i] + math.log1p(own[i] - 1.0 + others[i]))
    for i in range(count):
        own[i] = weights[i] / (own[i] + others[i])
    for k in range(len(logits)):
        for i in range(count):
            logits[k, i] *= own[i]
