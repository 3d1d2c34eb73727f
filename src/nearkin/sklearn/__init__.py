"""Estimators with scikit-learn's names, parameters and attributes; see docs/scikit-learn.md."""

from nearkin.sklearn.kmeans import KMeans
from nearkin.sklearn.neighbours import (
    KNeighborsClassifier,
    KNeighborsRegressor,
    KNeighborsTransformer,
    NearestNeighbors,
)

__all__ = ["KMeans", "KNeighborsClassifier", "KNeighborsRegressor", "KNeighborsTransformer", "NearestNeighbors"]
