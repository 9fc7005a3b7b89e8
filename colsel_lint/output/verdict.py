"""The verdict in words: the same in the terminal's last line, in every format, and on page one."""

from collections import Counter
from collections.abc import Iterable

from colsel_lint.output.not_checked import MOST_NAMED, reason_and_remedy
from colsel_lint.result import Finding, Record
from colsel_lint.words import count, listing


def is_judged(record: Record) -> bool:
    return any(outcome.is_check for outcome in record.rules)


def has_passed(record: Record) -> bool:
    """A stored result may say "pass" although no rule had anything to judge."""
    return record.verdict == "pass" and is_judged(record)


def headline(record: Record) -> str:
    if record.verdict == "fail":
        return "Failed"
    if record.verdict == "incomplete":
        return "Incomplete"
    if not is_judged(record):
        return "Nothing was checked"
    return "Passed" if record.verdict == "pass" else "Partly checked"


def last_line(record: Record) -> str:
    return headline(record) + after_headline(record)


def after_headline(record: Record) -> str:
    """What could not be checked comes first, unless there are findings that fail the check."""
    unchecked = _unchecked(record)
    if has_passed(record):
        sentences = [f", with {_tally(record)}."]
    elif record.verdict == "fail":
        sentences = [f": {_tally(record)}."]
        if unchecked:
            sentences.append(f"Not checked: {unchecked}.")
    elif is_judged(record):
        sentences = [f": {unchecked}.", f"Otherwise {_tally(record)}."]
    else:
        return f": {unchecked or 'no rule had anything to judge'}."
    return " ".join([*sentences, *_limits(record)])


def count_by_severity(findings: Iterable[Finding]) -> str:
    """Such as "1 error and 6 warnings". Empty if there are no findings."""
    found = Counter(finding.severity for finding in findings)
    return listing([count(found[severity], severity) for severity in ("error", "warning", "note") if found[severity]])


def _tally(record: Record) -> str:
    """Such as "1 error and 6 warnings from 4 of 15 rules"."""
    new = [finding for finding in record.findings if finding.status != "known"]
    checks = [outcome for outcome in record.rules if outcome.is_check]
    rules_with_findings = {finding.rule for finding in new}
    rules = count(len({outcome.rule for outcome in checks} | rules_with_findings), "rule")
    if new:
        text = f"{count_by_severity(new)} from {len(rules_with_findings):,} of {rules}"
    elif record.baseline:
        text = f"no new findings from {rules}"
    else:
        text = f"no findings from {rules}"

    inputs = len({outcome.subject for outcome in checks})
    if inputs > 1:
        text += f" on {inputs:,} inputs"
    others = {"known": len(record.findings) - len(new), "resolved": len(record.resolved), "waived": len(record.waived)}
    aside = ", ".join(f"{number:,} {kind}" for kind, number in others.items() if number)
    return f"{text} ({aside})" if aside else text


def _unchecked(record: Record) -> str:
    """The inputs that could not be checked, in short. Only the first reason is spelt out."""
    sentences = []
    if record.problems:
        sentences.append(f"{count(len(record.problems), 'input')} could not be checked")
    if crashed := {outcome.rule for outcome in record.rules if outcome.outcome == "crashed"}:
        sentences.append(f"{count(len(crashed), 'rule')} crashed")
    if unchecked := [subject for subject in record.subjects if subject.unchecked]:
        first = unchecked[0]
        alike = [subject.path for subject in unchecked if subject.unchecked == first.unchecked]
        sentences.append(f"{listing(alike, MOST_NAMED)}: {reason_and_remedy(first)}")
        if others := len(unchecked) - len(alike):
            sentences.append(f"{count(others, 'other input')} could not be fully checked either")
    return ". ".join(sentences)


def _limits(record: Record) -> list[str]:
    """What a reader might take to have been checked, and was not."""
    sentences = []
    if left_out := {outcome.rule for outcome in record.rules if outcome.left_out}:
        sentences.append(f"{count(len(left_out), 'rule was', 'rules were')} left out.")
    if any(table.is_sampled for table in record.tables):
        sentences.append("Only a sample of the rows was checked.")
    if any(all(column.role != "target" for column in table.columns) for table in record.tables):
        sentences.append("Name the target (--target) to look for leaks as well.")
    return sentences
