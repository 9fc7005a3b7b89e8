"""Compares a run with a stored one, so that old findings do not close the gate."""

from dataclasses import replace

from colsel_lint.result import WEIGHT, Finding, Record


def compare(record: Record, baseline: Record) -> Record:
    """Mark each finding new, worse or known, and list those that are gone."""
    old = {finding.fingerprint: finding for finding in baseline.findings}
    findings = tuple(_mark(finding, old.get(finding.fingerprint)) for finding in record.findings)

    present = {finding.fingerprint for finding in (*record.findings, *(waived.finding for waived in record.waived))}
    # A finding that nobody looked for is not resolved.
    judged = {(rule.rule, rule.subject) for rule in record.rules if rule.conclusive}
    resolved = tuple(
        _withhold(finding) if record.redacted and not baseline.redacted else replace(finding, status=None)
        for finding in baseline.findings
        if finding.fingerprint not in present and (finding.rule, finding.subject) in judged
    )
    return replace(record, findings=findings, resolved=resolved)


def _mark(finding: Finding, old: Finding | None) -> Finding:
    if old is None:
        return replace(finding, status="new")
    return replace(finding, status="worse" if WEIGHT[finding.severity] > WEIGHT[old.severity] else "known")


def _withhold(finding: Finding) -> Finding:
    """The baseline was not redacted, so none of its words may be repeated."""
    return replace(
        finding,
        message=", ".join(finding.columns) or finding.rule,
        fix="",
        measured=None,
        evidence={},
        locations=tuple(replace(location, excerpt=None) for location in finding.locations),
        status=None,
    )
