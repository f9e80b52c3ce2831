"""Lists the commands, and turns the way that one ends into an exit status."""

import os
import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from logitry import __version__
from logitry.cli import output
from logitry.cli.compare import compare
from logitry.cli.evaluate import evaluate
from logitry.cli.export import export
from logitry.cli.fit import fit
from logitry.cli.groups import flattened
from logitry.cli.predict import predict
from logitry.cli.report import report
from logitry.errors import InputError


class _PlainHelp:
    """Typer has no setting for the types, such as <bool>, beside --help and the arguments."""

    def format_help(self: Any, ctx: Any, formatter: Any) -> None:
        for each in self.get_params(ctx):
            if each.param_type_name == "argument" or "--help" in each.opts:
                each.display_type_rich = lambda ctx: None
        super().format_help(ctx, formatter)  # type: ignore[misc]


class _Command(_PlainHelp, TyperCommand): ...


class _Group(_PlainHelp, TyperGroup): ...


app = typer.Typer(
    cls=_Group, add_completion=False, context_settings={"help_option_names": ["-h", "--help"]}
)
for _command in (fit, predict, evaluate, report, export, compare):
    app.command(cls=_Command)(flattened(_command))


def _show_version(asked: bool) -> None:
    if asked:
        print(f"logitry {__version__}")
        raise typer.Exit


@app.callback()
def logitry(
    version: Annotated[
        bool,
        typer.Option("--version", metavar="", callback=_show_version, help="Show the version."),
    ] = False,
) -> None:
    """Fit, judge and use probabilistic classifiers on CSV, Parquet, Excel and LIBSVM files."""


def run(arguments: Sequence[str]) -> int:
    """0 for success, 1 for a closed pipe, 2 for a user's mistake and 130 for Ctrl-C."""
    command = typer.main.get_command(app)
    try:
        with output.session():
            status = command.main(list(arguments) or ["--help"], "logitry", standalone_mode=False)
            sys.stdout.flush()
        return status or 0
    except BrokenPipeError:
        # Python flushes once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except typer.TyperException as error:
        output.error(error.format_message().replace("\n\t", " "))
    except typer.Abort as error:  # what Typer makes of an EOFError
        output.error(f"A file ends too soon: {error.__cause__}. Get a whole copy of it.")
    except InputError as error:
        output.error(str(error))
    except OSError as error:
        named = f"{os.fsdecode(error.filename)!r}: {error.strerror}." if error.filename else error
        output.error(str(named))
    except MemoryError:
        output.error("There is not enough memory. Use fewer columns, or a lower `memory`.")
    return 2
