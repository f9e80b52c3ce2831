"""How a delimited file separates and quotes its cells, told from its first lines."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from logitry.tables.files.header import ROWS_SEARCHED, best_header, is_blank
from logitry.tables.files.lines import Bytes, last_line_end
from logitry.tables.limits import LONGEST_LINE

# A comma is also a decimal mark and a space also part of a name, so they yield to the others.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}

csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))


@dataclass(frozen=True, slots=True)
class Dialect:
    separator: str
    has_quotes: bool = True
    # Spaces follow the separators, where they would hide a quote or count as separators.
    skips_spaces: bool = False

    def reader(self, lines: Iterable[str], *, strict: bool = False) -> Any:
        if self.separator == " ":
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        return csv.reader(
            lines,
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.has_quotes else csv.QUOTE_NONE,
            skipinitialspace=self.skips_spaces,
            strict=strict,
        )

    def is_well_quoted(self, lines: Iterable[str]) -> bool:
        try:
            list(self.reader(lines, strict=True))
        except csv.Error:
            return False
        return True

    def last_row_end(self, data: Bytes) -> int:
        """The place after the last line end that is outside quotes, or 0."""
        end = last_line_end(data)
        if not self.has_quotes or b'"' not in data or data.count(b'"', 0, end) % 2 == 0:
            return end
        # A quote opens a cell only at its start. Elsewhere it is a plain character, as in 5'10".
        edge = re.escape(self.separator + " " * self.skips_spaces).encode() + rb"\r\n"
        row = rb'(?:[^"\r\n]++|(?<=[^%s])"|"(?:[^"]++|"")*+")*+(?:\r\n|\n|\r(?=.))' % edge
        rows = re.match(rb"(?:%s)*+" % row, data)
        return rows.end() if rows else 0


def find_dialect(lines: Sequence[str], wanted: set[str], separator: str | None) -> Dialect:
    if separator is None:
        # A tab stands for any separator that does not occur, under which there is one column.
        text = "".join(lines)
        present = [each for each in SEPARATORS if each in text or each == "\t"]
        separator = max(present, key=lambda each: _fitness(_plain(each), lines, wanted))
    dialect = _plain(separator)
    may_hide_quotes = any(f'{separator} "' in line for line in lines)
    if may_hide_quotes and any(cell[:2] == ' "' for row in dialect.reader(lines) for cell in row):
        dialect = replace(dialect, skips_spaces=True)
    return replace(dialect, has_quotes=not _quotes_are_text(dialect, lines))


def _plain(separator: str) -> Dialect:
    return Dialect(separator, skips_spaces=separator == " ")


def _fitness(dialect: Dialect, lines: Sequence[str], wanted: set[str]) -> tuple[int, float]:
    """How many of the names it finds, and then how evenly it cuts the rows."""
    reader = replace(dialect, skips_spaces=True).reader(lines)
    rows = [row for row in islice(reader, ROWS_SEARCHED) if not is_blank(row)]
    if not rows:
        return 0, 0.0
    at, held = best_header(rows, wanted)
    width = len(rows[at])
    even = sum(len(row) == width for row in rows) / len(rows)
    return held, round(even, 1) if width > 1 else 0.25


def _quotes_are_text(dialect: Dialect, lines: Sequence[str]) -> bool:
    """As in a file of messages, where one may open with a quote and go on past its close."""
    if not any('"' in line for line in lines) or dialect.is_well_quoted(lines):
        return False
    rows = [row for row in replace(dialect, has_quotes=False).reader(lines) if not is_blank(row)]
    is_open = any(c[:1] == '"' and c.rstrip()[-1] != '"' for row in rows[:-1] for c in row)
    n_quoted = sum(any(cell[:1] == '"' for cell in row) for row in rows)
    return is_open and 2 * n_quoted < len(rows) and len(set(map(len, rows))) == 1
