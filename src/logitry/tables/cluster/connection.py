"""Joins a running cluster, and checks that it can do our work."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager

import dask
from dask.utils import parse_timedelta
from distributed import Client, KilledWorker, Security
from distributed.comm import CommClosedError, connect

from logitry import __version__
from logitry.errors import InputError, Notice, listing


@contextmanager
def connected(address: str) -> Iterator[tuple[Notice, ...]]:
    """Makes the cluster Dask's scheduler for a while. Gives what the user should hear of it."""
    with _no_logs(), _client(address) as client:
        _check_versions(client)
        waiting = Notice("info", f"The scheduler at {address} has no workers yet. Waiting for one.")
        try:
            yield () if client.nthreads() else (waiting,)
        except KilledWorker as error:
            raise InputError(
                "Several workers died at the same piece of work, most likely for lack of memory. "
                "Give them more, or use fewer columns or smaller row groups."
            ) from error
        except (CancelledError, CommClosedError) as error:
            raise InputError(
                f"The scheduler at {address} was lost before the work was done. Check that it is "
                "running, and try again."
            ) from error


@contextmanager
def _no_logs() -> Iterator[None]:
    """Dask logs a traceback for each thing that goes wrong, and we give one message instead."""
    logging.disable(logging.ERROR)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)


def _client(address: str) -> Client:
    seconds = parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))
    try:
        if not address.rpartition(":")[2].isdecimal():
            raise ValueError("it has no port")
        asyncio.run(_greet(address, seconds))
        return Client(address)
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(
            f"`scheduler` cannot be {address!r} ({error}). Give it as tcp://HOST:PORT."
        ) from None
    except OSError as error:
        raise InputError(
            f"No Dask scheduler answered at {address} within {seconds:g} s. Check the address, and "
            "that the scheduler is running."
        ) from error


async def _greet(address: str, seconds: float) -> None:
    """A client would wait for ever on a port that accepts it and then says nothing."""
    async with asyncio.timeout(seconds):
        line = await connect(address, **Security().get_connection_args("client"))
    await line.close()


def _check_versions(client: Client) -> None:
    # Defined here so that it is sent whole, even to a machine that lacks logitry.
    def installed() -> str | None:
        try:
            from logitry import __version__
        except ImportError:
            return None
        return __version__

    found = {"the scheduler": client.run_on_scheduler(installed), **client.run(installed)}
    if others := [name for name, version in found.items() if version != __version__]:
        raise InputError(
            f"logitry {__version__} is not installed on {listing(others)}. Install it on the "
            'scheduler and on every worker: pip install ".[dask]" in its checkout.'
        )
