"""Leaks that are already in a table: features made from the target, and rows that two tables share."""
