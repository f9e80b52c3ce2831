"""Text that spells numbers or dates. No partition may settle for itself how a column is written."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from logitry.tables.cells import as_levels
from logitry.tables.columns import Chunk, Kind, Levels
from logitry.tables.memory import LEVELS_GLANCED_AT, may_spell_values
from logitry.tables.source import Source
from logitry.tables.text.clues import Clues
from logitry.tables.text.conversion import parse_levels, styled
from logitry.tables.text.styles import Habits, Judge, Style


def with_text_reread(source: Source, names: Sequence[str], kinds: Mapping[str, Kind]) -> Source:
    """Takes a pass for a glance at the named columns, and another only if that finds some."""
    glances = source.chunks.fold(partial(_first_levels, names), _merged_levels)
    names = [name for name, first in glances.items() if may_spell_values(first, kinds.get(name))]
    if not names:
        return source
    clues = source.chunks.fold(partial(_clues, names), _merged_clues)
    judge = Judge(clues, kinds, Habits())
    notices = judge.review(lambda seen: source.locate(seen.piece + seen.row))
    styles = {name: style for name, style in judge.styles.items() if style.kind != "category"}
    chunks = source.chunks.map(partial(_reread, styles))
    return replace(source, notices=(*source.notices, *notices), chunks=chunks.keep())


def _first_levels(names: Sequence[str], chunk: Chunk) -> dict[str, Levels]:
    return {
        name: replace(column[:0], values=column.values[:LEVELS_GLANCED_AT])
        for name in names
        if isinstance(column := chunk.columns[name], Levels)
    }


def _merged_levels(left: dict[str, Levels], right: dict[str, Levels]) -> dict[str, Levels]:
    def both(name: str) -> Levels:
        values = list(dict.fromkeys([*left[name].values, *right[name].values]))
        return replace(left[name], values=values[:LEVELS_GLANCED_AT])

    return left | right | {name: both(name) for name in left.keys() & right.keys()}


def _clues(names: Sequence[str], chunk: Chunk) -> dict[str, Clues]:
    return {name: parse_levels(as_levels(chunk.columns[name]), chunk.start)[1] for name in names}


def _merged_clues(left: dict[str, Clues], right: dict[str, Clues]) -> dict[str, Clues]:
    return {name: clues.merge(right[name]) for name, clues in left.items()}


def _reread(styles: Mapping[str, Style], chunk: Chunk) -> Chunk:
    parsed = {name: parse_levels(as_levels(chunk.columns[name]), 0)[0] for name in styles}
    return chunk.with_columns({name: styled(parsed[name], styles[name]) for name in styles})
