"""Splits and scores. Learners are known here by their protocol only."""
