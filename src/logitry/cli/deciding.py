"""The options for cross-validation and for the decision, and what `logitry fit` does with them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated

from logitry.cli import output
from logitry.cli.options import as_number, option, pairs
from logitry.cli.output import Section
from logitry.errors import InputError

if TYPE_CHECKING:
    from logitry.models.classifier import Classifier
    from logitry.selection.deciding import Wanted
    from logitry.selection.folds import Folds
    from logitry.selection.validation import Fitter
    from logitry.tables.dataset import Dataset

_FOLDS, _DECISION = "Cross-validation", "Decision"


@dataclass(frozen=True)
class Folding:
    cv: Annotated[
        int | None, option(_FOLDS, "K", "Measure out of fold; 5 folds where some are needed.")
    ] = None
    groups: Annotated[
        str | None, option(_FOLDS, "COL", "Rows with the same value stay in one fold.")
    ] = None
    seed: Annotated[int | None, option(_FOLDS, "N", "Shuffles the rows; 0 by default.")] = None

    def check(self, *, needed: bool, is_tuned: bool = False) -> bool:
        """Whether the model is to be measured in folds. Tuning a penalty makes its own."""
        from logitry.selection.folds import check_cv

        check_cv(self.count, self.seed or 0)
        if (
            self.cv is None
            and not (needed or is_tuned)
            and (self.groups, self.seed) != (None, None)
        ):
            raise InputError("`groups` and `seed` shape the folds, but there are none. Add `cv`.")
        return needed or self.cv is not None

    @property
    def count(self) -> int:
        return 5 if self.cv is None else self.cv

    def folds(self, dataset: Dataset) -> Folds:
        from logitry.selection.folds import Folds

        return Folds.of(dataset, self.count, self.seed or 0)


@dataclass(frozen=True)
class Deciding:
    threshold: Annotated[
        float | None, option(_DECISION, "P", "Predict the event from this probability up.")
    ] = None
    cost: Annotated[
        str | None, option(_DECISION, "fn=A,fp=B", "The costs of a miss and of a false alarm.")
    ] = None
    precision: Annotated[
        float | None, option(_DECISION, "P", "The precision wanted, out of fold.")
    ] = None
    recall: Annotated[float | None, option(_DECISION, "R", "The recall wanted, out of fold.")] = (
        None
    )
    base_rate: Annotated[
        str | None, option(_DECISION, "P", "The event's true share, or all as in a=0.9,b=0.1.")
    ] = None

    def wanted(self) -> Wanted:
        """Checks the options, so call it before the data are read."""
        from logitry.selection.deciding import Wanted

        rates = self.base_rate
        read = _numbers if rates and "=" in rates else as_number
        return Wanted(
            threshold=self.threshold,
            cost=None if self.cost is None else _numbers("cost", self.cost),
            precision=self.precision,
            recall=self.recall,
            base_rate=read("base_rate", rates),
        )


def _numbers(name: str, text: str | None) -> dict[str, float]:
    return {key: as_number(name, value) for key, value in pairs(name, [text or ""]).items()}


def decided(
    model: Classifier,
    fitter: Fitter,
    dataset: Dataset,
    folds: Folds | None,
    wanted: Wanted,
) -> tuple[Classifier, list[Section]]:
    """The model with its decision, and how it does: out of fold if there are folds."""
    from logitry.cli.judging import decision, metrics
    from logitry.selection.deciding import decide, out_of_fold
    from logitry.selection.evaluation import evaluate

    if folds is None:
        judge = partial(evaluate, dataset=dataset, weights=dataset.options.weights, rows="training")
        model, found = decide(model, wanted, judge)
        where = "on the training rows"
    else:
        model, found = decide(model, wanted, out_of_fold(fitter, folds, wanted))
        where = f"out of fold, in {len(folds)} folds"
    assert found is not None
    output.notices(found.notices if folds else ())
    return model, [decision(model), *metrics(found, where)]
