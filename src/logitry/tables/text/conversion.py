"""Reads one piece of a column in a given style, and gathers its clues on the way."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Mapping

import numpy as np
import pyarrow as pa

from logitry.errors import Notice
from logitry.tables.arrow import Arrow, from_numpy, from_texts, is_text, to_numpy, where, whole
from logitry.tables.cells import from_arrow
from logitry.tables.columns import Column, Kind, Label, Levels, Numbers
from logitry.tables.text.clues import Clues, Sighting, count_repeats
from logitry.tables.text.parsing import bare, parse
from logitry.tables.text.shapes import NUMBERS, Parsed, Shape
from logitry.tables.text.styles import Habits, Judge, Style


def convert(
    array: Arrow, name: str, style: Style, gaps: tuple[str, ...] | None, piece: int
) -> tuple[Column | None, Clues]:
    """`gaps` is None for a format with nulls of its own, whose levels stay as they are."""
    array = whole(array)
    if array.null_count == len(array):
        column: Column = Numbers(np.full(len(array), np.nan), style.kind == "time")
        if style.kind in ("category", "numbered"):
            column = Levels(np.full(len(array), -1, np.int32), ())
        return None if style.kind == "unused" else column, Clues()
    if not is_text(array.type):
        return _stored(array, name, style, piece)
    texts = array.cast(pa.string())
    if style.kind in ("category", "numbered"):
        return _levels(texts, style, gaps, piece)
    parsed = parse(texts, gaps or ())
    if style.kind == "unused":
        with np.errstate(invalid="ignore"):
            parsed.shapes[(parsed.shapes == Shape.POINT) & (parsed.values % 1 == 0)] = Shape.WHOLE
    clues = Clues.of(texts, parsed, piece)
    if style.kind == "unused":
        return None, clues.merge(count_repeats(where(texts, parsed.shapes != Shape.GAP)))
    return styled(parsed, style), clues


def _levels(
    texts: Arrow, style: Style, gaps: tuple[str, ...] | None, piece: int
) -> tuple[Levels, Clues]:
    coded = texts.dictionary_encode(null_encoding="encode")
    codes, distinct = to_numpy(coded.indices), coded.dictionary
    parsed = parse(distinct, gaps or ())
    clues = Clues.of(texts, parsed.take(codes), piece)
    labels: list[Label | None] = distinct.to_pylist()
    if gaps is not None:
        labels = _labels(bare(distinct).to_pylist(), parsed, style)
    places: dict[Label, int] = {}
    renumbered = [-1 if at is None else places.setdefault(at, len(places)) for at in labels]
    narrow = np.int8 if len(places) < 2**7 else np.int32
    return Levels(np.array(renumbered, narrow)[codes], list(places)), clues


def _labels(texts: list[str], parsed: Parsed, style: Style) -> list[Label | None]:
    if style.kind == "category":
        return [
            None if shape == Shape.GAP else unicodedata.normalize("NFC", text)
            for text, shape in zip(texts, parsed.shapes.tolist(), strict=True)
        ]
    values = (parsed.flipped if style.flipped else parsed.values).tolist()
    return [
        _numbered(text, value) if is_number else None
        for text, value, is_number in zip(texts, values, parsed.has(NUMBERS), strict=True)
    ]


def _numbered(text: str, value: float) -> Label:
    """A long code has more digits than a float keeps."""
    if text.isdecimal():
        return int(text)
    return int(value) if value.is_integer() else value


def _stored(array: Arrow, name: str, style: Style, piece: int) -> tuple[Column | None, Clues]:
    column = from_arrow(array, name)
    if isinstance(column, Levels):
        return column, Clues()
    shape = Shape.STORED_TIME if column.is_time else Shape.STORED_NUMBER
    if style.kind == "unused":
        present = column.values[~column.gaps()]
        shape = Shape.WHOLE if not column.is_time and (present % 1 == 0).all() else shape
        return None, Clues({shape: len(present)}).merge(
            count_repeats(from_numpy(present).cast(pa.string()))
        )
    row = int(column.gaps().argmin()) if array.null_count else 0
    seen = Sighting(piece, row, "a date" if column.is_time else str(column.values[row]))
    return column, Clues({shape: len(array) - array.null_count}, {shape: seen})


def reread_text(
    columns: Mapping[str, Levels], kinds: Mapping[str, Kind], locate: Callable[[int], str]
) -> tuple[dict[str, Column], tuple[Notice, ...]]:
    """Those of a frame's text columns that spell dates or measurements, read as such."""
    parsed, clues = {}, {}
    for name, column in columns.items():
        parsed[name], clues[name] = parse_levels(column, 0)
    judge = Judge(clues, kinds, Habits())
    notices = tuple(judge.review(lambda seen: locate(seen.row)))
    numbers: dict[str, Column] = {
        name: styled(parsed[name], style)
        for name, style in judge.styles.items()
        if style.kind != "category"
    }
    return numbers, notices


def parse_levels(column: Levels, piece: int) -> tuple[Parsed, Clues]:
    distinct = from_texts([*map(str, column.values), ""])
    codes = np.where(column.codes < 0, len(column.values), column.codes)
    parsed = parse(distinct, ()).take(codes)
    return parsed, Clues.of(distinct.take(from_numpy(codes)), parsed, piece)


def styled(parsed: Parsed, style: Style) -> Numbers:
    return Numbers(parsed.flipped if style.flipped else parsed.values, style.kind == "time")
