"""Decides what each column holds (numbers, dates, labels or text), and converts its cells to floats."""
