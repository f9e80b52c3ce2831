"""Has the workers read files that they can all see, each piece where it will stay."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

from dask.task_spec import Task

from logitry.errors import InputError
from logitry.tables.cluster.table import DaskTable
from logitry.tables.cluster.tasks import Partition
from logitry.tables.files.paths import InputFile
from logitry.tables.files.pieces import Job
from logitry.tables.table import MemoryTable, Table

# The scheduler spends about a millisecond on each partition in each pass.
_MOST_PARTITIONS = 1024


def on_workers(jobs: Iterable[Job]) -> Table[Job]:
    runs: list[Sequence[Job]] = []
    for file, group in groupby(jobs, lambda job: job.piece.sheet.file):
        own = list(group)
        if not isinstance(file.home, str):
            raise InputError(f"The workers cannot read {file.name}. Save it where they can.")
        # The middle of a compressed file can only be reached from its start.
        runs += [own] if _is_compressed(file) else [[job] for job in own]
    step = -(-len(runs) // _MOST_PARTITIONS)
    shares = (tuple(runs[at : at + step]) for at in range(0, len(runs), step))
    tasks = [Task(None, Partition.of, _jobs, share) for share in shares]
    return DaskTable(tasks, {}, MemoryTable([]))


def _is_compressed(file: InputFile) -> bool:
    with file.reading(), file.open() as raw:
        return file.decompressed(raw) is not raw


def _jobs(runs: Sequence[Sequence[Job]]) -> Iterator[Job]:
    for run in runs:
        sheet, columns = run[0].piece.sheet, run[0].columns
        if not Path(str(sheet.file.home)).exists():
            raise InputError(
                f"A worker cannot find {sheet.file.home}. Put the files on a disk that this "
                "machine and every worker see at the same path."
            )
        if len(run) == 1:
            yield run[0]
            continue
        for job, piece in zip(run, sheet.pieces(columns, loaded=True), strict=True):
            yield job._replace(piece=piece)
