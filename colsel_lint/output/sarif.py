"""SARIF 2.1.0, with what GitHub's code scanning asks for beyond the schema."""

import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from colsel_lint.engine.catalogue import catalogue
from colsel_lint.output import not_checked
from colsel_lint.output.annotations import anchor, details
from colsel_lint.output.plain_text import escape_controls
from colsel_lint.output.verdict import last_line
from colsel_lint.result import Finding, Location, Record

SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
# GitHub rejects a run with more results, and cuts longer descriptions.
MOST_RESULTS = 25_000
LONGEST_DESCRIPTION = 1_024

_BASELINE_STATES = {"new": "new", "worse": "updated", "known": "unchanged"}


def render_sarif(record: Record) -> str:
    # Waived findings are left out: GitHub takes no notice of `suppressions`.
    findings = record.findings[:MOST_RESULTS]
    names = sorted({outcome.rule for outcome in record.rules} | {finding.rule for finding in findings})
    driver = {"name": "colsel-lint", "semanticVersion": record.version, "rules": [_rule(name) for name in names]}
    invocation = {
        "executionSuccessful": record.verdict != "incomplete",
        "toolExecutionNotifications": list(_notifications(record)),
    }
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "results": [_result(record, finding, names.index(finding.rule)) for finding in findings],
    }
    return json.dumps({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2, ensure_ascii=False) + "\n"


def _notifications(record: Record) -> Iterator[dict[str, Any]]:
    for failure in not_checked.failures(record):
        yield _notification("error", failure.message)
    if record.verdict == "unchecked":
        yield _notification("warning", last_line(record))
    for line in (*not_checked.unchecked_parts(record), *not_checked.skipped_rules(record)):
        yield _notification("note", f"not checked: {line}")
    if len(record.findings) > MOST_RESULTS:
        yield _notification("warning", f"only the first {MOST_RESULTS:,} findings are listed")


def _rule(name: str) -> dict[str, Any]:
    entry = catalogue().get(name)
    if entry is None:  # a stored result may name a team's rule that is not installed here
        return {"id": name, **{key: {"text": name} for key in ("shortDescription", "fullDescription", "help")}}
    severity = entry.rule.severity.default
    return {
        "id": name,
        "name": name.title().replace("-", ""),
        "shortDescription": {"text": entry.summary[:LONGEST_DESCRIPTION]},
        "fullDescription": {"text": f"{entry.summary} {entry.rule.why.default}"[:LONGEST_DESCRIPTION]},
        "help": {"text": entry.description, "markdown": entry.manual()},
        "defaultConfiguration": {"enabled": False} if severity == "off" else {"level": severity},
        "properties": {"tags": ["correctness", "machine-learning"]},
    }


def _result(record: Record, finding: Finding, rule_index: int) -> dict[str, Any]:
    result = {
        "ruleId": finding.rule,
        "ruleIndex": rule_index,
        "level": finding.severity,
        "message": _message("\n".join(details(finding))),
        "locations": [_location(record, finding.locations[0])],
        "partialFingerprints": {"primaryLocationLineHash": finding.fingerprint},
        "properties": {"basis": finding.basis, "columns": list(finding.columns)},
    }
    if related := finding.locations[1:]:
        result["relatedLocations"] = [{"id": n, **_location(record, place)} for n, place in enumerate(related, 1)]
    if finding.status:
        result["baselineState"] = _BASELINE_STATES[finding.status]
    return result


def _location(record: Record, location: Location) -> dict[str, Any]:
    path, line = anchor(record, location)
    uri = quote(path, errors="surrogateescape")
    physical = {"artifactLocation": {"uri": uri}, "region": {"startLine": line, "startColumn": 1, "endLine": line}}
    described: dict[str, Any] = {"physicalLocation": physical}
    if location.label:
        described["message"] = _message(escape_controls(location.label))
    return described


def _notification(level: str, text: str) -> dict[str, Any]:
    return {"level": level, "message": _message(escape_controls(text))}


def _message(text: str) -> dict[str, str]:
    """Even in plain text, SARIF reads `{0}` as a placeholder and `[a](b)` as a link."""
    if "](" in text:
        text = re.sub(r"[\\\[\]]", r"\\\g<0>", text)
    return {"text": text.replace("{", "{{").replace("}", "}}")}
