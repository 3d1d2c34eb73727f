"""Rows that stay where they are, in files or on Spark, and are passed over in blocks."""
