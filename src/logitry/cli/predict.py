"""`logitry predict`."""

import errno
import os
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from logitry.cli import output
from logitry.cli.options import ModelPath, Reading, check_output, option
from logitry.errors import InputError, Notice, counted

Destination = Annotated[
    Path | None,
    option(None, "FILE", "A .csv, .tsv or .parquet file, not stdout.", "--output", "-o"),
]
Offset = Annotated[
    str | None, option(None, "COL", "The offset, or 0 for none; the fit's by default.")
]
Reasons = Annotated[
    int | None, option(None, "N", "Add the N columns that moved each row's log-odds the most.")
]


def predict(
    model: ModelPath,
    reading: Reading,
    destination: Destination = None,
    offset: Offset = None,
    reasons: Reasons = None,
) -> None:
    """Write each row with its prediction and its probabilities."""
    from logitry.formats import rows
    from logitry.formats.model_file import load
    from logitry.models.scored_rows import ScoredRows, reason_columns
    from logitry.tables.dataset import conform
    from logitry.tables.files.verbatim import Verbatim
    from logitry.tables.records import Roles

    if reasons is not None and reasons < 1:
        raise InputError(f"`reasons` cannot be {reasons}. Give a whole number from 1 up.")
    if destination == Path("-"):
        destination = None
    if destination:
        rows.check_format(destination)
    check_output(destination, model, *reading.data)
    fitted = load(model)
    roles, extra = Roles(offset=0 if offset == "0" else offset), None
    dataset = conform(fitted.schema, reading.files, roles)
    if reasons:
        from logitry.models.reasons import Explainer

        extra = partial(
            reason_columns, Explainer.of(fitted, dataset.encoder, roles.offset), reasons
        )
    given, n_merged = dataset.source.verbatim, 0
    assert isinstance(given, Verbatim)
    if separator := rows.separator_of(destination) if destination else ",":
        source = replace(dataset.source, verbatim=rows.merged(given, separator))
        dataset, n_merged = replace(dataset, source=source), len(given.names)
    scored = ScoredRows(fitted, dataset, extra)
    if destination is None:
        for lines in rows.csv_lines(scored, n_merged=n_merged):
            _show(lines)
    else:
        try:
            rows.write_rows(scored, destination, n_merged)
        except OSError as error:
            raise InputError(
                f"{str(destination)!r} cannot be written: {os.strerror(error.errno or errno.EIO)}. "
                "It is as it was. Make room, or give `output` another path."
            ) from error
        written = f"Wrote {counted(dataset.source.n_rows, 'row')} to {destination}."
        scored.notices.append(Notice("info", written))
    output.notices(scored.notices)


def _show(lines: memoryview) -> None:
    """A terminal gets no control characters from the data. A pipe gets the cells as they are."""
    if sys.stdout.isatty():
        for line in str(lines, "utf-8").removesuffix("\n").split("\n"):
            output.line(line)
    else:
        sys.stdout.buffer.write(lines)
