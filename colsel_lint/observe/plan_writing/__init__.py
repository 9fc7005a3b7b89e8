"""Saves what a run did as a plan, for `--write-plan`."""
