"""Writes the Python script that `suggest` prints."""
