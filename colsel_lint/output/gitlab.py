"""GitLab's Code Quality report. GitLab makes its own comparison with the target branch, so known findings stay in."""

import hashlib
import json
from typing import Any

from colsel_lint.output import not_checked
from colsel_lint.output.annotations import anchor, details
from colsel_lint.output.plain_text import escape_controls
from colsel_lint.result import Location, Record

_SEVERITIES = {"error": "major", "warning": "minor", "note": "info"}


def render_gitlab(record: Record) -> str:
    issues = []
    by_severity = {"blocker": not_checked.failures(record), "minor": not_checked.unchecked_inputs(record)}
    for severity, notices in by_severity.items():
        for location, text in notices:
            message = escape_controls(text)
            fingerprint = hashlib.sha256(message.encode()).hexdigest()[:16]
            issues.append(_issue(record, "not-checked", severity, message, fingerprint, location or Location(".")))
    for finding in record.findings:
        message, severity = "; ".join(details(finding)), _SEVERITIES[finding.severity]
        issues.append(_issue(record, finding.rule, severity, message, finding.fingerprint, finding.locations[0]))
    return json.dumps(issues, indent=2, ensure_ascii=False) + "\n"


def _issue(record: Record, name: str, severity: str, message: str, fingerprint: str, at: Location) -> dict[str, Any]:
    path, line = anchor(record, at)
    return {
        "description": message,
        "check_name": name,
        "fingerprint": fingerprint,
        "severity": severity,
        "location": {"path": path, "lines": {"begin": line}},
    }
