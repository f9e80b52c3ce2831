"""Reads CSV, Parquet, Excel and LIBSVM files, however untidy, many or large."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from logitry.tables.files.options import Files

if TYPE_CHECKING:
    from logitry.tables.source import Request, Source

__all__ = ["Files", "open_files"]


def open_files(data: Any, request: Request) -> Source:
    """Open a `Files`, or anything that can be its `paths`."""
    from logitry.tables.files.reading import read_files

    files = data if isinstance(data, Files) else Files(data)
    if not files.on_cluster:
        return read_files(files, request)
    from logitry.tables.cluster.files import on_workers

    return read_files(files, request, on_workers)
