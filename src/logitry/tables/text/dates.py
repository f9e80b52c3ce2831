"""Reads dates in the usual spellings, with or without a time of day, as days since 1970."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pyarrow.compute as pc

from logitry.arrays import Floats
from logitry.tables.arrow import Arrow, matches, to_mask, to_numpy, where
from logitry.tables.text.shapes import Parsed, Shape

_MONTHS = (
    "january february march april may june july august september october november december".split()  # noqa: SIM905
)
_PATTERN = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?P<first>\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?P<joint>[-/. 年] ?)"
    r"(?P<second>\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., 月] ?"
    r"(?P<third>\d{1,4})[.日]?"
    r"(?:(?:[T:]|,? +)(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<seconds>\d\d(?:\.\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:Z|UTC|GMT)?(?P<zone>[-+]\d\d(?::?\d\d)?)?)?$"
)
_MONTH = "|".join(name[:3] for name in _MONTHS)
# Spellings that are first put in the usual order, with marks between their parts.
_RESPELLINGS = (
    (rf"(?i)^(\d\d?)({_MONTH})(\d)", r"\1-\2-\3"),  # 12MAR2024, from SAS and Stata
    (r"^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)", r"\1-\2-\3T\4:\5:\6"),
    (r"^(\w{3} \w{3}) +(\d+) ([\d:]+)(?: UTC| GMT)? (\d{4})$", r"\1 \2 \4 \3"),  # from `date`
)


def any_dates(texts: Arrow) -> Parsed:
    """Texts that spell no date come back as muddles."""
    parsed = Parsed.filled(len(texts), Shape.MUDDLE)
    found = pc.extract_regex(texts, _PATTERN)
    if (is_found := to_mask(found.is_valid())).any():
        parsed.put(is_found, _read(where(found, is_found)))
    return parsed


def rarer_dates(texts: Arrow) -> Parsed | None:
    if not matches(texts, rf"(?i).*(?:{_MONTH}|\dT\d{{6}}).*").any():
        return None
    for pattern, replacement in _RESPELLINGS:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    parsed = any_dates(texts)
    parsed.shapes[matches(texts, rf"(?i)\d\d?-(?:{_MONTH})")] = Shape.YEARLESS
    return parsed


def _read(found: Arrow) -> Parsed:
    def field(name: str, read: Callable[[str], float] = lambda text: float(text or 0)) -> Floats:
        coded = found.field(name).dictionary_encode()
        values = np.array([read(text.lower()) for text in coded.dictionary.to_pylist()], float)
        return values.take(to_numpy(coded.indices))

    is_dotted = field("joint", lambda text: text[0] == ".") > 0
    names_first, names_second = (field(name, str.isalpha) > 0 for name in ("first", "second"))
    first, second, third = (field(name, _number) for name in ("first", "second", "third"))
    # With dots and a short year, as in 1.2.10, it may well be a version and must be padded.
    widths = field("first", len) + field("second", len)
    year = field("third", _year)
    year[is_dotted & (third < 100) & (widths < 4)] = np.nan
    year_first = _days(np.where(first >= 1000, first, np.nan), second, third)
    day_first = np.where(names_first, np.nan, _days(year, second, first))
    month_first = np.where(names_second | is_dotted & ~names_first, np.nan, 0.0)
    month_first += _days(year, first, second)

    shapes = np.select(
        [
            ~np.isnan(year_first),
            np.isnan(day_first) & np.isnan(month_first),
            names_first | names_second | is_dotted | (day_first == month_first),
            np.isnan(month_first),
            np.isnan(day_first),
        ],
        [Shape.DATE, Shape.MUDDLE, Shape.DATE, Shape.DAY_FIRST, Shape.MONTH_FIRST],
        Shape.EITHER_FIRST,
    ).astype(np.uint8)
    hour, half = field("hour"), field("half", {"": -1, "am": 0, "pm": 12}.__getitem__)
    hour = np.where(half < 0, hour, hour % 12 + half)
    seconds = (hour * 60 + field("minute") - field("zone", _minutes)) * 60 + field("seconds")
    sure = np.fmin(year_first, np.fmin(day_first, month_first))
    values, flipped = (
        (np.where(shapes == Shape.EITHER_FIRST, days, sure) * 86_400 + seconds) / 86_400
        for days in (month_first, day_first)
    )
    return Parsed(shapes, values, flipped)


def _days(year: Floats, month: Floats, day: Floats) -> Floats:
    """NaN where there is no such date."""
    is_date = ~np.isnan(year) & (month >= 1) & (month <= 12) & (day >= 1)
    months = np.where(is_date, (year - 1970) * 12 + month - 1, 0).astype(np.int64)
    start, stop = ((months + n).astype("M8[M]").astype("M8[D]").astype(np.int64) for n in (0, 1))
    return np.where(is_date & (day <= stop - start), start + day - 1, np.nan)


def _number(text: str) -> float:
    if text.isdigit():
        return int(text)
    return next((n for n, name in enumerate(_MONTHS, 1) if name.startswith(text)), np.nan)


def _year(text: str) -> float:
    """Two digits are read as spreadsheets read them, from 1950 to 2049."""
    if len(text) == 2:
        return int(text) + (2000 if int(text) < 50 else 1900)
    return int(text) if int(text) >= 1000 else np.nan


def _minutes(zone: str) -> float:
    digits = zone[1:].replace(":", "").ljust(4, "0")
    return (int(digits[:2]) * 60 + int(digits[2:])) * (-1 if zone[:1] == "-" else 1)
