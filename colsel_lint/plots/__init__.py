"""Draws the figures of `colsel_lint.figures` with matplotlib. Importing this package imports matplotlib."""
