"""Reads CSV, Parquet, Excel and LIBSVM files, however untidy, many or large."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from logitry.tables.files.options import Files

if TYPE_CHECKING:
    from logitry.tables.files.pieces import Placing
    from logitry.tables.source import Request, Source

__all__ = ["Files", "open_files"]


def open_files(data: Any, request: Request, placing: Placing | None = None) -> Source:
    """Open a `Files`, or anything that can be its `paths`.

    The pieces are read in this process, unless `placing` makes a table of them somewhere else.
    """
    from logitry.tables.files.reading import read_files

    return read_files(data if isinstance(data, Files) else Files(data), request, placing)
