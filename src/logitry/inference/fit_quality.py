"""How well the model as a whole fits, beside the one with no terms."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from logitry.blocks.batch import Batch
from logitry.blocks.dense import DenseBlock
from logitry.inference.analysis import Analysis
from logitry.inference.hypotheses import Hypothesis, Test, kind_of_test, run_tests
from logitry.models.logistic.objective import LogLoss
from logitry.models.logistic.start import null_coef
from logitry.solvers.newton import newton
from logitry.solvers.objective import Stop


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class FitQuality:
    deviance: float
    null_deviance: float
    aic: float
    bic: float
    mcfadden: float
    null_test: Test | None


def fit_quality(analysis: Analysis) -> tuple[FitQuality, tuple[str, ...]]:
    """The figures, and the sentences that state them."""
    size, null_loss = analysis.sample_size, _null_loss(analysis)
    deviance, null_deviance = 2 * size * analysis.loss, 2 * size * null_loss
    objective, mcfadden = analysis.objective, 1 - analysis.loss / null_loss
    n_free = max(objective.n_scores - 1, 1) * int(np.count_nonzero(objective.inverse_scale))
    aic, bic = deviance + 2 * n_free, deviance + math.log(size) * n_free
    criteria = f"AIC {aic:,.2f}, BIC {bic:,.2f}"
    if why := _why_no_criteria(analysis):
        aic, bic, criteria = math.nan, math.nan, f"AIC and BIC are withheld: {why}"
    notes = [
        f"Deviance {deviance:,.2f} (null {null_deviance:,.2f}), McFadden's R² {mcfadden:.4f}. "
        f"{criteria}."
    ]
    if test := _null_test(analysis, null_deviance - deviance):
        notes.append(f"The {kind_of_test(analysis)} test against the null model: {test}.")
    quality = FitQuality(
        deviance=deviance,
        null_deviance=null_deviance,
        aic=aic,
        bic=bic,
        mcfadden=mcfadden,
        null_test=test,
    )
    return quality, tuple(notes)


def _why_no_criteria(analysis: Analysis) -> str | None:
    model = analysis.model
    if analysis.is_sampled or analysis.assumed.clustered:
        return "they need independent rows without sampling weights"
    is_maximum = model.loss is not None and model.converged and not model.separating
    if not is_maximum or model.alpha or model.firth:
        return "they need the likelihood's maximum"
    return None


def _null_test(analysis: Analysis, gain: float) -> Test | None:
    objective, model = analysis.objective, analysis.model
    if analysis.covariance is None or not objective.inverse_scale[1:].any():
        return None
    if analysis.method == "model-based" and not model.firth and not model.separating:
        n_terms = int(np.count_nonzero(objective.inverse_scale[1:]))
        return Test.of(max(gain, 0.0), max(objective.n_scores - 1, 1) * n_terms)
    return run_tests(analysis, [Hypothesis.of(analysis, range(len(model.means)))])[0]


def _null_loss(analysis: Analysis) -> float:
    """The null model keeps the offset, and has intercepts only if the model does."""
    design = analysis.design
    if not analysis.model.schema.has_offset:
        shares = design.class_weights / design.class_weights.sum()
        return float(-shares @ np.log(shares)) if design.has_intercept else math.log(len(shares))
    rows = replace(design.rows, batches=design.rows.batches.map(_without_terms))
    null = LogLoss(rows, design.n_scores, np.array([design.inverse_scale[0], 0.0]), np.zeros(2))
    start = null.at(null_coef(design)[:, :2])
    return newton(null, start, Stop(1e-14, math.inf, 200)).values[-1]


def _without_terms(batch: Batch) -> Batch:
    return batch.with_block(DenseBlock(batch.weights[:, None] * 0.0))
