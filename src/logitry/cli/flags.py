"""Messages name options as Python spells them. This respells them for the command line."""

import re
from functools import cache

from logitry.text import QUOTED

_OPTION = re.compile(rf"{QUOTED}|`([A-Za-z_][A-Za-z0-9_]*)(?:=([^`]*))?`")
_RENAMED = {"sample_weight": "weights", "fit_intercept": "intercept", "y": "target"}


def respelt(message: str) -> str:
    """`missing="drop"` becomes --missing drop, and `header=False` becomes --no-header."""
    return _OPTION.sub(_as_flag, message)


def flag_for(name: str) -> str:
    return "--" + _RENAMED.get(name, name).replace("_", "-")


def _as_flag(found: re.Match[str]) -> str:
    if found[1] is None:
        return found[0]
    flag, value = flag_for(found[1]), found[2]
    negated = flag.replace("--", "--no-")
    if value in (None, "False") and flag not in _known_flags() and negated in _known_flags():
        return negated
    if flag not in _known_flags() or value in ("False", "None"):
        return found[0]
    return flag if value in (None, "True") else flag + " " + value.strip("'\"")


@cache
def _known_flags() -> frozenset[str]:
    from typer.main import get_group

    from logitry.cli.app import app

    commands = get_group(app).commands.values()
    return frozenset(flag for each in commands for given in each.params for flag in given.opts)
