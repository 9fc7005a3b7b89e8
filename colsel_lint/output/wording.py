"""Sentences that the formats share."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from colsel_lint.words import count, listing

if TYPE_CHECKING:
    from colsel_lint.result import Location, Outcome, Record, Waived

# What steers a terminal or the direction of text, or cannot be encoded, or is not allowed in XML.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def harmless(text: str) -> str:
    """One line of text, with control characters spelt out as `\\x1b` or `\\n`."""
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def place(location: Location) -> str:
    """A table has no line to point at."""
    is_table = location.cell is None and not location.path.lower().endswith((".toml", ".py"))
    return location.path if is_table and location.line == 1 else str(location)


def is_judged(record: Record) -> bool:
    return any(outcome.outcome != "skipped" for outcome in record.rules)


def verdict(record: Record) -> str:
    if record.verdict == "pass":
        return "Passed" if is_judged(record) else "Nothing was checked"
    return "Failed" if record.verdict == "fail" else "Incomplete"


def tally(record: Record) -> str:
    """The findings, and how every rule ended."""
    fresh = Counter(finding.severity for finding in record.findings if finding.status != "known")
    found = [count(fresh[severity], severity) for severity in ("error", "warning", "note") if fresh[severity]]
    found = found or ["no findings" if record.baseline is None else "no new findings"]
    for number, label in (
        (len(record.findings) - fresh.total(), "known"),
        (len(record.resolved), "resolved"),
        (len(record.waived), "waived"),
    ):
        found += [f"{number:,} {label}"] * bool(number)
    if record.problems:
        found.append(f"{count(len(record.problems), 'input')} not checked")

    ended = Counter(outcome.outcome for outcome in record.rules)
    remarked = sum(outcome.outcome == "passed" and bool(outcome.findings or outcome.waived) for outcome in record.rules)
    passed = f"{ended['passed']:,} passed" + (f" ({remarked:,} with notes or waivers)" if remarked else "")
    others: tuple[Outcome, ...] = ("failed", "skipped", "crashed")
    inputs = sum(subject.kind != "project" for subject in record.subjects)
    scope = "Rules" if inputs == 1 else f"Rules on {count(inputs, 'input')}"
    return f"{', '.join(found)}. {scope}: {', '.join([passed, *(f'{ended[name]:,} {name}' for name in others)])}."


def last_line(record: Record) -> str:
    return f"{verdict(record)}: {tally(record)}"


def waiver(waived: Waived) -> str:
    until = f" (until {waived.expires})" if waived.expires else ""
    return f"{waived.finding.message}. Reason, in {place(waived.location)}: {waived.reason}{until}"


def skips(record: Record) -> list[tuple[str, list[str], list[str]]]:
    """Each reason that kept a rule from judging, with the rules and the subjects that it applies to."""
    rules: dict[str, dict[str, None]] = defaultdict(dict)
    subjects: dict[str, dict[str, None]] = defaultdict(dict)
    for outcome in record.rules:
        if outcome.outcome == "skipped" and not outcome.inapplicable:
            reason = outcome.reason or "no reason was given"
            rules[reason][outcome.rule] = subjects[reason][outcome.subject] = None
    return [(reason, list(names), list(subjects[reason])) for reason, names in rules.items()]


def skipped(record: Record) -> Iterator[str]:
    """A line for each reason, however many rules and files it applies to."""
    for reason, names, subjects in skips(record):
        where = f" on {listing(subjects, most=3)}" if len(record.subjects) > 1 else ""
        what = listing(names) if len(names) <= 3 else count(len(names), "rule")
        yield f"{what}{where}: {reason}"


def _crashes(record: Record) -> Iterator[tuple[Location, str]]:
    from colsel_lint.result import Location  # not above, so that --help need not load the records

    for outcome in record.rules:
        if outcome.outcome == "crashed":
            yield Location(outcome.subject), f"{outcome.subject}: the rule {outcome.rule} crashed: {outcome.reason}"


def troubles(record: Record) -> list[tuple[Location | None, str]]:
    """Everything that makes a run incomplete."""
    return [*((problem.location, problem.message) for problem in record.problems), *_crashes(record)]


def gaps(record: Record) -> Iterator[str]:
    """What was left unchecked within the inputs that were checked."""
    for table in record.tables:
        if table.rows < table.total_rows:
            yield f"{table.path}: only a sample of {table.rows:,} of its {table.total_rows:,} rows was checked"
    subjects: dict[str, list[str]] = defaultdict(list)
    for subject in record.subjects:
        for reason in subject.not_checked:
            subjects[reason].append(subject.path)
    yield from (f"{listing(paths, most=3)}: {reason}" for reason, paths in subjects.items())
