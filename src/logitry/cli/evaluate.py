"""`logitry evaluate`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from logitry.cli import output
from logitry.cli.options import AsJson, ModelPath, Reading, option
from logitry.errors import InputError

if TYPE_CHECKING:
    from logitry.metrics.uncertainty import WeightKind
    from logitry.models.classifier import Classifier
    from logitry.tables.dataset import Dataset

_PANEL = "Columns"


@dataclass(frozen=True)
class Labelled:
    """The columns that a fitted model needs, beside its features, to be judged."""

    target: Annotated[str | None, option(_PANEL, "COL", "The labels; the fit's by default.")] = None
    weights: Annotated[str | None, option(_PANEL, "COL", "Each row's sampling weight.")] = None
    counts: Annotated[str | None, option(_PANEL, "COL", "How many times each row occurs.")] = None
    offset: Annotated[str | None, option(_PANEL, "COL", "The offset; the fit's by default.")] = None

    def __post_init__(self) -> None:
        if self.weights is not None and self.counts is not None:
            raise InputError("`weights` and `counts` cannot both weight the rows. Give one.")

    @property
    def weights_are(self) -> WeightKind | None:
        return "counts" if self.counts else "sampling" if self.weights else None

    def conform(self, model: Classifier, reading: Reading) -> Dataset:
        from logitry.tables.dataset import conform
        from logitry.tables.records import Roles

        target = model.schema.target if self.target is None else self.target
        if target is None:
            raise InputError(
                "The model does not know the name of its column of labels. Give it with `target`."
            )
        weights = self.counts if self.weights is None else self.weights
        return conform(model.schema, reading.files, Roles(target, weights, self.offset))


def evaluate(
    model: ModelPath, reading: Reading, columns: Labelled, as_json: AsJson = False
) -> None:
    """Score labelled rows with a saved model, and print how well it does."""
    from logitry.cli.judging import decision, metrics, rows_scored
    from logitry.formats.model_file import load
    from logitry.selection import evaluation

    fitted = load(model)
    found = evaluation.evaluate(
        fitted, columns.conform(fitted, reading), weights=columns.weights_are
    )
    output.notices(found.notices)
    output.present(
        [rows_scored(found), decision(fitted), *metrics(found, "on these rows")], as_json
    )
