"""Metrics, results and indexes."""
