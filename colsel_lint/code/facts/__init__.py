"""Turns what happened in a trace into the facts of a Workflow."""
