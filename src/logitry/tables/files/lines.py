"""Reads a text file as runs of whole lines, whatever its compression and its line ends."""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeAlias

import pyarrow as pa

from logitry.errors import InputError
from logitry.tables.files.paths import InputFile
from logitry.tables.limits import LONGEST_LINE

Bytes: TypeAlias = bytes | bytearray

_GUESSED = ["utf_16", "utf_16_le", "utf_16_be", "cp1252", "gb18030"]
_STEP = 2**22


def guess_encoding(data: Bytes, where: str) -> str | None:
    """None while there is only ASCII, which settles nothing."""
    # The guesser would take some valid UTF-8, such as да and нет, for GBK.
    with suppress(UnicodeDecodeError):
        if data.count(0) * 8 < len(data):  # unlike UTF-16
            return None if data.decode().isascii() else "utf-8"
    from charset_normalizer import from_bytes

    best = from_bytes(bytes(data), cp_isolation=_GUESSED, threshold=1.0).best()
    if best is None:
        raise InputError(
            f"{where} is not text in UTF-8, UTF-16, Windows-1252 or GBK. Give its `encoding`, or "
            "check that it is a table."
        )
    return codecs.lookup(best.encoding).name


def is_wide(encoding: str | None) -> bool:
    """Whether even a line end differs from ASCII's."""
    return encoding is not None and not "a\n".encode(encoding).endswith(b"a\n")


def last_line_end(data: Bytes, stop: int | None = None) -> int:
    """The place after the last line end that is surely whole, or 0."""
    stop = len(data) if stop is None else stop
    return data.rfind(b"\n", 0, stop) + 1 or data.rfind(b"\r", 0, max(stop - 1, 0)) + 1


def count_lines(data: Bytes) -> int:
    ends = data.count(b"\n")
    return ends + data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else ends


@dataclass(frozen=True, slots=True)
class Lines:
    """Offsets count bytes after decompression, and after a wide encoding has become UTF-8."""

    file: InputFile
    wide_encoding: str | None = None

    def runs(
        self, start: int, size: int, cut: Callable[[Bytes], int] = last_line_end
    ) -> Iterator[tuple[int, bytearray, float]]:
        """At least one run of about `size` bytes: its offset, its bytes, and the share now read."""
        with self._opened(start) as (stream, raw):
            rest, first = bytearray(), start
            while True:
                data = bytearray(len(rest) + max(size, len(rest)))
                data[: len(rest)] = rest
                filled = len(rest) + stream.readinto(memoryview(data)[len(rest) :])
                is_last = filled < len(data)
                del data[filled:]
                end = filled if is_last else cut(data)
                if filled > LONGEST_LINE:
                    self._check_length(data if not end else data[: LONGEST_LINE + 1], start, cut)
                rest = data[end:]
                del data[end:]
                if data or (is_last and start == first):
                    yield start, data, raw.tell() / self.file.size
                if is_last:
                    return
                start += end

    def between(self, start: int, stop: int) -> bytes:
        with self._opened(start) as (stream, _):
            data: bytes = stream.read(stop - start)
        return data

    def number_at(self, offset: int) -> int:
        """The number of the line that starts there."""
        number = 1
        for start, data, _ in self.runs(0, _STEP):
            number += count_lines(data[: offset - start])
            if start + len(data) >= offset:
                break
        return number

    def _check_length(self, data: Bytes, start: int, cut: Callable[[Bytes], int]) -> None:
        if not cut(data):
            line = self.number_at(start) if start else 1
            is_quoted = re.search(b"[\r\n]", data)
            raise InputError(
                f"Line {line:,} of {self.file.name} "
                + ("opens a quote that runs on for" if is_quoted else "is")
                + f" more than {LONGEST_LINE // 10**6} MB, which is the limit for a row. Check "
                "that the file is a table, and that its quotes are closed."
            )

    @contextmanager
    def _opened(self, start: int) -> Iterator[tuple[Any, Any]]:
        with self.file.reading(), self.file.open() as raw:
            stream = self.file.decompressed(raw)
            if self.wide_encoding:
                stream = pa.transcoding_input_stream(stream, self.wide_encoding, "utf-8")
            if stream is raw:
                raw.seek(start)
            else:
                for offset in range(0, start, _STEP):
                    stream.read(min(_STEP, start - offset))
            yield stream, raw
