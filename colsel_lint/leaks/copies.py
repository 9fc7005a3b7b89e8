"""Moved to repeated_rows.py."""

from colsel_lint.leaks.repeated_rows import copy_groups

__all__ = ["copy_groups"]
