import io
import os
import subprocess
import sys

import numpy as np
import pytest
from rich.cells import cell_len

from logitry import progress
from logitry.cli import bars, output
from logitry.cli.flags import respelt
from samples import PENGUINS

FIT = ("fit", str(PENGUINS), "--target", "sex")


def modules_loaded_by(*arguments):
    script = (
        "import sys; from logitry.cli.app import run; "
        "assert run(sys.argv[1:]) == 0; print(*sys.modules, file=sys.stderr)"
    )
    ran = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, check=True
    )
    return set(ran.stderr.decode().split())


def test_help_loads_no_numerical_library():
    assert not modules_loaded_by("--help") & {"numpy", "pyarrow", "duckdb", "narwhals"}


@pytest.mark.parametrize("command", [[], ["fit"], ["export"]])
def test_help_shows_no_python_types(cli, command):
    shown = cli(*command, "--help").out
    assert "--help" in shown
    assert not any(kind in shown for kind in ("<bool>", "<list", "<path>"))


def test_a_small_fit_loads_no_slow_library():
    assert not modules_loaded_by(*FIT) & {"sklearn", "numba", "scipy", "matplotlib", "pandas"}


def test_a_closed_pipe_is_quiet_and_the_model_is_saved(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "logitry", *FIT, "-o", tmp_path / "model.json"]
    ran = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert all(line.startswith("Note: ") for line in ran.stderr.splitlines())
    assert (tmp_path / "model.json").exists()


def test_ctrl_c_is_quiet(cli, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("logitry.tables.dataset.prepare", interrupt)
    assert cli(*FIT) == (130, "", "")


def test_a_file_that_is_not_there_is_named(cli):
    ran = cli("evaluate", "absent.json", PENGUINS)
    assert (ran.status, "'absent.json'" in ran.err) == (2, True)


@pytest.mark.parametrize(
    ("python", "flags"),
    [
        ('`missing="drop"`', "--missing drop"),
        ("`l1_ratio` or `alpha=0`", "--l1-ratio or --alpha 0"),
        ("`unbiased=True`", "--unbiased"),
        ("`header=False`", "--no-header"),
        ("`sample_weight`", "--weights"),
        ("`predict_proba`", "`predict_proba`"),
        ("the fit's '`alpha`' or the rows' `alpha`", "the fit's '`alpha`' or the rows' --alpha"),
    ],
)
def test_options_are_respelt_as_flags(python, flags):
    assert respelt(f"Use {python}.") == f"Use {flags}."


def test_a_table_lines_up_wide_characters_and_cuts_nothing(capsys):
    output.table(["term", "value"], [["年齢", 1.5], ["long" * 80, 12345], ["a\nb", np.nan]])
    lines = capsys.readouterr().out.splitlines()
    assert [cell_len(line) for line in lines] == [320 + 2 + 6] * 4
    assert [line.split()[-1] for line in lines] == ["value", "1.500", "12,345", "-"]


def test_json_is_strict(capsys):
    output.print_json({1: np.array([np.inf, 0.5]), "n": np.int64(3)})
    assert "".join(capsys.readouterr().out.split()) == '{"1":[null,0.5],"n":3}'


@pytest.mark.parametrize("is_terminal", [False, True])
def test_progress_shows_only_on_a_terminal(is_terminal, monkeypatch):
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(bars, "_PATIENCE", 0)
    monkeypatch.setenv("TERM", "xterm")
    with output.session():
        progress.report("Reading [red]", 1, 2)
    assert ("Reading [red]" in stream.getvalue()) == is_terminal
