"""Sentences that the formats share."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from colsel_lint.words import count, listing

if TYPE_CHECKING:
    from colsel_lint.result import Location, Record, Waived

# What steers a terminal or the direction of text, or cannot be encoded, or is not allowed in XML.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def harmless(text: str) -> str:
    """One line of text, with control characters spelt out as `\\x1b` or `\\n`."""
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def place(location: Location) -> str:
    """A table has no line to point at."""
    is_table = location.cell is None and not location.path.lower().endswith((".toml", ".py"))
    return location.path if is_table and location.line == 1 else str(location)


def waiver(waived: Waived) -> str:
    until = f" (until {waived.expires})" if waived.expires else ""
    return f"{waived.finding.message}. Reason, in {place(waived.location)}: {waived.reason}{until}"


def skips(record: Record) -> list[tuple[str, list[str], list[str]]]:
    """Each reason that kept a rule from judging, with the rules and the subjects that it applies to."""
    rules: dict[str, dict[str, None]] = defaultdict(dict)
    subjects: dict[str, dict[str, None]] = defaultdict(dict)
    said = {subject.path: f"{subject.unchecked} {subject.not_checked}" for subject in record.subjects}
    for outcome in record.rules:
        reason = outcome.reason or "no reason was given"
        if outcome.outcome == "skipped" and not outcome.inapplicable and reason not in said.get(outcome.subject, ""):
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


def unchecked(record: Record) -> list[tuple[Location, str]]:
    """The inputs that the rules could not judge. They keep a run from passing, but do not fail it."""
    from colsel_lint.result import Location

    subjects = [subject for subject in record.subjects if subject.unchecked]
    return [(Location(subject.path), f"{subject.path}: {subject.unchecked}") for subject in subjects]


def gaps(record: Record) -> Iterator[str]:
    """What was left unchecked within the inputs that were checked."""
    for table in record.tables:
        if table.rows < table.total_rows:
            yield f"{table.path}: only a sample of {table.rows:,} of its {table.total_rows:,} rows was checked"
    subjects: dict[str, list[str]] = defaultdict(list)
    for subject in record.subjects:
        unchecked = subject.unchecked or ""
        further = [reason for reason in subject.not_checked if reason not in unchecked]
        for reason in [unchecked, *further] if unchecked else further:
            subjects[reason].append(subject.path)
    yield from (f"{listing(paths, most=3)}: {reason}" for reason, paths in subjects.items())
