"""Moves values between Arrow and NumPy by their buffers.

Arrow's own conversions, even of one scalar, import pandas wherever it is installed, and that
takes longer than a small command does.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from logitry.arrays import Mask

Arrow: TypeAlias = Any  # an array, chunked or not


def whole(array: Arrow) -> Arrow:
    """The array in one chunk."""
    if not isinstance(array, pa.ChunkedArray):
        return array
    if array.num_chunks == 0:
        return pa.nulls(0, array.type)
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()


def to_numpy(array: Arrow, gap: float = np.nan) -> NDArray[Any]:
    """Numbers, with `gap` for each null. They are not copied if there is none."""
    array, kind = whole(array), pa.types
    letter = "f" if kind.is_floating(array.type) else "i"
    letter = "u" if kind.is_unsigned_integer(array.type) else letter
    dtype = np.dtype(f"{letter}{array.type.byte_width}")
    data = array.buffers()[1] or b""
    values = np.frombuffer(data, dtype, len(array), array.offset * dtype.itemsize)
    return np.where(to_mask(array.is_null()), gap, values) if array.null_count else values


def to_mask(array: Arrow) -> Mask:
    """Booleans, with False for a null."""
    return to_numpy(array.cast(pa.uint8()), 0).view(np.bool_)


def from_numpy(values: NDArray[Any], gaps: Mask | None = None) -> Arrow:
    if values.dtype == np.bool_:
        data = np.packbits(values, bitorder="little")
    else:
        data = np.ascontiguousarray(values)
    present = None if gaps is None else pa.py_buffer(np.packbits(~gaps, bitorder="little"))
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), [present, pa.py_buffer(data)])


def from_texts(texts: Iterable[str]) -> Arrow:
    encoded = [text.encode(errors="replace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(encoded), buffers)


def from_lines(data: bytes | bytearray) -> Arrow:
    """The lines of UTF-8 that end in a line feed, or with the data, less those ends."""
    ends = np.flatnonzero(np.frombuffer(data, np.uint8)[:-1] == ord("\n")) + 1
    offsets = np.concatenate([[0], ends, [len(data)]], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pc.ascii_rtrim(pa.Array.from_buffers(pa.string(), len(ends) + 1, buffers), "\r\n")


def text_scalar(text: str) -> Any:
    return from_texts([text])[0]


def text_bytes(texts: Arrow) -> tuple[NDArray[np.uint8], NDArray[np.int32]]:
    """The bytes of all the texts in one chunk, and where each text begins and the last ends."""
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(texts) + 1, texts.offset * 4)
    return np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]], bounds - bounds[0]


def matches(texts: Arrow, pattern: str) -> Mask:
    """Which texts match the pattern from end to end."""
    return to_mask(pc.match_substring_regex(texts, f"^(?:{pattern})$"))


def among(texts: Arrow, choices: Iterable[str]) -> Mask:
    return to_mask(pc.is_in(texts, value_set=from_texts(choices)))


def where(array: Arrow, mask: Mask) -> Arrow:
    """The values, or a table's rows, at which the mask is true."""
    return array if mask.all() else array.filter(from_numpy(mask))


def is_text(kind: Any) -> bool:
    types = pa.types
    return bool(types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind))
