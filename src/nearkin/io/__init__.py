"""Readers and writers for tables and vector files."""
