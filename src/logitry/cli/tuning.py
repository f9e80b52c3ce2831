"""What the command line says of a penalty that cross-validation chose."""

import sys

import numpy as np

from logitry.cli.output import Section, number
from logitry.errors import counted
from logitry.models.classifier import Classifier
from logitry.models.logistic import LogisticModel
from logitry.selection.evaluation import TITLES

_COLUMNS_ON_A_TERMINAL = 100


def chosen_penalty(model: Classifier) -> Section:
    """Ends in the columns that were kept."""
    if not isinstance(model, LogisticModel) or (tuning := model.tuning) is None:
        return Section({}, [])
    schema, is_kept = model.schema, np.count_nonzero(model.coef[:, 1:], axis=0)
    whole = (term for term in schema.whole_terms if is_kept[term.places].any())
    used = {name for term in whole for name in term.columns}
    kept = [name for name in schema.columns if name in used]
    alphas, scores, errors = np.array([tuning.alphas, tuning.scores, tuning.errors])[:, tuning.row]
    curve = {"alphas": alphas, "scores": scores, "errors": errors, "terms_kept": tuning.n_kept}
    facts = {
        "alpha": model.alpha,
        "l1_ratio": model.l1_ratio,
        "tuning": {"scoring": tuning.scoring, "rule": tuning.rule, "folds": tuning.n_folds} | curve,
        "kept": kept,
    }
    how = "the best" if tuning.rule == "best" else "the largest within a standard error of the best"
    alpha = alphas[tuning.chosen]
    shown = kept[:_COLUMNS_ON_A_TERMINAL] if sys.stdout.isatty() else kept
    names = ", ".join(shown) + (", ..." if len(shown) < len(kept) else ".")
    lines = [
        f"Chose alpha {number(alpha)}, {how} of {len(alphas)} in {tuning.n_folds} folds.",
        f"{TITLES[tuning.scoring]} there: {number(scores[tuning.chosen])}, with a standard error "
        f"of {number(errors[tuning.chosen])}. The choice flatters it a little.",
        f"Kept {len(kept):,} of {counted(len(schema.columns), 'column')}"
        + (f": {names}" if kept else "."),
    ]
    return Section(facts, lines)
