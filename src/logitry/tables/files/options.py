"""Which files to read, and what the user says of them where they cannot speak for themselves."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]
Format: TypeAlias = Literal["csv", "parquet", "excel", "libsvm"]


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
    memory: str | int = "512MB"  # rows beyond this are spilled to a temporary file
