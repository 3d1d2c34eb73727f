"""Learners: frozen settings whose `fit` returns an immutable model."""
