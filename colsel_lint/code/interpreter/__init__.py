"""Walks the syntax tree in the order in which it would run, with descriptions of values in place of values."""
