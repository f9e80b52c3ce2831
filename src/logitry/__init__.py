"""Logistic and softmax regression, and the Gaussian classifiers that they come from."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use: scikit-learn alone takes longer to import than a small command runs.
_HOMES = {
    "ConvergenceWarning": "errors",
    "DataWarning": "errors",
    "InputError": "errors",
    "ModelFileError": "errors",
    "SeparationError": "errors",
    "SeparationWarning": "errors",
    "UndefinedMetricWarning": "errors",
    "LogisticRegression": "estimators.logistic",
    "load": "estimators.loading",
    "Files": "tables.files",
    "GradientDescent": "solvers.descent",
    "Gaussian": "models.density",
    "GaussianNB": "estimators.gaussian",
    "LinearDiscriminantAnalysis": "estimators.gaussian",
    "QuadraticDiscriminantAnalysis": "estimators.gaussian",
    "bayes_classifier": "estimators.gaussian",
    "MinMaxScaler": "estimators.scalers",
    "StandardScaler": "estimators.scalers",
    "compare": "estimators.comparison",
    "LogisticRegressionCV": "estimators.logistic_cv",
    "logistic_path": "estimators.logistic_cv",
}
_MODULES = {"metrics": "metrics", "plots": "report.plots"}

__all__ = [*_HOMES, *_MODULES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        found = import_module(f"{__name__}.{_MODULES[name]}")
    elif name in _HOMES:
        found = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    else:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = found
    return found


def __dir__() -> list[str]:
    return sorted(__all__)
