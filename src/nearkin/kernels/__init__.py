"""Numba loops: arrays in, arrays out. Importing any module here loads Numba, so callers import them late."""
