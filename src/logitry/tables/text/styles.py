"""Settles from the clues how each column is read, and objects where they settle nothing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from logitry.errors import InputError, Notice, counted
from logitry.tables.columns import Kind
from logitry.tables.text.clues import Clues, Sighting
from logitry.tables.text.shapes import DATES, NUMBERS, STRAYS, Shape

_FEW_NUMBERS = 12
_FEW_DAYS = 31
_RARE = 0.02
_TWO_WAYS = Shape.POINT_OR_THOUSAND, Shape.THOUSAND_OR_COMMA, Shape.EITHER_FIRST
_CHOICES = (
    (Shape.COMMA, True, "numbers with a decimal comma"),
    (Shape.POINT_OR_THOUSAND, True, "points as thousands separators"),
    (Shape.THOUSAND_OR_COMMA, False, "commas as thousands separators"),
    (Shape.EITHER_FIRST, True, "dates with the day first"),
    (Shape.EITHER_FIRST, False, "dates with the month first"),
)
_WITH_DIGITS = Shape.MEASURE, Shape.YEARLESS, Shape.MUDDLE


class Style(NamedTuple):
    """A "numbered" column is a category whose levels are numbers. An "unused" one is left out."""

    kind: Kind | Literal["numbered", "unused"]
    flipped: bool = False  # has a decimal comma, or the day first


@dataclass(frozen=True, slots=True)
class Habits:
    """What is known beforehand of how the cells are written."""

    gaps: tuple[str, ...] = ()
    decimal: str | None = None
    dates: str | None = None
    # False for a table that could have stored its numbers as numbers: its text is meant as text.
    is_all_text: bool = False
    # The numbers for which a decimal point is not presumed, if nothing settles the mark.
    doubted: tuple[Shape, ...] = ()


@dataclass(frozen=True)
class Judge:
    clues: Mapping[str, Clues]
    kinds: Mapping[str, Kind]  # those that are settled already
    habits: Habits
    # The categories that may have numbers for levels. In scoring the model says which; None is any.
    numbered: Collection[str] | None = None

    @cached_property
    def styles(self) -> dict[str, Style]:
        kinds = {name: self.kinds.get(name) or self._kind(self.clues[name]) for name in self.clues}
        styles = {}
        for name, kind in kinds.items():
            clues = self.clues[name]
            if kind == "category" and not self._is_numbered(name, clues):
                styles[name] = Style("category")
            else:
                flipped = bool(self._flip(clues, kind == "time"))
                styles[name] = Style("numbered" if kind == "category" else kind, flipped)
        return styles

    def corrections(self, tried: Mapping[str, Style]) -> dict[str, Style]:
        """The styles that would read some cell otherwise than those that were tried."""
        return {
            name: style
            for name, style in self.styles.items()
            if style.kind != tried[name].kind or self.clues[name].count(*_TWO_WAYS)
        }

    def review(self, locate: Callable[[Sighting], str]) -> Iterator[Notice]:
        """Raise for a cell that cannot be read in its column's style, and tell of the choices."""
        for name, style in self.styles.items():
            clues, is_time = self.clues[name], style.kind == "time"
            if style.kind == "category":
                if name not in self.kinds:
                    yield from self._review_category(name, clues)
                continue
            self._refuse_strays(name, clues, is_time, locate)
            self._refuse_doubt(name, clues, self._flip(clues, is_time), is_time, locate)
            if style.kind != "numbered" and (seen := clues.sighting(Shape.MARK, Shape.WORD)):
                cells = counted(clues.count(Shape.MARK, Shape.WORD), "cell")
                word = clues.sighting(Shape.WORD)
                yield Notice(
                    "data" if word else "info",
                    f"Read {cells} of {name!r} as missing, such as {(word or seen).text!r} at "
                    f"{locate(word or seen)}.",
                )
        yield from self._choices()

    def _choices(self) -> Iterator[Notice]:
        for shape, flipped, choice in _CHOICES:
            for name, style in self.styles.items():
                seen = self.clues[name].first.get(shape)
                if seen and style.flipped == flipped and style.kind != "category":
                    yield Notice("info", f"Read {choice}, as in {seen.text!r}.")
                    break

    def _kind(self, clues: Clues) -> Kind:
        numbers, dates = clues.count(*NUMBERS), clues.count(*DATES)
        if clues.count(Shape.STORED_TIME) or dates > 4 * (numbers + clues.count(*_WITH_DIGITS)):
            return "time" if dates >= clues.n_strays else "category"
        if clues.count(Shape.STORED_NUMBER) or clues.n_present == 0:
            return "number"
        integers = clues.count(Shape.WHOLE, Shape.PADDED)
        if integers == numbers and clues.count(Shape.PADDED) > _RARE * numbers:
            return "category"
        is_varied = clues.n_numbers > max(_FEW_NUMBERS, 10 * clues.n_strays)
        if self.habits.is_all_text:
            if clues.n_strays > _FEW_DAYS and clues.count(Shape.YEARLESS) > 0.9 * clues.n_present:
                return "time"
            is_clean = numbers and clues.count(*STRAYS, *DATES) <= _RARE * numbers
            measures = clues.count(Shape.MEASURE)
            has_units = clues.n_strays > _FEW_NUMBERS and measures + numbers > 0.9 * clues.n_present
            return (
                "number"
                if is_clean or is_varied or (has_units and measures > numbers)
                else "category"
            )
        are_codes = integers == clues.n_present or clues.count(*_WITH_DIGITS)
        return "number" if is_varied and not are_codes else "category"

    def _is_numbered(self, name: str, clues: Clues) -> bool:
        numbers = clues.count(*NUMBERS) - clues.count(Shape.PADDED)
        may_be = self.habits.is_all_text and (self.numbered is None or name in self.numbered)
        return may_be and 0 < numbers == clues.n_present - clues.count(Shape.MARK)

    @cached_property
    def _everywhere(self) -> Clues:
        """The clues of all columns that hold numbers or dates."""
        counts: Counter[Shape] = Counter()
        for clues in self.clues.values():
            if clues.count(*NUMBERS, *DATES) > clues.count(*STRAYS):
                counts.update(clues.counts)
        return Clues(counts)

    def _flip(self, clues: Clues, is_time: bool) -> bool | None:
        """The user's word, or the column's, or the other columns'. None if nothing settles it."""
        given = self.habits.dates if is_time else self.habits.decimal
        if given:
            return given in (",", "dmy")
        for witness in (clues, self._everywhere):
            usual, flipped = (witness.count(shape) for shape in _sure_shapes(is_time))
            if usual or flipped:
                return None if usual and flipped else bool(flipped)
        return None if is_time or clues.count(*self.habits.doubted) else False

    def _refuse_strays(
        self, name: str, clues: Clues, is_time: bool, locate: Callable[[Sighting], str]
    ) -> None:
        right, wrong = (DATES, NUMBERS) if is_time else (NUMBERS, DATES)
        # A few words among many values stand for gaps. Else the column may be the wrong one.
        is_wordy = clues.count(Shape.WORD) > _RARE * clues.count(*right)
        is_stored = clues.count(Shape.STORED_NUMBER, Shape.STORED_TIME)
        if is_stored or (is_wordy and self._kind(clues) == "category"):
            wrong += (Shape.WORD,)
        if seen := clues.sighting(*_WITH_DIGITS, *wrong):
            remedies = ["Correct that value"]
            if seen == clues.sighting(Shape.MEASURE):
                remedies = ["Write the numbers in one unit, without its name"]
            elif is_time and seen == clues.sighting(Shape.YEARLESS):
                remedies = ["Write the dates with their year"]
            elif self.habits.is_all_text:
                remedies.append("list it in `na` if it marks a gap")
            remedies += ["name the column in `categorical`"] * (name not in self.kinds)
            raise InputError(
                f"Column {name!r} must hold {'dates' if is_time else 'numbers'}, but it holds "
                f"{seen.text!r} at {locate(seen)}. {', or '.join(remedies)}."
            )

    def _refuse_doubt(
        self,
        name: str,
        clues: Clues,
        flip: bool | None,
        is_time: bool,
        locate: Callable[[Sighting], str],
    ) -> None:
        option = "dates" if is_time else "decimal"
        given = getattr(self.habits, option)
        if given and (seen := clues.sighting(_sure_shapes(is_time)[not flip])):
            raise InputError(
                f"Column {name!r} holds {seen.text!r} at {locate(seen)}, which does not fit "
                f'`{option}="{given}"`. Correct that value, or the option.'
            )
        unsure = [Shape.POINT_OR_THOUSAND, Shape.THOUSAND_OR_COMMA]
        if flip is None and (seen := clues.sighting(*[Shape.EITHER_FIRST] if is_time else unsure)):
            if is_time:
                doubt = "the day or the month comes first"
                remedy = '`dates="dmy"` or `dates="mdy"`'
            else:
                doubt = "that is a decimal mark or a thousands separator"
                remedy = '`decimal="."` or `decimal=","`'
            remedy = f"Give {remedy}" if self.habits.is_all_text else "Convert the column"
            raise InputError(
                f"Column {name!r} holds {seen.text!r} at {locate(seen)}, and the other values do "
                f"not settle whether {doubt}. {remedy}."
            )

    def _review_category(self, name: str, clues: Clues) -> Iterator[Notice]:
        seen = clues.sighting(Shape.PADDED, *STRAYS)
        if seen and self.habits.is_all_text and 2 * clues.count(*NUMBERS) > clues.n_present:
            message = f"Read {name!r} as categories, not numbers, because it holds {seen.text!r}."
            yield Notice("info", message)


def _sure_shapes(is_time: bool) -> tuple[Shape, Shape]:
    """Those that can only be read as they are, and only flipped."""
    return (Shape.MONTH_FIRST, Shape.DAY_FIRST) if is_time else (Shape.POINT, Shape.COMMA)
