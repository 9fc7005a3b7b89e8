"""Users' text as one safe line."""

from colsel_lint.output.plain_text import escape_controls as harmless

__all__ = ["harmless"]
