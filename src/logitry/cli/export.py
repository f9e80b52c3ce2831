"""`logitry export`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from logitry.atomic import replacing
from logitry.cli import output
from logitry.cli.options import ModelPath, check_output, option, split
from logitry.errors import InputError


def export(
    path: ModelPath,
    to: Annotated[Literal["sql", "onnx"], option(None, None, "ONNX is for linear models.")],
    table: Annotated[
        str | None, option(None, "NAME", "The table that the SQL reads; input by default.")
    ] = None,
    keep: Annotated[
        list[str] | None, option(None, "A,B", "Columns that the SQL passes on, such as a key.")
    ] = None,
    destination: Annotated[
        Path | None, option(None, "FILE", "Write here, not to standard output.", "--output", "-o")
    ] = None,
) -> None:
    """Write a model as an SQL query or an ONNX graph that gives the same probabilities."""
    from logitry.formats.model_file import load
    from logitry.formats.onnx import to_onnx
    from logitry.formats.sql import to_sql

    if to == "onnx" and (table is not None or keep):
        raise InputError("`table` and `keep` are for SQL. Leave them out, or use `to=sql`.")
    if to == "onnx" and destination is None and sys.stdout.isatty():
        raise InputError("An ONNX graph is not text. Name a file for it with `output`.")
    check_output(destination, path)
    model = load(path)
    if to == "onnx":
        content = to_onnx(model)
    else:
        content = to_sql(model, "input" if table is None else table, split(keep)).encode()
    if destination:
        with replacing(destination) as draft:
            draft.write_bytes(content)
    elif sys.stdout.isatty():
        # A name may hold a terminal's control characters.
        for text in content.decode().splitlines():
            output.line(text)
    else:
        sys.stdout.buffer.write(content)
