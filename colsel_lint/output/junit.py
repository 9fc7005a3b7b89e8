"""JUnit XML: a suite for each subject and a case for each rule, so that no two cases share a name."""

from collections import defaultdict
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from colsel_lint.output.anchors import details
from colsel_lint.output.wording import harmless, place, unchecked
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
        case = Element("testcase", classname=harmless(path), name=f"not checked: {harmless(problem.message)}")
        SubElement(case, "error", message=harmless(problem.message)).text = harmless(problem.message)
        suites[path].append(case)
    for location, message in unchecked(record):
        case = Element("testcase", classname=harmless(location.path), name="not checked")
        SubElement(case, "skipped", message=harmless(message))
        suites[location.path].append(case)

    root = Element("testsuites", _counts([case for cases in suites.values() for case in cases]), name="colsel-lint")
    for path, cases in suites.items():
        SubElement(root, "testsuite", _counts(cases), name=harmless(path)).extend(cases)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _case(record: Record, outcome: RuleOutcome, findings: Sequence[Finding]) -> Element:
    """A case fails exactly when it closes the gate. Lighter and known findings go into its output."""
    case = Element("testcase", classname=harmless(outcome.subject), name=outcome.rule, file=harmless(outcome.subject))
    reason = harmless(outcome.reason or "")
    failing = [finding for finding in findings if finding.fails(record.fail_on)]
    if failing:
        first = failing[0]
        SubElement(case, "failure", message=harmless(first.message), type=first.severity).text = _listed(failing)
    if outcome.outcome == "crashed":
        SubElement(case, "error", message=reason).text = reason
    elif outcome.outcome == "skipped":
        SubElement(case, "skipped", message=reason)
    if others := [finding for finding in findings if not finding.fails(record.fail_on)]:
        SubElement(case, "system-out").text = _listed(others)
    return case


def _listed(findings: Sequence[Finding]) -> str:
    return "\n\n".join(
        "\n".join([f"{finding.severity}: {harmless(place(finding.locations[0]))}", *details(finding)])
        for finding in findings
    )


def _counts(cases: Sequence[Element]) -> dict[str, str]:
    tags = {"failures": "failure", "errors": "error", "skipped": "skipped"}
    counted = {name: str(sum(case.find(tag) is not None for case in cases)) for name, tag in tags.items()}
    return {"tests": str(len(cases)), **counted}
