"""Settles a spline's knots, or a polynomial's coefficients, from the rows that have weight."""

from __future__ import annotations

from functools import partial

import numpy as np

from logitry.arrays import Floats
from logitry.errors import InputError, Notice, counted
from logitry.tables.formula.bases import Basis, b_spline, natural_spline, polynomials
from logitry.tables.formula.calls import Call
from logitry.tables.formula.quantiles import Outline, Sample, quantiles
from logitry.tables.table import Table

MOST_DF = 100
MOST_DEGREE = 10
# Between these, a span's highest power and its reciprocal stay within float64's range.
_LEAST_SPAN, _MOST_SPAN = 1e-25, 1e25


def learn_basis(call: Call, samples: Table[Sample]) -> tuple[Basis, tuple[Notice, ...]]:
    outline = samples.fold(Outline.of)
    low, high = outline.range
    if not _LEAST_SPAN < high - low < _MOST_SPAN:
        raise InputError(
            f"The formula's {call.name!r} needs values that vary on a usual scale, but they run "
            f"from {low:g} to {high:g}. Rescale the column, or take the term out."
        )
    if call.function not in ("bs", "ns"):
        return _orthogonal(call, samples, outline), ()
    degree = _whole(call, "degree", 3, 1, MOST_DEGREE)
    low, high = _boundary(call) or (low, high)
    notices: tuple[Notice, ...] = ()
    if "knots" in call.arguments:
        inner = _given_knots(call, low, high)
    else:
        least = degree if call.function == "bs" else 1
        count = _whole(call, "df", max(least, 3), least, MOST_DF) - least
        inner = _spread_knots(call, samples, outline, count, low, high)
        if len(inner) < count:
            message = (
                f"The formula's {call.name!r} has {counted(len(inner) + least, 'column')}, since "
                "many rows share a value and some knots coincide. Lower its df, or give knots."
            )
            notices = (Notice("data", message),)
    knots = np.array([low, *inner, high])
    if np.diff(knots).min() < _LEAST_SPAN:
        raise InputError(f"The knots of the formula's {call.name!r} are too close. Give others.")
    return b_spline(knots, degree) if call.function == "bs" else natural_spline(knots), notices


def _spread_knots(
    call: Call, samples: Table[Sample], outline: Outline, count: int, low: float, high: float
) -> Floats:
    """At even quantiles of the values between the outer knots."""
    if count and "boundary" in call.arguments:
        samples = samples.map(partial(_between, low, high))
        outline = samples.fold(Outline.of)
    if not count or not outline.n_rows:
        return np.zeros(0)
    knots = np.unique(quantiles(samples, outline, np.arange(1, count + 1) / (count + 1)))
    return knots[(low < knots) & (knots < high)]


def _between(low: float, high: float, sample: Sample) -> Sample:
    inside = (low <= sample.values) & (sample.values <= high)
    return Sample(sample.values[inside], None if sample.weights is None else sample.weights[inside])


def _given_knots(call: Call, low: float, high: float) -> Floats:
    given = call.arguments["knots"]
    knots = np.unique([] if isinstance(given, str) else given)
    is_inside = bool(((low < knots) & (knots < high)).all())
    if "df" in call.arguments or not is_inside or not np.size(given) == len(knots) <= MOST_DF:
        raise InputError(
            f"The formula's {call.name!r} needs either df, or up to {MOST_DF} distinct knots "
            f"strictly between {low:g} and {high:g}. Change them, or give boundary=[low, high]."
        )
    return knots


def _boundary(call: Call) -> tuple[float, float] | None:
    match call.arguments.get("boundary"):
        case None:
            return None
        case (low, high) if 0 < high - low < _MOST_SPAN:
            return low, high
    raise InputError(f"The formula's {call.name!r} needs its boundary as [low, high]. Correct it.")


def _whole(call: Call, argument: str, default: int, least: int, most: int) -> int:
    value = call.arguments.get(argument, default)
    if value not in range(least, most + 1):
        raise InputError(
            f"The formula's {call.name!r} needs its {argument} as a whole number from {least} to "
            f"{most}. Correct it."
        )
    return int(value)


def _orthogonal(call: Call, samples: Table[Sample], outline: Outline) -> Basis:
    """R's `poly`, from a QR factorisation of the powers. `scale` and `center` are its first."""
    degree = _whole(call, "degree", 1, 1, MOST_DEGREE)
    (low, high), unit = outline.range, outline.row_weight
    origin = float(np.median(np.concatenate(outline.marks)))
    triangle = samples.fold(partial(_triangle, origin, high - low, degree), _stacked)
    triangle /= np.sqrt(unit)
    diagonal = np.diag(triangle)
    if (np.abs(diagonal) <= 1e-10 * np.linalg.norm(triangle, axis=0)).any():
        raise InputError(
            f"The formula's {call.name!r} needs over {degree} distinct values. Lower its degree."
        )
    coefficients = np.linalg.inv(triangle) * np.sign(diagonal)
    coefficients = coefficients[:, 1:] / (high - low) ** np.arange(degree + 1)[:, None]
    if call.function == "scale":
        coefficients *= np.sqrt(outline.weight / unit - 1)
    elif call.function == "center":
        coefficients /= coefficients[1]
    return polynomials(origin, coefficients)


def _triangle(origin: float, scale: float, degree: int, sample: Sample) -> Floats:
    powers = np.vander((sample.values - origin) / scale, degree + 1, increasing=True)
    if sample.weights is not None:
        powers *= np.sqrt(sample.weights)[:, None]
    # Rows of zeros keep the triangle square for a part with few rows.
    return _stacked(powers, np.zeros((degree + 1, degree + 1)))


def _stacked(upper: Floats, lower: Floats) -> Floats:
    """The R of the two matrices' rows together."""
    return np.asarray(np.linalg.qr(np.vstack([upper, lower]), mode="r"))
