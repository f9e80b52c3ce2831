"""Counts the rounds and bytes of a fit on Dask: `python -m benchmarks.traffic`."""

import time
from functools import partial
from unittest.mock import patch

import numpy as np

import logitry as lg
from benchmarks import data
from benchmarks.cluster import local_client, persisted

N_ROWS, N_COLUMNS = 1_000_000, 50
PARTITIONS = (4, 16, 64, 256, 1024)


def count_traffic(client):
    """Gives a function that tells the bytes written so far, to any socket by any process."""

    def meter():
        from distributed.comm.tcp import TCP

        write, TCP.written = TCP.write, 0

        async def counted(self, *arguments, **options):
            size = await write(self, *arguments, **options)
            TCP.written += size
            return size

        TCP.write = counted

    def written():
        from distributed.comm.tcp import TCP

        return TCP.written

    meter()  # the scheduler is in this process too
    client.run(meter)
    return lambda: written() + sum(client.run(written).values())


def measure(written, work):
    """The rounds that `work` waits for, its bytes and its seconds."""
    from logitry.tables.cluster import table

    with patch.object(table, "gather", wraps=table.gather) as gather:
        before, start = written(), time.perf_counter()
        work()
        return gather.call_count, written() - before, time.perf_counter() - start


def main():
    from logitry.reductions.likelihood import Slope
    from logitry.tables.dataset import ColumnOptions, Roles, prepare

    rows, slope = (
        data.tabular(N_ROWS, N_COLUMNS),
        partial(Slope.of, coef=np.zeros((1, 1 + N_COLUMNS))),
    )
    print("| partitions | rounds | bytes in a fit | bytes in a pass | seconds a pass |")
    with local_client(2) as client:
        written = count_traffic(client)
        for count in PARTITIONS:
            X, y = (persisted(values, count) for values in rows)
            rounds, total, _ = measure(written, partial(lg.LogisticRegression().fit, X, y))
            batches = prepare(X, Roles(y), ColumnOptions()).batches
            passes = [measure(written, partial(batches.fold, slope))[1:] for _ in range(3)]
            each, seconds = np.min(passes, axis=0)
            sizes = f"{total / 1e6:.1f} MB | {each / 1e3:,.0f} kB"
            print(f"| {count} | {rounds} | {sizes} | {seconds:.2f} |")


if __name__ == "__main__":
    main()
