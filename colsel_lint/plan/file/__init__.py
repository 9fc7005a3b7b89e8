"""Reads and checks a plan file, and writes the starter plan, the JSON Schema and the manual of its keys."""
