"""Reads numbers as people write them: 1,234.5, 1.234,5, $12, 12% and (12)."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logitry.arrays import Floats, Mask
from logitry.tables.arrow import Arrow, matches, text_bytes, to_mask, to_numpy, where
from logitry.tables.text.shapes import Parsed, Shape

# Enough cells to spare a column that is not plain from a failed cast, which is slow.
_GLANCE = 32
_CURRENCY = r"(?:\p{Sc}|[A-Z]{1,2}\$|USD|EUR|GBP|CHF|元)"
_ZERO = rf"{_CURRENCY} *-|- *{_CURRENCY}"  # in a spreadsheet's format for accounts
_INFINITY = "(?i:inf|infinity)"
WITHOUT_DIGITS = rf"[-+]?{_INFINITY}|{_ZERO}"
_MEASURE = r"-?(?:\d[\d.,]* |\d[\d.,]*[.,]\d+)[°\pL]{1,4}(?:/\pL{1,3})?"


def _number(decimal: str, group: str) -> str:
    """Groups are of three digits, or in India of two before the last."""
    grouped = rf"[1-9]\d{{0,2}}(?:,\d\d)*(?:[{group} '’]\d{{3}})+"
    digits = rf"(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return rf"[-+]?(?:(?:{digits})(?:[eE][-+]?\d+)?|{_INFINITY})"


def plain_numbers(texts: Arrow) -> Parsed | None:
    """The fast way, for a column that has nothing but digits, signs and one decimal mark."""
    if (values := _cast(texts)) is not None:
        return _with_shapes(texts, values, by_comma=False)
    if _has(texts, ",") and not _has(texts, ".") and _cast(_pointed(texts[:_GLANCE])) is not None:
        texts = _pointed(texts)
        if (values := _cast(texts)) is not None:
            return _with_shapes(texts, values, by_comma=True)
    return None


def any_numbers(texts: Arrow) -> Parsed:
    """Texts that spell no number come back as measures or muddles."""
    is_power = matches(texts, r".*\p{No}.*")  # which would be normalised to a plain digit
    texts = pc.utf8_normalize(texts, "NFKC")
    is_percent = to_mask(pc.ends_with(texts, "%"))
    for pattern, replacement in (
        (rf"^(?:{_ZERO})$", "0"),
        (r"^([-+]?\d*\.\d*)[dD]([-+]?\d+)$", r"\1e\2"),  # Fortran's 1.5D+03
        (rf"^{_CURRENCY} *\(", "("),
        (r"^\((.*)\)$|^[−–](.*)$|^(.*)-$", r"-\1\2\3"),
        (rf"^(-?){_CURRENCY} *| *(?:{_CURRENCY}|%)$", r"\1"),
    ):
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    by_point, by_comma = (
        _read(texts, matches(texts, _number(decimal, group)) & ~is_power, group, is_percent)
        for decimal, group in (".,", ",.")
    )
    shapes = np.select(
        [
            np.isnan(by_point) & np.isnan(by_comma),
            np.isnan(by_comma),
            np.isnan(by_point),
            by_point == by_comma,
            abs(by_point) < abs(by_comma),
        ],
        [Shape.MUDDLE, Shape.POINT, Shape.COMMA, Shape.WHOLE, Shape.POINT_OR_THOUSAND],
        Shape.THOUSAND_OR_COMMA,
    ).astype(np.uint8)
    shapes[matches(texts, r"0\d+")] = Shape.PADDED
    shapes[(shapes == Shape.MUDDLE) & matches(texts, _MEASURE)] = Shape.MEASURE
    values = np.where(np.isnan(by_point), by_comma, by_point)
    return Parsed(shapes, values, np.where(np.isnan(by_comma), by_point, by_comma))


def _read(texts: Arrow, is_number: Mask, group: str, is_percent: Mask) -> Floats:
    values = np.full(len(texts), np.nan)
    if is_number.any():
        bare = pc.replace_substring_regex(where(texts, is_number), rf"^\+|[{group} '’]", "")
        values[is_number] = to_numpy(_pointed(bare).cast(pa.float64()))
    return np.where(is_percent, values / 100, values)


def _with_shapes(texts: Arrow, values: Floats, by_comma: bool) -> Parsed:
    """A piece that has one sure decimal mark needs no closer look."""
    shapes = np.full(len(texts), Shape.COMMA if by_comma else Shape.POINT, np.uint8)
    unsure = r"[-+]?[1-9]\d{0,2}\.\d{3}"
    if not _has(texts, "."):
        data, bounds = text_bytes(texts)
        shapes[:] = Shape.WHOLE
        shapes[(data[bounds[:-1]] == ord("0")) & (np.diff(bounds) > 1)] = Shape.PADDED
    elif matches(texts[:_GLANCE], rf"{unsure}|[^.]*").all():
        shapes[matches(texts, "[^.]*")] = Shape.WHOLE
        either = matches(texts, unsure)
        shapes[either] = Shape.THOUSAND_OR_COMMA if by_comma else Shape.POINT_OR_THOUSAND
        thousands = values.copy()
        thousands[either] = np.round(values[either] * 1000)
        return Parsed(shapes, *((thousands, values) if by_comma else (values, thousands)))
    return Parsed(shapes, values, values)


def _cast(texts: Arrow) -> Floats | None:
    try:
        texts[:_GLANCE].cast(pa.float64())
        values = to_numpy(texts.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
    return None if np.isnan(values).any() else values


def _has(texts: Arrow, character: str) -> bool:
    data = text_bytes(texts)[0]
    return bool((data[:1024] == ord(character)).any() or (data == ord(character)).any())


def _pointed(texts: Arrow) -> Arrow:
    return pc.replace_substring(texts, ",", ".")
