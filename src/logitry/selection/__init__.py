"""Choosing by held-out rows: folds, cross-validation and thresholds."""
