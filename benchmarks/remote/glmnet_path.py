"""glmnet's side of the softmax race, which runs in python-glmnet's own environment."""

import numpy as np
from glmnet import LogitNet


def fit(tolerance, X, y, alphas):
    """X is z-scored and column-major."""
    model = LogitNet(lambda_path=alphas, standardize=False, n_splits=0, tol=tolerance).fit(X, y)
    return {"coefs": np.moveaxis(model.coef_path_, 2, 0), "intercepts": model.intercept_path_.T}
