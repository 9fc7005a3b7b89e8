"""The verdict in words: the same in the terminal's last line, in every format, and on page one."""

from collections import Counter

from colsel_lint.result import Record
from colsel_lint.words import count, listing

_MOST_NAMED_INPUTS = 3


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
    """What could not be checked comes first, unless there are findings that close the gate."""
    gaps, limits = _gaps(record), "".join(f" {sentence}" for sentence in _limits(record))
    if has_passed(record):
        return f", with {tally(record)}.{limits}"
    if record.verdict == "fail":
        return f": {tally(record)}." + (f" Not checked: {gaps}." if gaps else "") + limits
    if not is_judged(record):
        return f": {gaps or 'no rule had anything to judge'}."
    return f": {gaps}. Otherwise {tally(record)}.{limits}"


def tally(record: Record) -> str:
    """'1 error and 6 warnings from 4 of 15 rules'."""
    fresh = [finding for finding in record.findings if finding.status != "known"]
    severities = Counter(finding.severity for finding in fresh)
    spoke = {finding.rule for finding in fresh}
    ran = count(len({outcome.rule for outcome in record.rules if outcome.is_check} | spoke), "rule")
    if fresh:
        found = [count(severities[kind], kind) for kind in ("error", "warning", "note") if severities[kind]]
        text = f"{listing(found)} from {len(spoke):,} of {ran}"
    else:
        text = f"no {'new ' if record.baseline else ''}findings from {ran}"

    inputs = len({outcome.subject for outcome in record.rules if outcome.is_check})
    if inputs > 1:
        text += f" on {inputs:,} inputs"
    others = {
        "known": len(record.findings) - len(fresh),
        "resolved": len(record.resolved),
        "waived": len(record.waived),
    }
    aside = ", ".join(f"{number:,} {kind}" for kind, number in others.items() if number)
    return f"{text} ({aside})" if aside else text


def narrowing(record: Record) -> list[str]:
    """Each way in which the user made the audit check less than it can."""
    rules: dict[str, dict[str, None]] = {}
    for outcome in record.rules:
        if outcome.left_out and outcome.reason:
            rules.setdefault(outcome.reason, {})[outcome.rule] = None
    lines = [f"{listing(list(names), len(names))}: {reason}" for reason, names in rules.items()]
    for table in record.tables:
        if table.rows < table.total_rows:
            lines.append(f"{table.path}: {table.rows:,} of {count(table.total_rows, 'row')}, by --max-rows")
    return list(dict.fromkeys(lines))


def _gaps(record: Record) -> str:
    gaps = []
    if record.problems:
        gaps.append(f"{count(len(record.problems), 'input')} could not be checked")
    if crashed := {outcome.rule for outcome in record.rules if outcome.outcome == "crashed"}:
        gaps.append(f"{count(len(crashed), 'rule')} crashed")
    if unchecked := [subject for subject in record.subjects if subject.unchecked]:
        reason = unchecked[0].unchecked
        alike = [subject.path for subject in unchecked if subject.unchecked == reason]
        gaps.append(f"{listing(alike, _MOST_NAMED_INPUTS)}: {reason}")
        if others := len(unchecked) - len(alike):
            gaps.append(f"{count(others, 'other input')} could not be fully checked either")
    return ". ".join(gaps)


def _limits(record: Record) -> list[str]:
    """What a reader might take to have been checked, and was not."""
    sentences = []
    if left_out := {outcome.rule for outcome in record.rules if outcome.left_out}:
        sentences.append(f"{count(len(left_out), 'rule was', 'rules were')} left out.")
    if any(table.rows < table.total_rows for table in record.tables):
        sentences.append("Only a sample of the rows was checked.")
    if any(all(column.role != "target" for column in table.columns) for table in record.tables):
        sentences.append("Name the target (--target) to look for leaks as well.")
    return sentences
