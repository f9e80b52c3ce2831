"""Finds the header among a table's first rows: it is the row that holds the names asked for."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from statistics import median_high
from typing import NamedTuple

from logitry.errors import InputError, Notice, counted, listing
from logitry.tables.limits import check_columns
from logitry.tables.source import Request, name_key

Row = Sequence[str]

ROWS_SEARCHED = 200
_NUMBER = re.compile(r"\s*[-+]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?\s*")
# What comes with a table that was copied from a page, or from a database's client.
_FRAME = re.compile(r"```.*|\(\d+ rows?(?: affected)?\)")
_RULE = re.compile(r"[-:=+| ]*(?:---|===)[-:=+| ]*")


class Header(NamedTuple):
    names: tuple[str, ...]
    n_above: int  # the rows before the data, the header's own among them
    width: int  # the cells in a row of data, which may end with some that are always empty
    notices: tuple[Notice, ...]


def wanted_keys(request: Request) -> set[str]:
    features = () if request.by_position else (*(request.features or ()), *request.kinds)
    return set(map(name_key, (*request.roles, *request.ignore, *features)))


def is_blank(row: Row) -> bool:
    is_frame = len(row) == 1 and _FRAME.fullmatch(row[0])
    return bool(is_frame) or not "".join(row).strip(" \t\0\x1a\ufeff")


def best_header(rows: Sequence[Row], wanted: set[str]) -> tuple[int, int]:
    """The likeliest row, and how many of the names it holds. Some row must not be blank."""
    filled = {at: row for at, row in enumerate(rows[:ROWS_SEARCHED]) if not is_blank(row)}
    usual = median_high(map(_n_filled, filled.values()))
    best, top = 0, (False, -1, False, 0)
    for at, row in filled.items():
        # A title fills few cells. The first name is often left blank, above the rows' numbers.
        count = min(1 + _n_filled(row[1:]), usual)
        held = len(wanted.intersection(map(name_key, row)))
        rank = 2 * count > usual, held, held > 0 or not any(_numeric(row)), count
        if rank > top:
            best, top = at, rank
        if top[:3] == (True, len(wanted), True) and top[3] == usual:
            break
    return best, top[1]


def find_header(rows: Sequence[Row], request: Request, has_header: bool, where: str) -> Header:
    if all(map(is_blank, rows[:ROWS_SEARCHED])):
        raise InputError(f"{where} is empty. Check that it was written.")
    wanted = wanted_keys(request)
    at = best_header(rows, wanted)[0] if has_header else -1
    is_underlined = has_header and any(_RULE.fullmatch("|".join(r)) for r in rows[at + 1 : at + 2])
    n_above = at + 1 + is_underlined
    body = [row for row in rows[n_above:] if not is_blank(row)]
    if has_header:
        _refuse_data(rows[at], wanted, where)
    cells = [_cleaned(cell) for cell in rows[at]] if has_header else [""] * len(body[0])
    width = Counter(map(len, body)).most_common(1)[0][0] if body else len(cells)
    check_columns(len(cells), where)
    if cells[0] == "#" and width == len(cells) - 1:
        del cells[0]  # NumPy writes its header as a comment.
    if len(body) > 1 and all(len(row) == len(cells) + 1 for row in body) and has_header:
        # R gives no name to the column of row names.
        is_named_rows = len({row[0] for row in body}) == len(body)
        if is_named_rows and any(row[-1].strip() for row in body) and len(cells) > 1:
            cells.insert(0, "")
    while len(cells) > 1 and not cells[-1] and _is_empty(body, len(cells) - 1):
        cells.pop()
    blank = "Unnamed: {}" if has_header else "x{}"
    names = tuple(cell or blank.format(place) for place, cell in enumerate(cells))
    if not has_header and not request.roles and len(names) == len(request.positions or ()):
        names = tuple(request.positions or ())
    is_padded = width > len(names) and all(is_blank(row[len(names) :]) for row in body)
    above = [row for row in rows[: max(at, 0)] if not is_blank(row)]
    return Header(names, n_above, width if is_padded else len(names), _skipped(above, body, where))


def _refuse_data(row: Row, wanted: set[str], where: str) -> None:
    numeric = _numeric(row)
    words = {name_key(cell) for cell, is_number in zip(row, numeric, strict=True) if not is_number}
    counting = [cell.strip() for cell in row if cell.strip()]
    is_counting = len(row) > 2 and counting == [str(place) for place in range(len(counting))]
    if 2 * sum(numeric) >= _n_filled(row) and not words & wanted and not is_counting:
        raise InputError(
            f"{where} seems to have no header, for it begins with {listing(row, 4)}. Add one, or "
            "give `header=False`, which names the columns x0, x1 and so on."
        )


def _skipped(above: Sequence[Row], body: Sequence[Row], where: str) -> tuple[Notice, ...]:
    if not above:
        return ()
    pattern = _numeric(body[0]) if body else []
    if sum(pattern) > 1 and _numeric(above[-1]) == pattern:
        raise InputError(
            f"{where} has rows of data above its header, such as {listing(above[-1], 4)}. Move "
            "the header to the top."
        )
    return (Notice("info", f"Skipped {counted(len(above), 'row')} above the header of {where}."),)


def _cleaned(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip().strip("\ufeff\0"))


def _n_filled(row: Row) -> int:
    return sum(map(bool, map(str.strip, row)))


def _numeric(row: Row) -> list[bool]:
    return [bool(_NUMBER.fullmatch(cell)) for cell in row]


def _is_empty(body: Sequence[Row], column: int) -> bool:
    return not any(row[column].strip() for row in body if len(row) > column)
