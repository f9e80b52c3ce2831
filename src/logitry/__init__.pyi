from . import metrics as metrics
from . import plots as plots
from .errors import ConvergenceWarning as ConvergenceWarning
from .errors import DataWarning as DataWarning
from .errors import InputError as InputError
from .errors import ModelFileError as ModelFileError
from .errors import SeparationError as SeparationError
from .errors import SeparationWarning as SeparationWarning
from .errors import UndefinedMetricWarning as UndefinedMetricWarning
from .estimators.comparison import compare as compare
from .estimators.gaussian import GaussianNB as GaussianNB
from .estimators.gaussian import LinearDiscriminantAnalysis as LinearDiscriminantAnalysis
from .estimators.gaussian import QuadraticDiscriminantAnalysis as QuadraticDiscriminantAnalysis
from .estimators.gaussian import bayes_classifier as bayes_classifier
from .estimators.loading import load as load
from .estimators.logistic import LogisticRegression as LogisticRegression
from .estimators.logistic_cv import LogisticRegressionCV as LogisticRegressionCV
from .estimators.logistic_cv import logistic_path as logistic_path
from .estimators.scalers import MinMaxScaler as MinMaxScaler
from .estimators.scalers import StandardScaler as StandardScaler
from .models.density import Gaussian as Gaussian
from .solvers.descent import GradientDescent as GradientDescent
from .tables.files import Files as Files

__version__: str
