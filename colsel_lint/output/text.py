"""The result for a terminal: leaks first, many findings of one kind as one list, and then the verdict."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from colsel_lint.output import not_checked, verdict
from colsel_lint.output.order import by_kind
from colsel_lint.output.plain_text import describe_waived, escape_controls, place
from colsel_lint.result import Finding, Location, Record
from colsel_lint.words import count, listing

# Without --verbose, more than so many findings of one kind become one entry with a list.
MOST_IN_FULL = 3
# Such a list, and each list of remarks, is cut after so many lines.
FOLD_AFTER = {"error": 20, "warning": 10, "note": 3}
LIST_FOLD_AFTER = 8

_STATUS_REMARKS = {"known": " (in the baseline)", "worse": " (more severe than in the baseline)"}
_COLOURS = {"error": "1;31", "warning": "1;33", "note": "1;36", "pass": "1;32", "bold": "1", "dim": "2"}


class TextOptions(NamedTuple):
    colour: bool = False
    quiet: bool = False  # only the findings that fail the check
    verbose: bool = False  # nothing is folded
    problems: bool = True  # the command line prints them on standard error instead
    printed: frozenset[str] = frozenset()  # fingerprints of findings that the reader has seen already

    def paint(self, text: str, style: str) -> str:
        text = escape_controls(text)
        return f"\x1b[{_COLOURS[style]}m{text}\x1b[0m" if self.colour else text

    def labelled(self, label: str, text: str) -> str:
        return f"  {self.paint(f'{label}:', 'bold')} {escape_controls(text)}"


def render_text(record: Record, options: TextOptions | None = None) -> str:
    options = options or TextOptions()
    blocks = list(_findings(record, options))
    if not options.quiet:
        blocks.append(list(_remarks(record, options)))
    if options.problems:
        label = options.paint("error", "error")
        blocks.append([f"{label}: {escape_controls(message)}" for _, message in not_checked.failures(record)])
    if not (options.quiet and verdict.has_passed(record)):
        headline = options.paint(verdict.headline(record), _verdict_style(record))
        blocks.append([headline + escape_controls(verdict.after_headline(record))])
    return "\n".join("\n".join(block) + "\n" for block in blocks if block)


def _verdict_style(record: Record) -> str:
    if record.verdict in ("fail", "incomplete"):
        return "error"
    return "pass" if verdict.has_passed(record) else "warning"


def _findings(record: Record, options: TextOptions) -> Iterator[list[str]]:
    shown = [finding for finding in record.findings if _is_shown(finding, record, options)]
    repeats = [[finding] for finding in shown] if options.verbose else _group_repeats(shown, record)
    other_subjects = {
        id(first): [other.subject for other in others if other.subject != first.subject] for first, *others in repeats
    }
    for kind in by_kind([first for first, *_ in repeats], lambda finding: finding.subject):
        if len(kind) > MOST_IN_FULL and not options.verbose:
            yield list(_as_list(kind, options))
            continue
        for finding in kind:
            block = list(_in_full(finding, options))
            if others := other_subjects[id(finding)]:
                block.append(options.labelled("also in", listing(others, not_checked.MOST_NAMED)))
            yield block


def _is_shown(finding: Finding, record: Record, options: TextOptions) -> bool:
    if finding.fingerprint in options.printed:
        return False
    if options.quiet:
        return finding.fails(record.fail_on)
    return options.verbose or finding.status != "known"


def _group_repeats(findings: Sequence[Finding], record: Record) -> list[list[Finding]]:
    """Plans that share a table share its faults, so findings that say the same about one table form a group."""
    table_of = {table.subject: table.path for table in record.tables}
    groups: dict[Hashable, list[Finding]] = {}
    for finding in findings:
        identity: Hashable = id(finding)
        if finding.basis == "measured" and finding.subject in table_of:
            text = (finding.message, finding.fix, finding.measured)
            identity = (table_of[finding.subject], finding.rule, finding.severity, finding.status, text)
        groups.setdefault(identity, []).append(finding)
    return list(groups.values())


def _as_list(findings: Sequence[Finding], options: TextOptions) -> Iterator[str]:
    """Many findings of one rule. A place or a fix that they all share is given once."""
    first = findings[0]
    yield f"{_heading(first, first.subject, options)}: {count(len(findings), 'finding')}"
    same_place = len({finding.locations[0] for finding in findings}) == 1
    same_fix = len({finding.fix for finding in findings}) == 1
    lines = []
    for finding in findings:
        where = "" if same_place else f"{place(finding.locations[0])}: "
        measured = f"; measured: {finding.measured}" if finding.measured else ""
        fix = "" if same_fix else f". {finding.fix}"
        lines.append(escape_controls(f"- {where}{finding.message}{measured}{fix}"))
    for line in _folded(lines, FOLD_AFTER[first.severity]):
        yield f"  {line}"
    if same_fix:
        yield options.labelled("fix", first.fix)


def _in_full(finding: Finding, options: TextOptions) -> Iterator[str]:
    yield _heading(finding, place(finding.locations[0]), options) + _STATUS_REMARKS.get(finding.status or "", "")
    yield f"  {escape_controls(finding.message)}"
    # A finding on a table's columns points at the plan's `data` line, which is not worth quoting.
    is_about_columns = finding.basis == "measured" and bool(finding.columns)
    for location in finding.locations:
        if location.excerpt and (location.label or not is_about_columns):
            yield _quotation(location, location.excerpt, options)
    if finding.measured:
        yield options.labelled("measured", finding.measured)
    yield options.labelled("fix", finding.fix)
    if options.verbose:
        yield options.paint(f"  why: {finding.why}", "dim")
        yield options.paint(f"  fingerprint: {finding.fingerprint}", "dim")


def _heading(finding: Finding, where: str, options: TextOptions) -> str:
    return f"{options.paint(f'{finding.severity}[{finding.rule}]', finding.severity)} {options.paint(where, 'bold')}"


def _quotation(location: Location, excerpt: str, options: TextOptions) -> str:
    margin = options.paint(f"{place(location)} |", "dim")
    label = options.paint(f"  ← {location.label}", "dim") if location.label else ""
    return f"    {margin} {escape_controls(' '.join(excerpt.split()))}{label}"


def _remarks(record: Record, options: TextOptions) -> Iterator[str]:
    tables = {table.path: table for table in record.tables}.values()
    lists: dict[str, Iterable[str]] = {
        "resolved": (f"{finding.rule} in {finding.subject}: {finding.message}" for finding in record.resolved),
        "waived": (f"{waived.finding.rule}: {describe_waived(waived)}" for waived in record.waived),
        "experiment": (
            f"{subject.path}: {experiment.title}: {experiment.summary}"
            for subject in record.subjects
            for experiment in subject.experiments
        ),
        "assumed": (f"{table.path}: {assumption}" for table in tables for assumption in table.assumptions),
        "limit": (f"{table.path}: {limit}" for table in tables for limit in table.limits),
        "not checked": not_checked.unchecked_parts(record),
        "skipped": () if options.verbose else not_checked.skipped_rules(record),
    }
    for label, items in lists.items():
        lines = list(dict.fromkeys(items))
        for line in lines if options.verbose else _folded(lines, LIST_FOLD_AFTER):
            yield options.paint(f"{label}: {line}", "dim")
    if options.verbose:
        for outcome in record.rules:
            reason = f" ({outcome.reason})" if outcome.reason else ""
            yield options.paint(f"{outcome.outcome}: {outcome.rule} on {outcome.subject}{reason}", "dim")


def _folded(lines: list[str], most: int) -> list[str]:
    if len(lines) <= most + 1:  # a single further line takes no more room than the remark on it
        return lines
    return [*lines[:most], f"… and {len(lines) - most:,} more (--verbose shows them)"]
