"""Replay a Workflow to measure what its faults do to the numbers."""
