"""The classifiers that Bayes' rule makes of one Gaussian to a class."""

from logitry.models.gaussian.base import GaussianModel, GaussianOptions
from logitry.models.gaussian.lda import LdaModel
from logitry.models.gaussian.naive_bayes import NaiveBayesModel
from logitry.models.gaussian.qda import QdaModel

fit_lda, fit_qda, fit_naive_bayes = LdaModel.fit, QdaModel.fit, NaiveBayesModel.fit

__all__ = [
    "GaussianModel",
    "GaussianOptions",
    "LdaModel",
    "NaiveBayesModel",
    "QdaModel",
    "fit_lda",
    "fit_naive_bayes",
    "fit_qda",
]
