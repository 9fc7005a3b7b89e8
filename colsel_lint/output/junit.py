"""JUnit XML: a suite for each subject and a case for each rule, so that no two cases share a name."""

from collections import defaultdict
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from colsel_lint.output import not_checked
from colsel_lint.output.annotations import details
from colsel_lint.output.plain_text import escape_controls, place
from colsel_lint.result import Finding, Record, RuleOutcome


def render_junit(record: Record) -> str:
    findings: dict[tuple[str, str], list[Finding]] = defaultdict(list)
    for finding in record.findings:
        findings[finding.subject, finding.rule].append(finding)

    suites: dict[str, list[Element]] = defaultdict(list)
    for outcome in record.rules:
        suites[outcome.subject].append(_case(record, outcome, findings[outcome.subject, outcome.rule]))
    for problem in record.problems:
        path = problem.location.path if problem.location else "colsel-lint"
        message = escape_controls(problem.message)
        case = Element("testcase", classname=escape_controls(path), name=f"not checked: {message}")
        SubElement(case, "error", message=message).text = message
        suites[path].append(case)
    for subject in record.subjects:
        if not subject.unchecked:
            continue
        case = Element("testcase", classname=escape_controls(subject.path), name="not checked")
        SubElement(case, "skipped", message=escape_controls(not_checked.reason_and_remedy(subject)))
        suites[subject.path].append(case)

    root = Element("testsuites", _counts([case for cases in suites.values() for case in cases]), name="colsel-lint")
    for path, cases in suites.items():
        SubElement(root, "testsuite", _counts(cases), name=escape_controls(path)).extend(cases)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _case(record: Record, outcome: RuleOutcome, findings: Sequence[Finding]) -> Element:
    """A case fails exactly when one of its findings fails the check. Other findings go into its output."""
    subject = escape_controls(outcome.subject)
    case = Element("testcase", classname=subject, name=outcome.rule, file=subject)
    reason = escape_controls(outcome.reason or "")
    failing = [finding for finding in findings if finding.fails(record.fail_on)]
    if failing:
        first = failing[0]
        SubElement(case, "failure", message=escape_controls(first.message), type=first.severity).text = _listed(failing)
    if outcome.outcome == "crashed":
        SubElement(case, "error", message=reason).text = reason
    elif outcome.outcome == "skipped":
        SubElement(case, "skipped", message=reason)
    if others := [finding for finding in findings if not finding.fails(record.fail_on)]:
        SubElement(case, "system-out").text = _listed(others)
    return case


def _listed(findings: Sequence[Finding]) -> str:
    return "\n\n".join(
        "\n".join([f"{finding.severity}: {escape_controls(place(finding.locations[0]))}", *details(finding)])
        for finding in findings
    )


def _counts(cases: Sequence[Element]) -> dict[str, str]:
    tags = {"failures": "failure", "errors": "error", "skipped": "skipped"}
    counted = {name: str(sum(case.find(tag) is not None for case in cases)) for name, tag in tags.items()}
    return {"tests": str(len(cases)), **counted}
