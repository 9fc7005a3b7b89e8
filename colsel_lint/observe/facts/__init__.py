"""The Workflow of a run, and its merge with the static trace of the same code."""
