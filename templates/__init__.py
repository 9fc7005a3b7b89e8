"""Jinja templates and CSS for the report."""
