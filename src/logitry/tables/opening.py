"""Tells what kind of input the user gave, and opens it."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from narwhals.dependencies import is_into_series

from logitry.arrays import has_device
from logitry.errors import InputError
from logitry.tables.frames import is_frame
from logitry.tables.memory import open_array, open_frame, open_sparse
from logitry.tables.source import Request, Source


def open_source(data: Any, request: Request) -> Source:
    if isinstance(data, np.ndarray):
        return open_array(data, request)
    if _names_files(data):
        from logitry.tables.files import open_files

        return open_files(data, request)
    if hasattr(type(data), "__dask_graph__"):
        from logitry.tables.cluster.opening import open_dask

        return open_dask(data, request)
    if hasattr(type(data), "tocsr"):
        return open_sparse(data, request)
    if is_frame(data):
        return open_frame(data, request)
    if is_into_series(data):
        raise InputError(
            'X is a series, but must have rows and columns. Give a frame: frame[["age"]] for one '
            "column, or frame[0:1] for one row."
        )
    if has_device(data):
        from logitry.tables.device import open_device_array

        return open_device_array(data, request)
    return open_array(_nested_lists(data), request)


def paths_in(data: Any) -> list[str]:
    """The paths, folders or globs that an input names, if it is of that kind."""
    if hasattr(type(data), "columns") or not _names_files(data):
        return []
    given = getattr(data, "paths", data)
    return [
        os.fspath(path) for path in ([given] if isinstance(given, str | os.PathLike) else given)
    ]


def _names_files(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return bool(data) and isinstance(data[0], str | os.PathLike)
    return isinstance(data, str | os.PathLike) or hasattr(data, "paths")


def _nested_lists(data: Any) -> Any:
    if isinstance(data[0] if isinstance(data, list) and data else data, Mapping):
        raise InputError("X cannot be a dict, or a list of them. Make a data frame of it.")
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise InputError("The rows of X differ in length. Give each the same columns.") from error
    # NumPy would turn the numbers in a row that also has text into text.
    return np.asarray(data, dtype=object) if array.dtype.kind == "U" else array
