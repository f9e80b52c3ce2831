"""From a column of text to the shape and value of each cell."""

from __future__ import annotations

from collections.abc import Collection

import pyarrow.compute as pc

from logitry.tables.arrow import Arrow, among, matches, text_bytes, to_mask, where
from logitry.tables.text.dates import any_dates, rarer_dates
from logitry.tables.text.numerals import WITHOUT_DIGITS, any_numbers, plain_numbers
from logitry.tables.text.shapes import Parsed, Shape

USUAL_GAPS = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "NaN", "nan")
_WORDS_FOR_NOTHING = ("na", "n/a", "n.a.", "nan", "null", "none", "nil", "missing", "unknown")
_MARKS = (
    *("?", "??", ".", "..", "...", "-", "--", "---", "–", "—", "*", "_", "/", "\\N", "NaN", "<NA>"),
    *("#DIV/0!", "#N/A", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!"),
    *(case(word) for word in _WORDS_FOR_NOTHING for case in (str.lower, str.upper, str.title)),
)
_PADDING = " \t\r\n\0\u00a0\u200b\u202f\u3000\ufeff"


def trimmed(texts: Arrow) -> Arrow:
    return pc.utf8_trim(texts, _PADDING)


def bare(texts: Arrow) -> Arrow:
    """Without padding, or the ="…" that is written to keep a spreadsheet from converting a cell."""
    texts = trimmed(texts)
    if not to_mask(pc.starts_with(texts, '="')).any():
        return texts
    return trimmed(pc.replace_substring_regex(texts, '^="([^"]*)"$', r"\1"))


def parse(texts: Arrow, gaps: Collection[str]) -> Parsed:
    """`texts` is one chunk of strings. Blanks are gaps, whatever else is."""
    if not texts.null_count and not any(map(_is_numeric, gaps)) and (found := _plain(texts)):
        return found
    texts = bare(texts)
    parsed = Parsed.filled(len(texts), Shape.MUDDLE)
    parsed.shapes[among(texts, _MARKS)] = Shape.MARK
    parsed.shapes[among(texts, ("", *gaps)) | to_mask(texts.is_null())] = Shape.GAP
    for read in (plain_numbers, _words, any_dates, any_numbers, rarer_dates):
        unread = parsed.shapes == Shape.MUDDLE
        if unread.any() and (found := read(where(texts, unread))):
            parsed.put(unread, found)
    return parsed


def _plain(texts: Arrow) -> Parsed | None:
    bounds = text_bytes(texts)[1]
    return None if (bounds[1:] == bounds[:-1]).any() else plain_numbers(texts)


def _words(texts: Arrow) -> Parsed:
    parsed = Parsed.filled(len(texts), Shape.MUDDLE)
    is_word = matches(texts, r"\P{Nd}*") & ~matches(texts, WITHOUT_DIGITS)
    parsed.shapes[is_word] = Shape.WORD
    return parsed


def _is_numeric(gap: str) -> bool:
    return any(map(str.isdigit, gap)) or "inf" in gap.lower()
