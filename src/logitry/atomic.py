"""Writes a file so that readers see the old contents or the new, and never a part."""

import errno
import glob
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yields an empty file, with the same suffix, that becomes `path` if the block succeeds."""
    if _is_stream(Path(path)):
        yield Path(path)
        return
    draft = _draft_for(Path(path))
    try:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(os.path.realpath(path))
    finally:
        draft.unlink(missing_ok=True)


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise now the OSError that `replacing` would raise after a long computation."""
    if not _is_stream(Path(path)):
        _draft_for(Path(path)).unlink()


def is_among(path: Path, inputs: Iterable[str | Path]) -> bool:
    """Whether writing it would replace one of these files, or one in these folders or globs."""
    return path.is_file() and any(_reads(str(given), path) for given in inputs)


def _reads(given: str, file: Path) -> bool:
    names = ["/dev/stdin"] if given == "-" else [given, *glob.iglob(given, recursive=True)]  # noqa: PTH207
    paths = (Path(name).expanduser() for name in names)
    # A model may be saved beside its data: no reader takes JSON for rows.
    places = [file] if file.suffix == ".json" else [file, *file.resolve().parents]
    return any(path.exists() and path.samefile(place) for path in paths for place in places)


def _is_stream(path: Path) -> bool:
    """A pipe or a device, such as /dev/null, is written to and must never be replaced."""
    may_be_redirected = path == Path("/dev/stdout") or path.parent == Path("/dev/fd")
    return may_be_redirected or (path.exists() and not path.is_file() and not path.is_dir())


def _draft_for(path: Path) -> Path:
    """Beside the file that `path` leads to, and with its permissions."""
    real = Path(os.path.realpath(path))
    if real.is_dir() or (real.exists() and not os.access(real, os.W_OK)):
        code = errno.EISDIR if real.is_dir() else errno.EACCES
        raise OSError(code, os.strerror(code), str(path))
    draft = real.with_name(f".logitry-{os.urandom(6).hex()}{path.suffix[:16]}")
    try:
        draft.touch(exist_ok=False)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    if real.exists():
        shutil.copymode(real, draft)
    return draft
