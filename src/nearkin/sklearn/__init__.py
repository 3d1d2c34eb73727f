"""Estimators with scikit-learn's names, parameters and attributes."""
