"""Finds the files of a project, and parses its code and settings. Nothing is imported or run."""
