"""Watches a running program, and turns its fits and scores into a Workflow."""
