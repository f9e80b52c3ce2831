"""Opens an array of another library, such as PyTorch or CuPy, on whatever device holds it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from array_api_compat import is_torch_array

from logitry.arrays import Array, namespace, to_host
from logitry.blocks.dense import DEVICE_CELLS, DenseBlock
from logitry.errors import InputError
from logitry.tables.columns import Chunk
from logitry.tables.memory import NO_COMPLEX, names_by_position, open_array
from logitry.tables.source import Request, Source, stack_rows
from logitry.tables.table import MemoryTable, Table

_MOST_ROWS = 2**20


def open_device_array(x: Array, request: Request) -> Source:
    if is_torch_array(x):
        x = x.detach()
        if _is_in_host_memory(x):
            return replace(open_array(to_host(x), request), collect=_as_tensor)
    names = names_by_position(tuple(x.shape), request)
    _check(x, request)
    n_rows, step = x.shape[0], min(max(DEVICE_CELLS // len(names), 1), _MOST_ROWS)
    cuts = [(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]
    blocks = [(start, DenseBlock(x[start:stop, :])) for start, stop in cuts] or [(0, DenseBlock(x))]
    chunks = [Chunk(start, block.shape[0], {}, block) for start, block in blocks]
    # The device is parallel itself, and the caller's choice of stream holds only on this thread.
    return Source(MemoryTable(chunks, threaded=False), n_rows, names, is_named=False)


def _is_in_host_memory(tensor: Array) -> bool:
    """The compiled kernels can read such a tensor in place."""
    return bool(tensor.device.type == "cpu")


def _as_tensor(parts: Table[Array]) -> Any:
    import torch

    rows: np.ndarray[Any, Any] = stack_rows(parts)
    return torch.from_numpy(rows) if rows.dtype.kind in "fiub" else rows


def _check(x: Array, request: Request) -> None:
    xp = namespace(x)
    if xp.isdtype(x.dtype, "complex floating"):
        raise InputError(NO_COMPLEX)
    if "float64" not in xp.__array_namespace_info__().dtypes(device=x.device):
        raise InputError(
            f"X is on {x.device}, which lacks the float64 that exact sums need. Move X to the CPU."
        )
    if request.by_column:
        raise InputError(
            "An array on a device cannot be used with `categorical`, `formula`, or a `missing` "
            'other than "error". Move X to the CPU, or leave that option out.'
        )
