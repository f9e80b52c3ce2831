"""The record of how cross-validation chose a model's penalty."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from logitry.arrays import Floats, Ints
from logitry.models.classifier import check_shape


@dataclass(frozen=True, kw_only=True, eq=False)
class Tuning:
    """Its size does not depend on the data's. Alphas fall along each row."""

    scoring: str  # a key of `selection.evaluation.TITLES`
    rule: Literal["best", "1se"]
    n_folds: int
    l1_ratios: Floats
    # Each is l1_ratios × alphas. Scores are means over the folds, with the metric's usual sign.
    alphas: Floats
    scores: Floats
    errors: Floats
    # The chosen l1_ratio's place, and along its row those of the best and the chosen alpha.
    row: int
    best: int
    chosen: int

    # The path on all the rows, at the chosen l1_ratio.
    n_kept: Ints  # terms in the model, by alpha
    path_terms: tuple[int, ...]  # the places of the few terms that matter most, the first first
    path: Floats  # alphas × scores × path_terms: the change in a score for one SD of the term

    def check(self, n_scores: int, n_terms: int) -> None:
        n_ratios, n_alphas = self.l1_ratios.size, self.n_kept.size
        check_shape("l1_ratios", self.l1_ratios, n_ratios)
        for name in ("alphas", "scores", "errors"):
            check_shape(name, getattr(self, name), n_ratios, n_alphas)
        check_shape("path", self.path, n_alphas, n_scores, len(self.path_terms))
        places = [(self.row, n_ratios), (self.best, n_alphas), (self.chosen, n_alphas)]
        places += [(term, n_terms) for term in self.path_terms]
        if not all(0 <= place < count for place, count in places):
            raise ValueError("`tuning` names a term or a penalty that it does not have")
