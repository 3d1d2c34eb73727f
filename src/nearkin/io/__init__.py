"""Readers and writers for tables, folders and vector files."""

from nearkin.io.reading import read
from nearkin.io.writing import csv_text, write_table

__all__ = ["csv_text", "read", "write_table"]
