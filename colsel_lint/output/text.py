"""The result for a terminal: leaks first, many findings of one kind as one list, and then the verdict."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from colsel_lint.output import verdict, wording
from colsel_lint.output.order import by_kind
from colsel_lint.output.wording import harmless, place
from colsel_lint.result import Finding, Record
from colsel_lint.words import count, listing

# Findings of one rule on one subject, and lines of one list, that are shown without --verbose.
FOLD_AFTER = {"error": 20, "warning": 10, "note": 3}
LIST_FOLD_AFTER = 8
MOST_APART = 3  # more findings of one kind are shown as one entry with a list

_CLOSED = ("fail", "incomplete")
_COLOURS = {"error": "1;31", "warning": "1;33", "note": "1;36", "pass": "1;32", "bold": "1", "dim": "2"}


@dataclass(frozen=True)
class Look:
    colour: bool = False
    quiet: bool = False  # only what closes the gate
    verbose: bool = False  # nothing folded
    problems: bool = True  # the command line prints them on standard error instead
    printed: frozenset[str] = frozenset()  # fingerprints of findings that the reader has seen already

    def paint(self, text: str, style: str) -> str:
        return f"\x1b[{_COLOURS[style]}m{harmless(text)}\x1b[0m" if self.colour else harmless(text)


def render_text(record: Record, look: Look = Look()) -> str:
    blocks = list(_findings(record, look))
    if not look.quiet:
        blocks.append(list(_remarks(record, look)))
    if look.problems:
        blocks.append([f"{look.paint('error', 'error')}: {harmless(text)}" for _, text in wording.troubles(record)])
    if not (look.quiet and verdict.has_passed(record)):
        style = "pass" if verdict.has_passed(record) else "error" if record.verdict in _CLOSED else "warning"
        blocks.append([look.paint(verdict.headline(record), style) + harmless(verdict.after_headline(record))])
    return "\n".join("\n".join(block) + "\n" for block in blocks if block)


def _findings(record: Record, look: Look) -> Iterator[list[str]]:
    shown = [
        finding
        for finding in record.findings
        if finding.fingerprint not in look.printed
        and (finding.fails(record.fail_on) if look.quiet else look.verbose or finding.status != "known")
    ]
    # Plans that share a table share its faults.
    tables = {} if look.verbose else {table.subject: table.path for table in record.tables}
    alike: dict[object, list[Finding]] = {}
    for index, one in enumerate(shown):
        table = tables.get(one.subject) if one.basis == "measured" else None
        said = (table, one.rule, one.severity, one.message, one.fix, one.measured, one.status)
        alike.setdefault(said if table else index, []).append(one)
    repeats = {
        id(first): [one.subject for one in rest if one.subject != first.subject] for first, *rest in alike.values()
    }
    for kind in by_kind([first for first, *_ in alike.values()], lambda finding: finding.subject):
        if len(kind) > MOST_APART and not look.verbose:
            yield list(_listed(kind, look))
            continue
        for finding in kind:
            block = list(_finding(finding, look))
            if others := repeats[id(finding)]:
                block.append(f"  {look.paint('also in:', 'bold')} {harmless(listing(others, most=3))}")
            yield block


def _listed(findings: Sequence[Finding], look: Look) -> Iterator[str]:
    """Many findings of one rule, the largest first."""
    first, most = findings[0], FOLD_AFTER[findings[0].severity]
    shown = findings if len(findings) <= most + 1 else findings[:most]
    label = look.paint(f"{first.severity}[{first.rule}]", first.severity)
    yield f"{label} {look.paint(first.subject, 'bold')}: {count(len(findings), 'finding')}"
    one_place = len({finding.locations[0] for finding in findings}) == 1
    one_fix = len({finding.fix for finding in findings}) == 1
    for finding in shown:
        where = "" if one_place else f"{place(finding.locations[0])}: "
        measured = f"; measured: {finding.measured}" if finding.measured else ""
        fix = "" if one_fix else f". {finding.fix}"
        yield harmless(f"  - {where}{finding.message}{measured}{fix}")
    if len(shown) < len(findings):
        yield look.paint(f"  … and {len(findings) - len(shown):,} more (--verbose shows them)", "dim")
    if one_fix:
        yield f"  {look.paint('fix:', 'bold')} {harmless(first.fix)}"


def _finding(finding: Finding, look: Look) -> Iterator[str]:
    status = {"known": " (in the baseline)", "worse": " (more severe than in the baseline)"}.get(
        finding.status or "", ""
    )
    label = look.paint(f"{finding.severity}[{finding.rule}]", finding.severity)
    yield f"{label} {look.paint(place(finding.locations[0]), 'bold')}{status}"
    yield f"  {harmless(finding.message)}"
    for location in finding.locations:
        # Quoting the plan's `data` line under each finding on the table would say nothing.
        if location.excerpt and (location.label or finding.basis != "measured" or not finding.columns):
            source = harmless(" ".join(location.excerpt.split()))
            yield f"    {look.paint(f'{place(location)} |', 'dim')} {source}" + (
                look.paint(f"  ← {location.label}", "dim") if location.label else ""
            )
    if finding.measured:
        yield f"  {look.paint('measured:', 'bold')} {harmless(finding.measured)}"
    yield f"  {look.paint('fix:', 'bold')} {harmless(finding.fix)}"
    if look.verbose:
        yield look.paint(f"  why: {finding.why}", "dim")
        yield look.paint(f"  fingerprint: {finding.fingerprint}", "dim")


def _remarks(record: Record, look: Look) -> Iterator[str]:
    tables = {table.path: table for table in record.tables}.values()
    lists: dict[str, Iterable[str]] = {
        "resolved": (f"{finding.rule} in {finding.subject}: {finding.message}" for finding in record.resolved),
        "waived": (f"{waived.finding.rule}: {wording.waiver(waived)}" for waived in record.waived),
        "experiment": (
            f"{subject.path}: {experiment.title}: {experiment.summary}"
            for subject in record.subjects
            for experiment in subject.experiments
        ),
        "assumed": (f"{table.path}: {assumption}" for table in tables for assumption in table.assumptions),
        "limit": (f"{table.path}: {limit}" for table in tables for limit in table.limits),
        "not checked": wording.gaps(record),
        "skipped": () if look.verbose else wording.skipped(record),
    }
    for label, items in lists.items():
        lines = list(dict.fromkeys(items))
        if not look.verbose and len(lines) > LIST_FOLD_AFTER + 1:
            lines[LIST_FOLD_AFTER:] = [f"… and {len(lines) - LIST_FOLD_AFTER:,} more (--verbose shows them)"]
        yield from (look.paint(f"{label}: {line}", "dim") for line in lines)
    if look.verbose:
        for outcome in record.rules:
            reason = f" ({outcome.reason})" if outcome.reason else ""
            yield look.paint(f"{outcome.outcome}: {outcome.rule} on {outcome.subject}{reason}", "dim")
