"""Contenders that run in a process of their own."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness.contest import Objective, Peer, Timed

ROOT = Path(__file__).parents[2]

# A child starts with its parent's record of peak memory, so a small process stands in between.
_METER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(f"\\n{time.perf_counter() - start} {peak}", end="")
sys.exit(os.waitstatus_to_exitcode(status))
"""

_REMOTE = """
import ast, runpy, sys, time, numpy
script, inputs, outputs, tolerance = sys.argv[1:]
fit, arrays = runpy.run_path(script)["fit"], dict(numpy.load(inputs))
start = time.perf_counter()
results = fit(ast.literal_eval(tolerance), **arrays)
numpy.savez(outputs, seconds=time.perf_counter() - start, **results)
"""


def process(*command: str | os.PathLike[str]) -> Callable[[], Timed]:
    """A contender that is a whole command, from start to exit. Its result is what it prints."""

    def run() -> Timed:
        output = _output_of(sys.executable, "-S", "-c", _METER, *command)
        printed, _, figures = output.rpartition("\n")
        seconds, peak = figures.split()
        return Timed(float(seconds), printed, int(peak))

    return run


def remote_peer(
    name: str,
    script: str | os.PathLike[str],
    arrays: dict[str, Any],
    tolerances: Sequence[float] = (),
    objective: Objective | None = None,
) -> Peer:
    """A peer installed in the environment `.venv-NAME`, or in that of $NAME_PYTHON.

    `script` defines `fit(tolerance, **arrays)`, which alone is timed and returns a dict of arrays.
    """
    python = Path(os.environ.get(f"{name.upper()}_PYTHON", ROOT / f".venv-{name}/bin/python"))

    @cache
    def folder() -> tempfile.TemporaryDirectory[str]:
        if not python.exists():
            raise ImportError(f"there is no {python}")
        made = tempfile.TemporaryDirectory()
        np.savez(Path(made.name, "in.npz"), **arrays)
        return made

    def run(tolerance: float | None = None) -> Timed:
        inputs, outputs = (Path(folder().name, file) for file in ("in.npz", "out.npz"))
        _output_of(python, "-c", _REMOTE, script, inputs, outputs, repr(tolerance))
        with np.load(outputs) as stored:
            results = dict(stored)
        return Timed(float(results.pop("seconds")), results)

    return Peer(name, run, tolerances, warm_up=folder, objective=objective, overhead=15)


def _output_of(*command: str | os.PathLike[str]) -> str:
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, start_new_session=True, **pipes) as child:
        try:
            output, errors = child.communicate()
        except BaseException:
            os.killpg(child.pid, signal.SIGKILL)
            raise
    if child.returncode:
        raise (ImportError if "ModuleNotFoundError" in errors else RuntimeError)(errors[-500:])
    return output
