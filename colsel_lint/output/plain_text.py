"""Users' text, places and waivers as single lines that are safe to print in every format."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from colsel_lint.result import Location, Waived

# Characters that steer a terminal or the direction of text, cannot be encoded, or are not allowed in XML.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def escape_controls(text: str) -> str:
    """One line of text, with control characters spelt out as `\\x1b` or `\\n`."""
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def place(location: Location) -> str:
    """The path and the line, or the path alone for a table, which has no line to point at."""
    is_table = location.cell is None and not location.path.lower().endswith((".toml", ".py"))
    return location.path if is_table and location.line == 1 else str(location)


def describe_waived(waived: Waived) -> str:
    until = f" (until {waived.expires})" if waived.expires else ""
    return f"{waived.finding.message}. Reason, in {place(waived.location)}: {waived.reason}{until}"
