"""Numbers and tables as plain text, in which nothing from a user's data can drive a terminal."""

import math
import re
from collections.abc import Iterable, Sequence
from html import escape
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

# Control characters, and those that change the direction of the text after them.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
# A name from the data, as a message quotes it. Backticks within one mark no option.
QUOTED = r"""(?<!\w)(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")"""


class Grid(NamedTuple):
    """A table whose first `left` columns are aligned left. No cell is cut short or wrapped."""

    header: Sequence[str]
    rows: Iterable[Sequence[object]]
    left: int = 1

    def lines(self) -> list[str]:
        cells = self.cells()
        widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

        def aligned(row: Sequence[str]) -> str:
            gaps = (" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
            pairs = enumerate(zip(row, gaps, strict=True))
            return "  ".join(
                text + gap if at < self.left else gap + text for at, (text, gap) in pairs
            )

        return [aligned(row).rstrip() for row in cells]

    def html(self) -> str:
        def row_of(tag: str, row: Sequence[str]) -> str:
            sides = ("left" if at < self.left else "right" for at in range(len(row)))
            pairs = zip(sides, map(escape, row), strict=True)
            cells = (f'<{tag} style="text-align:{side}">{text}</{tag}>' for side, text in pairs)
            return f"<tr>{''.join(cells)}</tr>"

        header, *rows = self.cells()
        return f"<table>{row_of('th', header)}{''.join(row_of('td', row) for row in rows)}</table>"

    def cells(self) -> list[list[str]]:
        return [[printable(_cell(value)) for value in row] for row in [self.header, *self.rows]]


def as_text(parts: Iterable[str | Grid]) -> str:
    lines = ([printable(part)] if isinstance(part, str) else part.lines() for part in parts)
    return "\n".join(line for some in lines for line in some)


def as_html(parts: Iterable[str | Grid]) -> str:
    """For a notebook. Its classes keep MathJax from reading a dollar sign as the start of TeX."""
    blocks = (
        f"<p>{escape(part)}</p>" if isinstance(part, str) else part.html() for part in parts if part
    )
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(blocks)}</div>'


def printable(text: object) -> str:
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], str(text))


def clipped(text: object, width: int) -> str:
    """Printable, and cut in the middle if it is wider: like names often differ at their ends."""
    whole = printable(text).encode(errors="backslashreplace").decode()
    if cell_len(whole) <= width:
        return whole
    end = set_cell_size(whole[::-1], width // 3).rstrip()[::-1]
    return f"{set_cell_size(whole, width - 1 - width // 3).rstrip()}…{end}"


def number(value: float, digits: int = 4) -> str:
    """So many significant digits; a dash for NaN."""
    if math.isnan(value):
        return "-"
    if 10**digits - 0.5 <= abs(value) < 1e9:
        return f"{value:,.0f}"
    return f"{value:#.{digits}g}".rstrip(".") if value else "0"


def _cell(value: object) -> object:
    if isinstance(value, float):
        return number(value)
    return f"{value:,}" if type(value) is int else "" if value is None else value
