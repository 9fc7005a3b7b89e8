"""Splits rows, fits a pipeline on each split, and scores it."""
