"""Readers and writers for tables, folders and vector files."""

from nearkin.io.reading import read

__all__ = ["read"]
