"""The Workflow of a run, and its join with the static trace."""
