"""Gives a finished run to the rules: its facts, the matrix of its final model, and its corrected scores."""
