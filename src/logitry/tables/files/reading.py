"""From files to a source."""

import glob
import os

import pyarrow as pa
from pyarrow import csv, parquet

from logitry.tables.files.options import Files
from logitry.tables.memory import open_frame
from logitry.tables.source import Request, Source


def read_files(files: Files, request: Request) -> Source:
    given = [files.paths] if isinstance(files.paths, str | os.PathLike) else files.paths
    paths = [path for name in map(str, given) for path in sorted(glob.glob(name)) or [name]]  # noqa: PTH207
    options = csv.ConvertOptions(strings_can_be_null=True, true_values=[], false_values=[])
    tables = [
        parquet.ParquetFile(path).read()
        if path.endswith(".parquet")
        else csv.read_csv(path, convert_options=options)
        for path in paths
    ]
    return open_frame(pa.concat_tables(tables), request)
