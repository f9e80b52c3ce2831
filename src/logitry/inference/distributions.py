"""Tails and quantiles. Only t and F need SciPy, which is slow to import for a small command."""

import math
from numbers import Real
from statistics import NormalDist

import numpy as np

from logitry.arrays import Floats
from logitry.errors import InputError


def check_level(level: float) -> None:
    if not (isinstance(level, Real) and 0 < level < 1):
        raise InputError(f"`level` must be between 0 and 1, such as 0.95, not {level!r}.")


def critical_value(level: float, df: int | None = None) -> float:
    """An interval's half-width in standard errors: from the normal, or from t with `df`."""
    check_level(level)
    if df is None:
        return -NormalDist().inv_cdf((1 - level) / 2)
    from scipy.special import stdtrit

    return -float(stdtrit(df, (1 - level) / 2))


def two_sided(z: Floats, df: int | None = None) -> Floats:
    if df is None:
        return np.reshape([math.erfc(abs(each) / math.sqrt(2)) for each in z.flat], z.shape)
    from scipy.special import stdtr

    return np.asarray(2 * stdtr(df, -np.abs(z)))


def chi2_tail(statistic: float, df: int) -> float:
    """With whole degrees of freedom, a finite sum of Poisson terms."""
    if statistic <= 0:
        return 1.0
    half, is_odd = statistic / 2, df % 2
    powers = (place + is_odd / 2 for place in range(df // 2))
    terms = (math.exp(k * math.log(half) - half - math.lgamma(k + 1)) for k in powers)
    return min(math.fsum(terms) + is_odd * math.erfc(math.sqrt(half)), 1.0)


def f_tail(statistic: float, df: int, denominator_df: int) -> float:
    from scipy.special import fdtrc

    return float(fdtrc(df, denominator_df, statistic))
