"""Numba loops: arrays in, arrays out. Each module but `codes` loads Numba, so callers import them late."""
