"""Runs a script, a module or a notebook in this process, as Python would run it in its own."""
