"""A linter and report generator for the columns of a model."""

__version__ = "0.1.0"
