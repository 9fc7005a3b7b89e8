"""Clones of a program's estimators, put together to be fitted again."""
