"""How good are the predictions?

Each function takes lists, arrays, series, Dask collections or device arrays. With `data`, a frame
or the path of any files, its arguments name columns instead. Labels may be anything, and the event
is the second of two unless `pos_label` names another. `labels` gives the order of the columns of
scores. A metric that is undefined is NaN, with a warning that says why.
"""

from logitry.metrics.of_classes import (
    accuracy_score,
    balanced_accuracy_score,
    confusion_matrix,
    f1_score,
    fbeta_score,
    precision_score,
    recall_score,
)
from logitry.metrics.of_probabilities import (
    brier_score_loss,
    calibration_curve,
    kl_divergence,
    log_loss,
)
from logitry.metrics.of_scores import (
    average_precision_score,
    gains_curve,
    ks_statistic,
    precision_recall_curve,
    roc_auc_interval,
    roc_auc_score,
    roc_curve,
)

__all__ = [
    "accuracy_score",
    "average_precision_score",
    "balanced_accuracy_score",
    "brier_score_loss",
    "calibration_curve",
    "confusion_matrix",
    "f1_score",
    "fbeta_score",
    "gains_curve",
    "kl_divergence",
    "ks_statistic",
    "log_loss",
    "precision_recall_curve",
    "precision_score",
    "recall_score",
    "roc_auc_interval",
    "roc_auc_score",
    "roc_curve",
]
