"""From what the user gave to the files that it names."""

from __future__ import annotations

import glob
import os
import re
import stat
import sys
import tempfile
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import RawIOBase
from itertools import takewhile
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

import pyarrow as pa

from logitry.errors import InputError, suggestion
from logitry.tables.files.options import Format, PathLike
from logitry.tables.spill import append, room_checked

_COMPRESSIONS = {"gzip": rb"\x1f\x8b", "zstd": rb"\x28\xb5\x2f\xfd", "bz2": rb"BZh\d1AY&SY"}
_SIGNATURES: dict[Format, bytes] = {
    "parquet": rb"PAR1[\0-\x1f]",
    "excel": rb"PK\x03\x04|\xd0\xcf\x11",
}
_NOT_READ = {
    "JSON": rb'[\[\s]*\{\s*"',
    "HTML or XML": rb"(?i)\s*<(?:\?xml|!doctype|html|table)\b",
    "an Arrow file": rb"ARROW1\0",
    "compressed by xz": rb"\xfd7zXZ",
}
_LIBSVM_LINE = rb"(?:#.*\s+|[-+.\d]+\s*\n)*[-+.\de]+[ \t]+(?:qid:\d+ )?\d+:[-+.\de]+(?:\s|$)"
_SUFFIXES: dict[str, Format] = {
    **dict.fromkeys(("csv", "tsv"), "csv"),
    **dict.fromkeys(("parquet", "pq"), "parquet"),
    **dict.fromkeys(("xlsx", "xlsm", "xls", "ods"), "excel"),
    **dict.fromkeys(("svm", "libsvm", "svmlight"), "libsvm"),
}


@dataclass(frozen=True, slots=True)
class InputFile:
    name: str  # as the user would know it
    home: str | _Spool  # its absolute path
    size: int
    modified: int = 0
    # The columns that folders named like year=2024 stand for.
    partitions: tuple[tuple[str, str], ...] = ()

    def open(self) -> Any:
        if isinstance(self.home, _Spool):
            return pa.PythonFile(_Cursor(self.home), "r")
        return pa.OSFile(os.fsencode(self.home))

    def decompressed(self, raw: Any) -> Any:
        start = raw.read(10)
        raw.seek(0)
        codec = next((name for name, mark in _COMPRESSIONS.items() if re.match(mark, start)), None)
        return pa.CompressedInputStream(raw, codec) if codec else raw

    def format(self) -> Format:
        with self.reading(), self.open() as raw:
            start = self.decompressed(raw).read(4096)
        for format, signature in _SIGNATURES.items():
            if re.match(signature, start):
                return format
        for kind, signature in _NOT_READ.items():
            if re.match(signature, start):
                raise InputError(f"{self.name} is {kind}. Save it as CSV, Parquet or a workbook.")
        # Many programs export text under the name of a workbook.
        named = "csv" if _suffix(self.name) == "xls" else _SUFFIXES.get(_suffix(self.name))
        return named or ("libsvm" if re.match(_LIBSVM_LINE, start) else "csv")

    def check_unchanged(self) -> None:
        if isinstance(self.home, _Spool):
            return
        try:
            status = Path(self.home).stat()
        except OSError:
            status = None
        if not status or (status.st_size, status.st_mtime_ns) != (self.size, self.modified):
            raise InputError(
                f"{self.name} changed while it was in use. Wait until it is written, and try again."
            )

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Names the file in whatever goes wrong with it."""
        try:
            yield
        except InputError:
            self.check_unchanged()
            raise
        except (OSError, pa.ArrowException, UnicodeError) as error:
            self.check_unchanged()
            if isinstance(error, MemoryError):
                raise
            if number := getattr(error, "errno", None):
                raise InputError(f"{self.name} cannot be read: {os.strerror(number)}.") from error
            raise InputError(
                f"{self.name} is truncated or damaged ({str(error).strip().rstrip('.')}). Get a "
                "whole copy of it."
            ) from error


def find_files(paths: PathLike | Sequence[PathLike]) -> list[InputFile]:
    files = [_opened(path, root) for path, root in expand(paths)]
    if not files:
        raise InputError("No file was given. Give a path, a glob or a folder.")
    for file in files:
        if file.size == 0:
            raise InputError(f"{file.name} is empty. Check that it was written.")
    return files


def expand(paths: PathLike | Sequence[PathLike]) -> Iterator[tuple[Path, Path]]:
    """Each file, with the folder from which it was looked for."""
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        if not isinstance(given, str | os.PathLike) or not str(given):
            raise InputError(f"{given!r} is not a path. Give paths alone, or rows as an array.")
        path = Path(os.path.expanduser(given))  # noqa: PTH111
        if str(given) == "-" or os.path.exists(path):  # noqa: PTH110
            found, root = [path], path if path.is_dir() else path.parent
        else:
            found = _in_order(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
            root = Path(*takewhile(lambda part: not glob.has_magic(part), path.parts))
            found = [each for each in found if not each.name.startswith(("_", "~$"))] or found
            if not found:
                raise _not_found(path)
        inside = (_inside(each) if each.is_dir() else [each] for each in found)
        yield from ((file, root) for file in dict.fromkeys(f for files in inside for f in files))


def _inside(folder: Path) -> list[Path]:
    """Writers leave markers and lock files beside the parts."""
    found = [
        path
        for path in folder.rglob("*")
        if _suffix(path.name) in _SUFFIXES
        and path.is_file()
        and not any(part.startswith((".", "_", "~$")) for part in path.relative_to(folder).parts)
    ]
    if not found:
        raise InputError(
            f"The folder {folder} holds no CSV, Parquet, Excel or LIBSVM file. Name the files, or "
            "give a glob."
        )
    return _in_order(found)


def _in_order(paths: Iterator[Path] | list[Path]) -> list[Path]:
    """part-2 comes before part-10."""
    return sorted(paths, key=lambda p: (re.sub(r"\d+", lambda n: n[0].zfill(24), str(p)), p))


def _suffix(name: str) -> str:
    return re.sub(r"\.(gz|zst|bz2)$", "", name.lower()).rpartition(".")[2]


def _not_found(path: Path) -> InputError:
    if glob.has_magic(str(path)):
        return InputError(f"No file matches {path}. Check the pattern.")
    beside = sorted(map(str, path.parent.glob("*"))) if os.path.isdir(path.parent) else []  # noqa: PTH112
    hint = suggestion(str(path), beside) if beside else ""
    return InputError(
        f"There is no file {path}. {hint if hint.startswith('Did') else 'Check the path.'}"
    )


def _opened(path: Path, root: Path) -> InputFile:
    if str(path) == "-":
        spool = _Spool(sys.stdin.buffer)
        return InputFile("standard input", spool, spool.size)
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            with path.open("rb") as pipe:
                spool = _Spool(pipe)
            return InputFile(str(path), spool, spool.size)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    folders = (part.partition("=") for part in path.parent.parts[len(root.parts) :])
    partitions = tuple((unquote(key), unquote(value)) for key, sign, value in folders if sign)
    return InputFile(
        str(path), str(path.absolute()), status.st_size, status.st_mtime_ns, partitions
    )


class _Spool:
    """A nameless copy of a pipe, which can then be read like any file."""

    def __init__(self, pipe: IO[bytes]) -> None:
        with room_checked():
            self.file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self.file.close)
        self.lock = threading.Lock()
        while block := pipe.read(2**20):
            append(self.file, block)
        self.size = self.file.tell()


class _Cursor(RawIOBase):
    """One reader's place in a spool."""

    def __init__(self, spool: _Spool) -> None:
        self._spool, self._place = spool, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._place = offset + (0, self._place, self._spool.size)[whence]
        return self._place

    def readinto(self, buffer: Any) -> int:
        with self._spool.lock:
            self._spool.file.seek(self._place)
            count: int = self._spool.file.readinto(buffer)
        self._place += count
        return count
