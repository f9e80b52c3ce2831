"""Logistic and softmax regression."""

from logitry.models.logistic.fitting import fit_logistic
from logitry.models.logistic.model import History, LogisticModel
from logitry.models.logistic.options import LogisticOptions

__all__ = ["History", "LogisticModel", "LogisticOptions", "fit_logistic"]
