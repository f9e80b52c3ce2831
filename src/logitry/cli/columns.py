"""The options that say what each column is for, in any command that fits."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

from logitry.cli.options import Reading, option, pairs, split
from logitry.errors import InputError

if TYPE_CHECKING:
    from logitry.tables.dataset import Dataset

_PANEL = "Columns"


@dataclass(frozen=True)
class Columns:
    target: Annotated[str | None, option(_PANEL, "COL", "The column of labels.")] = None
    positive: Annotated[
        str | None, option(_PANEL, "LABEL", "The event; of two classes, the last by default.")
    ] = None
    features: Annotated[
        list[str] | None, option(_PANEL, "A,B", "The columns to use; all others by default.")
    ] = None
    ignore: Annotated[list[str] | None, option(_PANEL, "A,B", "Columns to leave out.")] = None
    formula: Annotated[
        str | None, option(_PANEL, "TEXT", "The terms, as in 'sex ~ species * log(mass)'.")
    ] = None
    categorical: Annotated[
        list[str] | None, option(_PANEL, "A,B", "Columns of numbers that are categories.")
    ] = None
    reference: Annotated[
        list[str] | None, option(_PANEL, "COL=LEVEL", "The level that others are compared with.")
    ] = None
    missing: Annotated[
        Literal["impute", "drop", "error"], option(_PANEL, None, "What a missing value gets.")
    ] = "impute"
    weights: Annotated[str | None, option(_PANEL, "COL", "Each row's sampling weight.")] = None
    counts: Annotated[str | None, option(_PANEL, "COL", "How many times each row occurs.")] = None
    offset: Annotated[str | None, option(_PANEL, "COL", "Known log-odds of the event.")] = None

    def __post_init__(self) -> None:
        if self.target is None and self.formula is None:
            raise InputError("There is no target. Name the column of labels with `target`.")
        if self.weights is not None and self.counts is not None:
            raise InputError("`weights` and `counts` cannot both weight the rows. Give one.")

    @property
    def weights_are(self) -> Literal["counts", "sampling"] | None:
        return "counts" if self.counts else "sampling" if self.weights else None

    def prepare(self, reading: Reading, groups: str | None = None) -> Dataset:
        from logitry.tables.dataset import prepare
        from logitry.tables.records import Roles
        from logitry.tables.schema import ColumnOptions

        levels = dict.fromkeys(split(self.categorical)) | pairs("reference", self.reference)
        options = ColumnOptions(
            categorical=dict(levels.items()) or None,
            missing=self.missing,
            formula=self.formula,
            positive=self.positive,
            features=split(self.features) or None,
            ignore=split(self.ignore),
            weights=self.weights_are,
        )
        weights = self.counts if self.weights is None else self.weights
        return prepare(reading.files, Roles(self.target, weights, self.offset, groups), options)
