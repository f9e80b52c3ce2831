"""Chooses a logistic model's penalty by cross-validation."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Any, Literal

import numpy as np

from logitry import progress
from logitry.arrays import Floats, to_host
from logitry.blocks.batch import Batch
from logitry.errors import InputError, Notice, check_choice
from logitry.models.logistic import LogisticModel, LogisticOptions, fit_logistic
from logitry.models.logistic.design import weighted_by_class
from logitry.models.logistic.path import Path, Paths, check_alphas
from logitry.models.logistic.tuning import Tuning
from logitry.reductions.slopes import Slopes
from logitry.selection.folds import Fold, Folds, check_cv
from logitry.selection.validation import held_out_scores, pooled
from logitry.tables.dataset import Dataset

# Whether a higher score is the better, for each metric that can choose a penalty.
SCORINGS = {
    "log_loss": False,
    "brier": False,
    "auc": True,
    "average_precision": True,
    "ks": True,
    "accuracy": True,
    "f1": True,
}
# scikit-learn's names, less any "_score" at the end.
_SYNONYMS = {
    "neg_log_loss": "log_loss",
    "neg_brier": "brier",
    "brier_score_loss": "brier",
    "roc_auc": "auc",
}
_TERMS_IN_VIEW = 24  # whose paths the model keeps, for plots
_ALPHAS_AT_ONCE = 20  # each holds its logits for all of a part's rows


@dataclass(frozen=True, eq=False)
class Search:
    """See `logitry.LogisticRegressionCV`."""

    alphas: Any = 100
    l1_ratio: Any = 1.0
    cv: Any = 5
    scoring: Any = "log_loss"
    rule: Literal["best", "1se"] = "best"
    seed: int = 0

    def __post_init__(self) -> None:
        check_alphas(self.alphas)
        check_cv(self.cv, self.seed)
        check_choice("scoring", self.metric, list(SCORINGS))
        check_choice("rule", self.rule, ("best", "1se"))
        for l1_ratio in self.l1_ratios or [self.l1_ratio]:
            LogisticOptions(alpha=1.0, l1_ratio=l1_ratio)  # refuses a wrong ratio

    @property
    def l1_ratios(self) -> list[float]:
        return list(self.l1_ratio) if np.ndim(self.l1_ratio) else [self.l1_ratio]

    @property
    def metric(self) -> Any:
        """`scoring` may also be one of our functions, or be named as in scikit-learn."""
        name = self.scoring
        if getattr(name, "__module__", "").startswith("logitry.metrics"):
            name = name.__name__
        if not isinstance(name, str):
            return name
        name = name.removesuffix("_score")
        return _SYNONYMS.get(name, name)


def fit_cross_validated(
    dataset: Dataset, options: LogisticOptions, search: Search
) -> LogisticModel:
    """The search fills in the options' `alpha` and `l1_ratio`."""
    whole, folds = Paths(dataset, options), Folds.of(dataset, search.cv, search.seed)
    wanted, ratios = check_alphas(search.alphas), np.array(search.l1_ratios, np.float64)
    grids = np.array([np.sort(whole.grid(wanted, ratio))[::-1] for ratio in ratios])
    steps, done = len(folds) * grids.size + grids.shape[1], count(1)

    def advance() -> None:
        progress.report("Choosing the penalty", next(done), steps)

    judge = _Judge(folds, options, search.metric, advance)
    results = [judge(place, fold, ratios, grids) for place, fold in enumerate(folds)]
    by_fold, weights, is_converged = map(np.array, zip(*results, strict=True))
    scores, errors = _mean_and_error(by_fold, weights)
    row, best, chosen = _choose(-scores if SCORINGS[search.metric] else scores, errors, search.rule)

    path = whole.follow(grids[row], ratios[row], advance)
    terms, view = _view(path, whole.design.moments.sd, chosen)
    tuning = Tuning(
        scoring=search.metric,
        rule=search.rule,
        n_folds=len(folds),
        l1_ratios=ratios,
        alphas=grids,
        scores=scores,
        errors=errors,
        row=row,
        best=best,
        chosen=chosen,
        n_kept=path.n_kept,
        path_terms=terms,
        path=view,
    )
    options = replace(options, alpha=float(grids[row, chosen]), l1_ratio=float(ratios[row]))
    model = fit_logistic(dataset, options)
    return replace(model, tuning=tuning, notices=model.notices + _notices(is_converged))


@dataclass(frozen=True, eq=False)
class _Judge:
    folds: Folds
    options: LogisticOptions
    metric: str
    advance: Callable[[], None]

    def __call__(
        self, place: int, fold: Fold, l1_ratios: Floats, grids: Floats
    ) -> tuple[Floats, float, bool]:
        """A fold's scores, the weight that it holds out, and whether all its fits converged."""
        with self.folds.naming(place):
            paths = Paths(fold.training, self._options_for(fold))
            # Rows that are held out are judged as the fit judges its own, by their class's weight.
            fold = fold._replace(held_out=weighted_by_class(fold.held_out, paths.class_factors))
            scores, weight, is_converged = np.zeros(grids.shape), 0.0, True
            for row, (l1_ratio, alphas) in enumerate(zip(l1_ratios, grids, strict=True)):
                path = paths.follow(alphas, l1_ratio, self.advance)
                scores[row], weight = self._scores(fold, path)
                is_converged &= bool(path.converged.all())
        return scores, weight, is_converged

    def _options_for(self, fold: Fold) -> LogisticOptions:
        """A fold's schema may lack some columns, so penalty factors go by name."""
        schema = self.folds.dataset.schema
        if (factors := self.options.column_factors(schema)) is None:
            return self.options
        by_name = dict(zip(schema.columns, factors.tolist(), strict=True))
        own = [by_name.get(name, 1.0) for name in fold.training.schema.columns]
        return replace(self.options, penalty_factor=own)

    def _scores(self, fold: Fold, path: Path) -> tuple[Floats, float]:
        """The log loss is found for many alphas in one pass. Any other metric takes one each."""
        coef = path.coef if self.metric == "log_loss" else path.coef[:0]
        weight, *losses = fold.held_out.fold(partial(_weight_and_losses, coef))
        if not weight:
            return np.zeros(len(path.alphas)), 0.0
        if self.metric == "log_loss":
            return np.array(losses) / weight, weight
        return np.array([self._score(fold, each) for each in path.coef]), weight

    def _score(self, fold: Fold, coef: Floats) -> float:
        model = LogisticModel(schema=fold.training.schema, coef=coef, means=0 * coef[0, 1:])
        found = pooled([held_out_scores(model, fold)], self.folds).metric(self.metric)
        if found.value is None:
            raise InputError(
                f"`scoring={self.metric!r}` has no value, since {found.reason} among the rows held "
                'out. Use fewer folds, or `scoring="log_loss"`.'
            )
        return found.value


def _weight_and_losses(coefs: Floats, batch: Batch) -> Floats:
    """The rows' weight, and then their summed loss under each of the coefficients."""
    if not len(batch):
        return np.zeros(1 + len(coefs))
    terms = np.flatnonzero(coefs[:, :, 1:].any(axis=(0, 1)))
    # A lasso leaves most terms out, and then copying the rest is cheaper than reading all.
    if 0 < len(terms) < batch.block.shape[1] / 2:
        batch = batch.with_block(batch.block.select(terms))
        coefs = coefs[:, :, np.append(0, terms + 1)]
    runs = (coefs[at : at + _ALPHAS_AT_ONCE] for at in range(0, len(coefs), _ALPHAS_AT_ONCE))
    weight = to_host(batch.weights).sum(keepdims=True)
    return np.concatenate([weight, *(Slopes.of(batch, run).loss for run in runs)])


def _mean_and_error(by_fold: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Folds count by the weight that they hold out. One alone gives no standard error."""
    if not weights.any():
        raise InputError("`cv` holds out no row that has weight. Give folds that do.")
    mean = np.average(by_fold, axis=0, weights=weights)
    variance = np.average((by_fold - mean) ** 2, axis=0, weights=weights)
    return mean, np.sqrt(variance / (np.count_nonzero(weights) - 1 or np.nan))


def _choose(losses: Floats, errors: Floats, rule: str) -> tuple[int, int, int]:
    """A tie goes to the larger alpha."""
    row, best = divmod(int(losses.argmin()), losses.shape[1])
    if rule == "best":
        return row, best, best
    if np.isnan(errors[row, best]):
        raise InputError('`rule="1se"` needs a standard error, and so at least two folds.')
    return row, best, int((losses[row] <= losses[row, best] + errors[row, best]).argmax())


def _view(path: Path, sd: Floats, chosen: int) -> tuple[tuple[int, ...], Floats]:
    """The largest effects in the chosen model, and then those that would enter it first."""
    sizes = np.abs(path.coefs[chosen]).max(axis=0) * sd
    times_kept = path.coefs.any(axis=1).sum(axis=0)
    terms = np.lexsort([-times_kept, -sizes])[: min(_TERMS_IN_VIEW, np.count_nonzero(times_kept))]
    return tuple(terms.tolist()), path.coefs[:, :, terms] * sd[terms]


def _notices(is_converged: Any) -> tuple[Notice, ...]:
    if is_converged.all():
        return ()
    folds = f"{np.count_nonzero(~is_converged)} of {len(is_converged)} folds"
    message = f"Some fits did not converge, in {folds}. Raise `max_iter`, or give larger `alphas`."
    return (Notice("convergence", message),)
