"""Fitting, as scikit-learn estimators."""
