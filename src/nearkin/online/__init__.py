"""Guessers that learn one answer at a time, and the chooser."""
