"""The options for standard errors and tests, and the tables that `logitry fit` prints for them."""

from __future__ import annotations

import sys
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Annotated, Any, Literal

from logitry.cli import output
from logitry.cli.flags import respelt
from logitry.cli.options import option
from logitry.cli.output import Section
from logitry.errors import InputError

if TYPE_CHECKING:
    from logitry.cli.choice import ModelChoice
    from logitry.cli.columns import Columns
    from logitry.inference.table import ResultTable
    from logitry.metrics.uncertainty import WeightKind
    from logitry.models.classifier import Classifier
    from logitry.tables.dataset import Dataset

_PANEL = "Inference"
# Beyond this, the covariance can take longer than the fit, and would swell the model file.
_MOST_UNASKED = 1000


@dataclass(frozen=True)
class Inferring:
    robust: Annotated[bool, option(_PANEL, "", "Robust (HC0) errors.", "--robust")] = False
    cluster: Annotated[
        str | None, option(_PANEL, "COL", "Rows with the same value may be correlated.")
    ] = None
    interval: Annotated[
        Literal["wald", "profile"] | None, option(_PANEL, None, "Profile by default with --firth.")
    ] = None
    level: Annotated[float | None, option(_PANEL, "P", "The confidence; 0.95 by default.")] = None
    tests: Annotated[bool, option(_PANEL, "", "Test each whole term.", "--tests")] = False
    effects: Annotated[bool, option(_PANEL, "", "Average marginal effects.", "--effects")] = False
    vif: Annotated[bool, option(_PANEL, "", "Variance inflation factors.", "--vif")] = False

    @property
    def asked(self) -> list[str]:
        return [each.name for each in fields(self) if getattr(self, each.name) != each.default]

    @property
    def confidence(self) -> float:
        return 0.95 if self.level is None else self.level

    def check(self, choice: ModelChoice, columns: Columns) -> None:
        """Call it before the data are read."""
        from logitry.inference.distributions import check_level
        from logitry.inference.summary import check_interval

        if self.asked and choice.model != "logistic":
            raise InputError(
                f"`{self.asked[0]}` is for logistic, not {choice.model}. Leave it out, or choose "
                "another `model`."
            )
        check_level(self.confidence)
        needs_sandwich = self.robust or self.cluster or columns.weights or choice.class_weight
        check_interval(self.interval, is_model_based=not needs_sandwich)

    def groups(self, of_folds: str | None) -> str | None:
        """Clusters stay whole in any folds, too."""
        if self.cluster is not None and of_folds not in (None, self.cluster):
            raise InputError("Folds keep each `cluster` whole by themselves. Leave out `groups`.")
        return of_folds if self.cluster is None else self.cluster


def inferred(
    model: Classifier, dataset: Dataset, wanted: Inferring, weights: WeightKind | None
) -> tuple[Classifier, list[Section]]:
    """The model with any covariance, and its coefficients with all that was asked of them."""
    from logitry.cli.sections import coefficients
    from logitry.inference.analysis import Analysis, Assumptions
    from logitry.inference.effects import marginal_effects
    from logitry.inference.hypotheses import term_tests
    from logitry.inference.inflation import variance_inflation
    from logitry.inference.summary import summarise
    from logitry.inference.validity import WITHHELD, obstacle
    from logitry.models.logistic import LogisticModel

    plain = coefficients(model)
    if not isinstance(model, LogisticModel):
        return model, [plain]
    if not wanted.asked and (model.alpha or model.coef.size > _MOST_UNASKED):
        why = f'over {_MOST_UNASKED:,} coefficients, they are given only for `interval="wald"`.'
        note = respelt(WITHHELD + (obstacle(model) or f"with {why}"))
        return model, [Section({**plain.facts, "summary": {"notes": [note]}}, [*plain.parts, note])]
    assumed = Assumptions(weights, wanted.robust, wanted.cluster is not None)
    analysis = Analysis(model, dataset, assumed)
    summary = summarise(analysis, wanted.interval, wanted.confidence)
    output.notices(analysis.notices)
    names = ("deviance", "null_deviance", "aic", "bic", "mcfadden")
    quality = {name: getattr(summary, name) for name in names}
    quality["null_test"] = summary.null_test and summary.null_test._asdict()
    sections = [Section(plain.facts, []), _section("summary", summary, quality)]
    if wanted.tests:
        sections.append(_section("term_tests", term_tests(analysis)))
    if wanted.effects:
        sections.append(_section("marginal_effects", marginal_effects(analysis, wanted.confidence)))
    if wanted.vif:
        sections.append(_section("vif", variance_inflation(analysis)))
    return replace(model, covariance=summary.covariance), sections


def _section(key: str, table: ResultTable, more: dict[str, Any] | None = None) -> Section:
    from logitry.cli.sections import TERMS_ON_A_TERMINAL

    table = replace(table, notes=tuple(map(respelt, table.notes)))
    columns = table.to_dict()
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    most = TERMS_ON_A_TERMINAL if sys.stdout.isatty() else len(table)
    parts = table.parts(most, rest="a pipe or --json shows")
    return Section({key: {"rows": rows, **(more or {}), "notes": table.notes}}, parts)
