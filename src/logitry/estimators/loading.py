"""From a model file to a fitted estimator."""

import os
from typing import Any

import logitry
from logitry.formats import model_file

_ESTIMATORS = {
    "logistic": "LogisticRegression",
    "lda": "LinearDiscriminantAnalysis",
    "qda": "QuadraticDiscriminantAnalysis",
    "naive-bayes": "GaussianNB",
}


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` or `logitry fit` wrote. No code in the file can run."""
    model = model_file.load(path)
    return getattr(logitry, _ESTIMATORS[model.kind]).from_model(model)
