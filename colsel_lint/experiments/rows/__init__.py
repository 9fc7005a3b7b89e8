"""The rows that experiments run on: how they are drawn from a table, and how their targets are coded and permuted."""
