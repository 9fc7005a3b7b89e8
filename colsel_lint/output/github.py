"""Workflow commands, which GitHub Actions turns into annotations. It shows the first ten of each level."""

from colsel_lint.output import not_checked, verdict
from colsel_lint.output.annotations import anchor, details
from colsel_lint.output.plain_text import escape_controls
from colsel_lint.result import Location, Record

_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def render_github(record: Record) -> str:
    lines = [
        _command(record, "error", "colsel-lint: not checked", location, escape_controls(message))
        for location, message in not_checked.failures(record)
    ]
    lines += [
        _command(record, "warning", "colsel-lint: not checked", location, escape_controls(message))
        for location, message in not_checked.unchecked_inputs(record)
    ]
    lines += [
        _command(record, _LEVELS[finding.severity], finding.rule, finding.locations[0], "\n".join(details(finding)))
        for finding in record.findings
        if finding.status != "known"
    ]
    return "\n".join([*lines, escape_controls(verdict.last_line(record))]) + "\n"


def _command(record: Record, level: str, title: str, location: Location | None, message: str) -> str:
    properties = {"title": title}
    if location:
        path, line = anchor(record, location)
        properties = {"file": escape_controls(path), "line": str(line), **properties}
    listed = ",".join(f"{key}={value.translate(_IN_PROPERTY)}" for key, value in properties.items())
    return f"::{level} {listed}::{message.translate(_IN_MESSAGE)}"
