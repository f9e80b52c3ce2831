"""Logistic and softmax regression, and the Gaussian classifiers that they come from."""

import lazy_loader

__version__ = "0.1.0"

# The names in __init__.pyi load on first use: scikit-learn alone takes longer to import than a
# small command runs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
