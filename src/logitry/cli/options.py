"""The options that commands share. A command takes a whole group as one parameter."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from logitry.atomic import check_writable, is_among
from logitry.cli import output
from logitry.errors import InputError
from logitry.tables.files.options import Files, Format

# The sign that parts a name from its value. Labels such as <=50K hold one of their own.
_PAIR = re.compile(r"(?<![<>])=|=(?!.*=)")


def option(panel: str | None, metavar: str | None, help: str, *flags: str) -> Any:
    """An option in one section of the help. Its flag follows from its name, unless given."""
    return Option(*flags, metavar=metavar, help=help, rich_help_panel=panel)


def split(lists: Sequence[str] | None) -> list[str]:
    r"""`--features a,b --features c` names a, b and c. A comma within a name is written `\,`."""
    parts = (part for text in lists or () for part in text.replace("\\,", "\0").split(","))
    return [part.replace("\0", ",") for part in parts]


def pairs(name: str, lists: Sequence[str] | None) -> dict[str, str]:
    """The values of an option that is written `a=1,b=2`."""
    for part in split(lists):
        if "=" not in part:
            raise InputError(f"`{name}` cannot be {part!r}. Write each part as NAME=VALUE.")
    return dict(_PAIR.split(part, maxsplit=1) for part in split(lists))


def as_number(name: str, text: str | None, *words: str) -> Any:
    """The value of an option that is a number, or else one of a few words."""
    if text is None or text in words:
        return text
    try:
        return float(text)
    except ValueError:
        wanted = " or ".join(["a number", *words])
        raise InputError(f"`{name}` cannot be {text!r}. Give {wanted}.") from None


ModelPath = Annotated[
    Path, Argument(metavar="MODEL", help="A model file, as `logitry fit -o` writes.")
]
AsJson = Annotated[bool, option(None, "", "Print one JSON object instead.", "--json")]

_READ = "Reading files"


@dataclass(frozen=True)
class Reading:
    """The DATA arguments, and how to read them."""

    data: Annotated[
        list[str],
        Argument(metavar="DATA", help="Files, folders or globs; - is standard input."),
    ]
    format: Annotated[Format | None, option(_READ, None, "If the name does not tell.")] = None
    encoding: Annotated[str | None, option(_READ, "NAME", "Such as utf-8 or cp1252.")] = None
    separator: Annotated[str | None, option(_READ, "CHAR", "A character, tab or space.")] = None
    decimal: Annotated[Literal[".", ","] | None, option(_READ, None, "The decimal mark.")] = None
    dates: Annotated[
        Literal["dmy", "mdy"] | None, option(_READ, None, "The order in 01/02/2024.")
    ] = None
    sheet: Annotated[str | None, option(_READ, "NAME", "The sheet of a workbook.")] = None
    no_header: Annotated[bool, option(_READ, "", "The columns are x0, x1, ...", "--no-header")] = (
        False
    )
    na: Annotated[
        list[str] | None, option(_READ, "A,B", "Marks of a missing value, instead of the usual.")
    ] = None
    memory: Annotated[str, option(_READ, "SIZE", "More rows than this are kept on disk.")] = str(
        Files.memory
    )
    scheduler: Annotated[
        str | None, option(_READ, "ADDRESS", "A Dask scheduler, whose workers read the files.")
    ] = None

    @contextmanager
    def session(self) -> Iterator[None]:
        if not self.files.on_cluster:
            yield
            return
        from logitry.tables.cluster.connection import connected

        with connected(str(self.scheduler)) as notices:
            output.notices(notices)
            yield

    @property
    def files(self) -> Files:
        return Files(
            self.data,
            format=self.format,
            encoding=self.encoding,
            separator=self.separator,
            decimal=self.decimal,
            dates=self.dates,
            sheet=self.sheet,
            header=not self.no_header,
            na=split(self.na) if self.na else None,
            memory=self.memory,
            on_cluster=self.scheduler is not None,
        )


def check_output(path: Path | None, *inputs: str | Path) -> None:
    """Before the work starts, refuse an output that cannot be written or is one of the inputs."""
    if path is None:
        return
    if str(path) == "-":
        raise InputError("`output` cannot be '-'. Give a file's name, or leave the option out.")
    if is_among(path, inputs):
        raise InputError(f"{str(path)!r} is also an input. Give `output` another name.")
    try:
        check_writable(path)
    except OSError as error:
        raise InputError(
            f"{str(path)!r} cannot be written: {error.strerror}. Give `output` another path."
        ) from None
