"""The one table that every result is. It prints, shows in a notebook, and converts."""

from __future__ import annotations

import math
import re
import sys
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from logitry.arrays import Floats
from logitry.text import Grid, as_html, as_text, number, printable

if TYPE_CHECKING:
    from narwhals.stable.v2.typing import IntoDataFrame

_MOST_PRINTED = 300
_MARKDOWN_SIGNS = re.compile(r"[\\`*_\[\]<>|&~$#!]")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ResultTable:
    """Each column is an attribute too, as in `table.p`. A figure that is withheld is NaN."""

    title: str
    labels: Mapping[str, Sequence[Any]]
    figures: Mapping[str, Floats]  # of any one shape, with an entry for each row
    # The figures that are printed, and their headings. A frame has all of them.
    headings: Mapping[str, str]
    # For each row, a word on why it lacks figures.
    remarks: Sequence[str] = ()
    # Sentences that follow the table: what holds for all of it, and why anything is withheld.
    notes: tuple[str, ...] = ()

    def __getattr__(self, name: str) -> Any:
        if "figures" in vars(self) and name in (columns := self._attributes):
            return columns[name]
        raise AttributeError(f"{type(self).__name__} has no column or attribute {name!r}.")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._attributes]

    def __len__(self) -> int:
        return len(next(iter(self.labels.values())))

    @property
    def _columns(self) -> dict[str, Any]:
        return {**self.labels, **self.figures} | ({"remark": self.remarks} if self.remarks else {})

    @property
    def _attributes(self) -> dict[str, Any]:
        return self._columns

    def to_dict(self) -> dict[str, Any]:
        """Every column by name, with one entry for each row."""
        return {
            name: column.reshape(-1) if isinstance(column, np.ndarray) else list(column)
            for name, column in self._columns.items()
        }

    def to_frame(self, backend: Any = "pandas") -> IntoDataFrame:
        """`backend` is "pandas", "polars" or "pyarrow"."""
        import narwhals.stable.v2 as nw

        frame: IntoDataFrame = nw.from_dict(self.to_dict(), backend=backend).to_native()
        return frame

    def grid(self, most: int | None = None) -> Grid:
        """The first `most` rows, leaving out any column that has no figure at all."""
        text = {name: [*map(str, column[:most])] for name, column in self.labels.items()}
        remarks = list(self.remarks[:most])
        for name, heading in self.headings.items():
            if not np.isnan(figures := self.figures[name].reshape(-1)).all():
                text[heading] = [_formatted(name, value) for value in figures[:most].tolist()]
        if any(remarks):
            text["remark"] = remarks
        return Grid([*text], [*map(list, zip(*text.values(), strict=True))], len(self.labels))

    def parts(
        self, most: int = _MOST_PRINTED, width: int = 100, rest: str = "to_frame() holds"
    ) -> list[str | Grid]:
        """The title, the first `most` rows, and the notes in lines of that width."""
        more = [f"... and {len(self) - most:,} more, which {rest}."] * (len(self) > most)
        notes = (line for note in self.notes for line in textwrap.wrap(note, width))
        return [self.title, self.grid(most), *more, *notes]

    def __repr__(self) -> str:
        return as_text(self.parts())

    def _repr_html_(self) -> str:
        return as_html(self.parts(width=sys.maxsize))

    def to_markdown(self) -> str:
        header, rows, left = self.grid()
        lines = [[*map(_as_markdown, cells)] for cells in [header, *rows]]
        lines.insert(1, [":--"] * left + ["--:"] * (len(header) - left))
        grid = "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
        return "\n\n".join([_as_markdown(self.title), grid, *map(_as_markdown, self.notes)]) + "\n"


def p_value(p: float) -> str:
    return "<1e-300" if p < 1e-300 else f"{p:.1e}" if p < 1e-4 else number(p, 3)


def _formatted(name: str, value: float) -> str:
    if math.isnan(value):
        return ""
    if name == "p":
        return p_value(value)
    if name == "df":
        return f"{value:.0f}"
    if name in ("z", "statistic"):
        return f"{value:,.2f}"
    if name.startswith("odds_ratio") and 0 < abs(value - 1) < 0.01:
        # A small effect is in the digits that tell the ratio from 1.
        return f"{value:.{min(2 - math.floor(math.log10(abs(value - 1))), 15)}f}"
    return number(value)


def _as_markdown(text: object) -> str:
    return _MARKDOWN_SIGNS.sub(r"\\\g<0>", printable(text))
