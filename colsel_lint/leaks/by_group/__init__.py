"""Features computed by group from the target: encodings, comparisons with the group, and ranks."""
