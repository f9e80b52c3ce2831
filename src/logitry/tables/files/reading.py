"""From files to a source.

The first rows suggest how each column is written, and all the rows are then read in that style.
If they turn out to say otherwise, they are read once more, so their order never changes a result.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate

import pyarrow as pa

from logitry.tables.arrow import Arrow, is_text, matches
from logitry.tables.columns import Chunk
from logitry.tables.files.delimited import DelimitedSheet, open_delimited
from logitry.tables.files.options import Files, Format, bytes_in
from logitry.tables.files.paths import InputFile, find_files
from logitry.tables.files.pieces import Jobs, Locator, Placing
from logitry.tables.files.plan import PieceReader, Read, Selection, names_rows, select
from logitry.tables.files.sheet import Sheet
from logitry.tables.files.verbatim import Verbatim
from logitry.tables.screening import identifier_notice
from logitry.tables.source import Request, Source
from logitry.tables.spill import Store
from logitry.tables.text.clues import Clues
from logitry.tables.text.conversion import convert
from logitry.tables.text.parsing import USUAL_GAPS
from logitry.tables.text.shapes import Shape
from logitry.tables.text.styles import Habits, Judge, Style

_UNUSED = Style("unused")


def read_files(files: Files, request: Request, placing: Placing | None = None) -> Source:
    inputs = find_files(files.paths)
    formats = [files.format or file.format() for file in inputs]
    files.check_used(set(formats))
    store = Store(bytes_in(files.memory), partial(_check_unchanged, inputs))
    if "libsvm" in formats:
        from logitry.tables.files.libsvm import read_libsvm

        return read_libsvm(inputs, formats, request, store, placing)
    sheets = [_sheet(*pair, files, request) for pair in zip(inputs, formats, strict=True)]
    selection = select(sheets, request)
    habits = _habits(sheets, files)
    numbered = None if request.positions is None else request.numbered
    judge = Judge({}, request.kinds, habits, numbered)
    optional = set(request.optional(selection.features))

    target = None if "y" in request.given else next(iter(request.roles), None)
    jobs = Jobs(sheets, selection.places, "Reading", loaded=placing is None)
    store.share_read = lambda: jobs.share
    pieces = (placing or store.lazy)(jobs)
    styles, tried = _first_styles(sheets, selection, judge, optional), []
    while styles not in tried:
        tried.append(styles)
        reads = None  # gives back its room before the next takes any
        reads = pieces.map(PieceReader(styles, habits.gaps, target)).keep()
        findings = reads.fold(lambda read: read.findings)
        store.check()
        clues = findings.clues
        unused = [n for n in styles if styles[n] == _UNUSED and _identifies(n, clues[n], judge)]
        judge = replace(judge, clues={name: clues[name] for name in clues if name not in unused})
        styles = styles | judge.corrections(styles)

    assert reads is not None
    pa.default_memory_pool().release_unused()
    starts = [0, *accumulate(findings.lengths)]
    locator = Locator(jobs.pieces, starts)
    review = tuple(judge.review(lambda seen: locator.within(seen.piece, seen.row)))
    return Source(
        reads.map(partial(_placed, starts)),
        starts[-1],
        tuple(name for name in selection.features if name not in unused),
        is_named=not request.by_position,
        notices=(*jobs.notices(), *review, *map(identifier_notice, unused)),
        locate=locator,
        verbatim=Verbatim(sheets, store, findings.lengths),
    )


def _check_unchanged(inputs: Sequence[InputFile]) -> None:
    for file in inputs:
        file.check_unchanged()


def _sheet(file: InputFile, format: Format, files: Files, request: Request) -> Sheet:
    if format == "parquet":
        from logitry.tables.files.parquet import open_parquet

        return open_parquet(file)
    if format == "excel":
        from logitry.tables.files.excel import open_excel

        return open_excel(file, files, request)
    return open_delimited(file, files, request)


def _habits(sheets: Sequence[Sheet], files: Files) -> Habits:
    marks = [files.na] if isinstance(files.na, str) else files.na
    return Habits(
        gaps=USUAL_GAPS if marks is None else tuple(str(mark).strip() for mark in marks),
        decimal=files.decimal,
        dates=files.dates,
        is_all_text=any(sheet.is_all_text for sheet in sheets),
        doubted=_doubted({s.dialect.separator for s in sheets if isinstance(s, DelimitedSheet)}),
    )


def _doubted(separators: set[str]) -> tuple[Shape, ...]:
    """Those who write decimal commas separate by semicolons, or by anything else but commas."""
    if ";" in separators:
        return Shape.POINT_OR_THOUSAND, Shape.THOUSAND_OR_COMMA
    return (Shape.THOUSAND_OR_COMMA,) if separators - {","} else ()


def _first_styles(
    sheets: Sequence[Sheet], selection: Selection, judge: Judge, optional: set[str]
) -> dict[str, Style]:
    for sheet, columns in zip(sheets, selection.places, strict=True):
        if len(table := sheet.sample(columns).load(columns)):
            break
    styles = dict.fromkeys(selection.names, Style("number"))
    arrays = dict(zip(selection.names, table.columns, strict=True))
    gaps = judge.habits.gaps if sheet.is_all_text else None
    clues = {
        name: convert(array, name, styles[name], gaps, 0)[1]
        for name, array in arrays.items()
        if judge.kinds.get(name, "number") != "number" or names_rows(name) or _is_in_doubt(array)
    }
    styles |= replace(judge, clues=clues).styles
    for name in optional.intersection(clues):
        if styles[name].kind == "category" or names_rows(name):
            own = convert(arrays[name], name, _UNUSED, gaps, 0)[1]
            # In so few rows, a column of many levels has repeats only here and there.
            is_sure = names_rows(name) or own.repeats.n_distinct == own.repeats.n_cells
            if is_sure and _identifies(name, own, judge):
                styles[name] = _UNUSED
    return styles


def _is_in_doubt(array: Arrow) -> bool:
    """False for the plainest numbers, of which a wide table has thousands of columns."""
    if is_text(array.type):
        return not matches(array, r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?").all()
    return not pa.types.is_floating(array.type) and not pa.types.is_integer(array.type)


def _identifies(name: str, clues: Clues, judge: Judge) -> bool:
    """Told here, such a column is never stored. Screening catches any that are missed."""
    has_fractions = clues.count(Shape.POINT, Shape.COMMA, Shape.STORED_NUMBER)
    is_whole = clues.count(Shape.WHOLE, Shape.PADDED) > 0 and not has_fractions
    is_text = replace(judge, clues={name: clues}).styles[name].kind == "category"
    return (is_text or (is_whole and names_rows(name))) and clues.repeats.are_rare


def _placed(starts: Sequence[int], read: Read) -> Chunk:
    return replace(read.chunk, start=starts[read.number])
