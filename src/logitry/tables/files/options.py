"""Which files to read, and what the user says of them where they cannot speak for themselves."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, TypeAlias, get_args

from logitry.errors import InputError, check_choice

PathLike: TypeAlias = str | os.PathLike[str]
Format: TypeAlias = Literal["csv", "parquet", "excel", "libsvm"]

_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
# The options that only some formats have a use for.
_FORMATS_OF = {
    "encoding": {"csv"},
    "separator": {"csv"},
    "decimal": {"csv", "excel"},
    "dates": {"csv", "excel", "parquet"},
    "sheet": {"excel"},
    "header": {"csv", "excel"},
    "na": {"csv", "excel"},
}


@dataclass(frozen=True)
class Files:
    """A path, a glob, a folder or a list of them; "-" is standard input.

    Each option left as None is told from the files themselves.
    """

    paths: PathLike | Sequence[PathLike]
    _: KW_ONLY
    format: Format | None = None
    encoding: str | None = None
    separator: str | None = None  # one character, "tab" or "space"
    decimal: Literal[".", ","] | None = None
    dates: Literal["dmy", "mdy"] | None = None  # the order in a date such as 01/02/2024
    sheet: str | None = None
    header: bool = True  # without one, the columns are x0, x1, ...
    na: Sequence[str] | None = None  # the marks of a missing value, in place of the usual ones
    memory: str | int = "512MB"  # more rows than this are spilled to a temporary file
    on_cluster: bool = False  # the current Dask client's workers read the files, and keep the rows

    def __post_init__(self) -> None:
        for option, choices in (
            ("format", get_args(Format)),
            ("decimal", (".", ",")),
            ("dates", ("dmy", "mdy")),
        ):
            if getattr(self, option) is not None:
                check_choice(option, getattr(self, option), choices)
        if (mark := self.delimiter) is not None and (
            len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0'
        ):
            raise InputError(f'`separator` cannot be {mark!r}. Give one character, or "tab".')
        try:
            if self.encoding is not None:
                "a".encode(self.encoding)
        except LookupError:
            raise InputError(
                f'`encoding` cannot be {self.encoding!r}. Give a name such as "utf-8" or "cp1251".'
            ) from None
        if bytes_in(self.memory) != bytes_in(Files.memory) and self.on_cluster:
            raise InputError(
                "`memory` has no meaning on a cluster, where each worker has a limit of its own. "
                "Leave it out."
            )

    @property
    def delimiter(self) -> str | None:
        return _SEPARATORS.get(self.separator or "", self.separator)

    def check_used(self, formats: Collection[Format]) -> None:
        for option, served in _FORMATS_OF.items():
            if getattr(self, option) != getattr(Files, option) and served.isdisjoint(formats):
                raise InputError(
                    f"`{option}` has no meaning for {' or '.join(sorted(formats))} files. "
                    "Leave it out."
                )


def bytes_in(memory: str | int) -> int:
    """From a number of bytes, or a size such as "512MB" or "1.5 GiB"."""
    size = re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([kmgt])(i?))?b?", str(memory).strip().lower())
    if not size:
        raise InputError(f'`memory` cannot be {memory!r}. Give a size such as "512MB" or "4GB".')
    number, prefix, binary = size.groups()
    return int(float(number) * (1024 if binary else 1000) ** " kmgt".index(prefix or " "))
