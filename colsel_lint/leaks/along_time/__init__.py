"""Features computed along time from the target: leads, changes, windows and running totals."""
