"""Readers and writers for tables, folders and vector files."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nearkin.io.reading import read

__all__ = ["csv_text", "read", "write_table"]

if TYPE_CHECKING:
    from nearkin.io.writing import csv_text, write_table
else:

    def __getattr__(name: str) -> Any:
        """The writers need Polars, which a program that has only vectors is spared."""
        if name not in __all__:
            raise AttributeError(f"module 'nearkin.io' has no attribute {name!r}")
        return getattr(import_module("nearkin.io.writing"), name)
