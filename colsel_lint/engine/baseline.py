"""Compares a run with a stored one, so that old findings do not fail it."""

from dataclasses import replace

from colsel_lint.result import WEIGHT, Finding, Record


def compare(record: Record, baseline: Record) -> Record:
    """Mark each finding new, worse or known, and list those that are gone."""
    old = {finding.fingerprint: finding for finding in baseline.findings}
    current = (*record.findings, *(waived.finding for waived in record.waived))
    present = {finding.fingerprint for finding in current}
    gone = [finding for finding in baseline.findings if finding.fingerprint not in present]
    for finding in current:
        if finding.fingerprint not in old and (before := _moved_from(finding, gone)):
            old[finding.fingerprint] = before
            gone.remove(before)
        elif finding.fingerprint not in old and (parts := _merged_from(finding, gone)):
            old[finding.fingerprint] = min(parts, key=lambda part: WEIGHT[part.severity])
            gone = [before for before in gone if before not in parts]
    findings = tuple(_mark(finding, old.get(finding.fingerprint)) for finding in record.findings)

    # A finding that nobody looked for is not resolved.
    judged = {(rule.rule, rule.subject) for rule in record.rules if rule.conclusive}
    partly_read = {subject.path for subject in record.subjects if subject.unchecked}
    resolved = [
        replace(finding, status=None)
        for finding in gone
        if (finding.rule, finding.subject) in judged and finding.subject not in partly_read
    ]
    if record.redacted and not baseline.redacted:
        resolved = [_withhold(finding) for finding in resolved]
    return replace(record, findings=findings, resolved=tuple(resolved))


def _moved_from(finding: Finding, gone: list[Finding]) -> Finding | None:
    """The old finding that this one is, if its code was moved into another function or file."""
    for old in gone:
        both_in_code = {old.basis, finding.basis} <= {"code", "inferred"}
        same_fault = (old.rule, old.columns, _steps(old)) == (finding.rule, finding.columns, _steps(finding))
        if not (both_in_code and same_fault):
            continue
        line = finding.locations[0].excerpt
        if old.subject == finding.subject or (line and line == old.locations[0].excerpt):
            return old
    return None


def _merged_from(finding: Finding, gone: list[Finding]) -> list[Finding]:
    """The old findings that this one now lists together, if they cover all its columns."""
    same_rule = [old for old in gone if (old.rule, old.subject) == (finding.rule, finding.subject)]
    parts = [old for old in same_rule if old.columns and set(old.columns) < set(finding.columns)]
    covered = {name for part in parts for name in part.columns}
    return parts if covered == set(finding.columns) else []


def _steps(finding: Finding) -> object:
    return finding.evidence.get("step") or finding.evidence.get("steps")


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
    )
