"""The options that choose a model, and the function that fits what they describe."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal

from logitry.cli.options import as_number, option, pairs
from logitry.errors import InputError

if TYPE_CHECKING:
    from logitry.cli.deciding import Folding
    from logitry.models.classifier import Classifier
    from logitry.tables.dataset import Dataset

_LOGISTIC, _GAUSSIAN = "Logistic regression", "Gaussian models"

# The options that each model takes. Any other is refused.
_TAKES = {
    "logistic": (
        "alpha",
        "l1_ratio",
        "no_standardize",
        "no_intercept",
        "class_weight",
        "firth",
        "max_iter",
        "scoring",
        "rule",
    ),
    "lda": ("shrinkage", "priors", "unbiased"),
    "qda": ("shrinkage", "priors", "unbiased"),
    "naive-bayes": ("priors", "unbiased"),
}


@dataclass(frozen=True)
class ModelChoice:
    model: Annotated[
        Literal["logistic", "lda", "qda", "naive-bayes"],
        option(None, "KIND", "logistic, lda, qda or naive-bayes."),
    ] = "logistic"
    alpha: Annotated[
        str | None, option(_LOGISTIC, "X|cv", "The penalty; cv chooses it, and 0 forbids any.")
    ] = None
    l1_ratio: Annotated[
        float | None, option(_LOGISTIC, "R", "0 is ridge (the default), and 1 the lasso.")
    ] = None
    scoring: Annotated[
        str | None, option(_LOGISTIC, "NAME", "What --alpha cv judges by; log_loss by default.")
    ] = None
    rule: Annotated[
        str | None, option(_LOGISTIC, "best|1se", "1se has --alpha cv choose a simpler model.")
    ] = None
    no_standardize: Annotated[
        bool, option(_LOGISTIC, "", "Penalise in the columns' own units.", "--no-standardize")
    ] = False
    no_intercept: Annotated[bool, option(_LOGISTIC, "", "Fit no intercept.", "--no-intercept")] = (
        False
    )
    class_weight: Annotated[
        str | None, option(_LOGISTIC, "HOW", "balanced, or weights as in no=1,yes=5.")
    ] = None
    firth: Annotated[bool, option(_LOGISTIC, "", "Firth's bias-reduced fit.", "--firth")] = False
    max_iter: Annotated[int | None, option(_LOGISTIC, "N", "The most steps to take.")] = None
    shrinkage: Annotated[
        str | None, option(_GAUSSIAN, "X", "Of the covariance: from 0 to 1, or auto.")
    ] = None
    priors: Annotated[
        str | None, option(_GAUSSIAN, "LABEL=P,...", "The classes' shares by default.")
    ] = None
    unbiased: Annotated[
        bool, option(_GAUSSIAN, "", "Divide by degrees of freedom, not rows.", "--unbiased")
    ] = False

    def __post_init__(self) -> None:
        for field in fields(self):
            takers = [model for model, names in _TAKES.items() if field.name in names]
            if takers and self.model not in takers and getattr(self, field.name) != field.default:
                raise InputError(
                    f"`{field.name}` is for {' and '.join(takers)}, not {self.model}. Leave it "
                    "out, or choose another `model`."
                )

    @property
    def is_tuned(self) -> bool:
        return self.alpha == "cv"

    def fitter(self, folding: Folding) -> Callable[[Dataset], Classifier]:
        """Checks the options, so call it before the data are read."""
        return self._logistic(folding) if self.model == "logistic" else self._gaussian()

    def _logistic(self, folding: Folding) -> Callable[[Dataset], Classifier]:
        from logitry.models.logistic import LogisticOptions, fit_logistic

        options = _given(
            alpha=1.0 if self.is_tuned else as_number("alpha", self.alpha, "cv"),
            l1_ratio=self.l1_ratio,
            standardize=not self.no_standardize,
            fit_intercept=not self.no_intercept,
            class_weight=_by_class("class_weight", self.class_weight, "balanced"),
            firth=self.firth,
            max_iter=self.max_iter,
        )
        checked, choosing = LogisticOptions(**options), _given(scoring=self.scoring, rule=self.rule)
        if not self.is_tuned:
            for name in choosing:
                raise InputError(f'`{name}` is for choosing the penalty. Add `alpha="cv"`.')
            return partial(fit_logistic, options=checked)
        from logitry.selection.penalty import Search, fit_cross_validated

        folds: dict[str, Any] = {"cv": folding.count, "seed": folding.seed or 0}
        search = Search(l1_ratio=checked.l1_ratio, **folds, **choosing)
        return partial(fit_cross_validated, options=checked, search=search)

    def _gaussian(self) -> Callable[[Dataset], Classifier]:
        from logitry.models import gaussian
        from logitry.models.gaussian.base import ordered_priors

        fits = {"lda": gaussian.fit_lda, "qda": gaussian.fit_qda}
        fit = fits.get(self.model, gaussian.fit_naive_bayes)
        shrinkage = as_number("shrinkage", self.shrinkage, "auto")
        options = gaussian.GaussianOptions(shrinkage=shrinkage, unbiased=self.unbiased)
        priors = _by_class("priors", self.priors)
        return lambda data: fit(data, replace(options, priors=ordered_priors(priors, data.schema)))


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _by_class(name: str, text: str | None, *words: str) -> Any:
    if text is None or text in words:
        return text
    return {label: as_number(name, value) for label, value in pairs(name, [text]).items()}
