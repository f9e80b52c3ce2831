"""Levels that are one word typed in several ways: "male", "Male" and "MALE"."""

from __future__ import annotations

from collections.abc import Mapping

from logitry.errors import Notice, listing
from logitry.tables.cells import folded
from logitry.tables.columns import Label


def respelt(
    name: str, weights: Mapping[Label | None, float], *, joins: bool
) -> tuple[dict[Label | None, float], tuple[Notice, ...]]:
    """With `joins`, the commonest spelling takes the others' weight, where that is safe."""
    groups: dict[str, list[str]] = {}
    for level in weights:
        if isinstance(level, str):
            groups.setdefault(folded(level).rstrip("."), []).append(level)
    alike = [
        sorted(group, key=lambda level: (-weights[level], level))
        for key, group in sorted(item for item in groups.items() if len(item[1]) > 1)
        if key
    ]
    kept = dict(weights)
    if not alike:
        return kept, ()
    if not joins or not all(map(_is_one_word, alike)):
        message = (
            f"Column {name!r} has values that differ only in how they are typed, such as "
            f"{listing(alike[0])}. They are kept apart: if they mean the same, spell them alike."
        )
        return kept, (Notice("data", message),)
    for commonest, *others in alike:
        kept[commonest] += sum(map(kept.pop, others))
    commonest, *others = alike[0]
    more = ", and others likewise" * (len(alike) > 1)
    return kept, (Notice("info", f"Read {listing(others)} in {name!r} as {commonest!r}{more}."),)


def _is_one_word(spellings: list[str]) -> bool:
    """Not so for codes in which case has a meaning, such as the genotypes AA, Aa and aa."""
    word = folded(spellings[0])
    is_word = (len(word) > 2 or word == "no") and not any(map(str.isdigit, word))
    return is_word and all(
        folded(each) == word
        and each in (each.lower(), each.upper(), each.title(), each.capitalize())
        for each in spellings
    )
