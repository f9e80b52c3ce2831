"""What logitry raises and warns of.

A message gives the cause in the user's terms, then the remedy. It writes an option in backticks
as Python spells it, such as `missing="drop"`; the command line respells that as a flag.
"""

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal


class InputError(ValueError):
    """The data or the options cannot be used as they are."""


class CellTypeError(InputError, TypeError):
    """A cell holds something that is neither a number nor a category."""


class SeparationError(InputError):
    """Maximum likelihood was demanded, but some coefficients have no finite estimate."""


class ModelFileError(InputError):
    """A model file is damaged, or comes from a newer logitry."""


class LogitryWarning(UserWarning):
    """The base of logitry's warnings."""


class SeparationWarning(LogitryWarning):
    """Some coefficients have no finite estimate, so they were given a weak prior."""


class ConvergenceWarning(LogitryWarning):
    """The solver stopped short of the optimum."""


class DataWarning(LogitryWarning):
    """Some rows, columns or values were not used as they came."""


class UndefinedMetricWarning(LogitryWarning):
    """A metric has no value on these rows."""


_WARNINGS = {
    "separation": SeparationWarning,
    "convergence": ConvergenceWarning,
    "data": DataWarning,
}


@dataclass(frozen=True, slots=True)
class Notice:
    """Something the user should hear. Python warns of it, unless it is only "info"."""

    kind: Literal["separation", "convergence", "data", "info"]
    message: str


def warn(
    notices: Iterable[Notice], stacklevel: int = 3, issue: Callable[..., None] = warnings.warn
) -> None:
    """Issue notices as warnings that point at the caller of the public function."""
    for notice in notices:
        if notice.kind in _WARNINGS:
            issue(notice.message, _WARNINGS[notice.kind], stacklevel=stacklevel)


def listing(items: Sequence[object], most: int = 8) -> str:
    """Quote items for a message: 'a', 'b' and 'c', or 'a', 'b' and 40 more."""
    shown = [repr(item) for item in items[:most]]
    if len(items) > most:
        shown.append(f"{len(items) - most:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(count: int, noun: str, plural: str = "") -> str:
    """'1 row' or '1,200 rows'."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def suggestion(wanted: object, known: Sequence[object]) -> str:
    """A sentence that offers the nearest of the known names, or else lists them."""
    by_text = {str(name).casefold(): name for name in known}
    nearest = get_close_matches(str(wanted).casefold(), by_text, n=1)
    return f"Did you mean {by_text[nearest[0]]!r}?" if nearest else f"There are {listing(known)}."


def check_choice(option: str, value: object, choices: Sequence[object]) -> None:
    if value not in choices:
        raise InputError(f"`{option}` cannot be {value!r}. The choices are {listing(choices)}.")
