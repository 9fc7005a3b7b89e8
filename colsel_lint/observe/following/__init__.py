"""Follows rows and columns from one matrix to the next by their values, and finds the fits upstream of each."""
