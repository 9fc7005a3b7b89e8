"""Parses scripts, notebooks, documents and their waivers. Nothing is imported or run."""
