"""The findings as sections, one for each rule and severity: a few in full, or one in full and a sorted table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from colsel_lint.figures import Figure, Intervals, Scatter
from colsel_lint.output.order import by_kind
from colsel_lint.report.evidence_tables import MOST_ROWS, Evidence, arrange
from colsel_lint.report.figure_list import FigureList, NumberedFigure
from colsel_lint.report.typography import title_of
from colsel_lint.result import Finding, Severity

ALL_IN_FULL: dict[Severity, int] = {"error": 3, "warning": 2, "note": 1}  # up to so many findings of one kind


@dataclass(frozen=True)
class Case:
    finding: Finding
    figures: tuple[NumberedFigure, ...]
    evidence: Evidence


@dataclass(frozen=True)
class Section:
    number: int
    rule: str
    severity: Severity
    title: str
    why: str
    findings: Sequence[Finding]  # the largest first
    cases: tuple[Case, ...]
    rest: Sequence[Finding]

    @property
    def total(self) -> int:
        return len(self.findings)

    @property
    def beyond(self) -> int:
        """How many findings are in the JSON only."""
        return self.total - len(self.cases) - len(self.rest)

    @property
    def same_fix(self) -> bool:
        """Whether the table would only repeat the fix that stands above it."""
        return all(finding.fix == self.cases[-1].finding.fix for finding in self.rest)


def sections(findings: Sequence[Finding], figure_list: FigureList) -> list[Section]:
    made = []
    for number, group in enumerate(by_kind(findings, lambda finding: finding.why), 1):
        first = group[0]
        full = group if len(group) <= ALL_IN_FULL[first.severity] else _in_full(group)
        shown = {finding.fingerprint for finding in full}
        made.append(
            Section(
                number=number,
                rule=first.rule,
                severity=first.severity,
                title=title_of(first.rule),
                why=first.why,
                findings=group,
                cases=_cases(full, group, figure_list),
                rest=[finding for finding in group if finding.fingerprint not in shown][:MOST_ROWS],
            )
        )
    return made


def unnamed_columns(finding: Finding) -> list[str]:
    """The columns for which a message had no room."""
    text = f"{finding.message} {finding.fix}"
    return [name for name in finding.columns if name not in text][:MOST_ROWS]


def _in_full(group: list[Finding]) -> list[Finding]:
    """The first, and one more if it has a plot of another kind, which says something new."""
    first, *others = group
    kinds = {type(figure) for figure in first.figures}
    different = [one for one in others if any(type(figure) not in kinds for figure in one.figures)]
    return [first, *different[:1]]


def _cases(full: list[Finding], group: list[Finding], figure_list: FigureList) -> tuple[Case, ...]:
    cases = []
    captions: set[tuple[str, str]] = set()
    for finding in full:
        # A caption says what to see. A second plot with the same thing to see is left out, unless it marks rows.
        figures = [
            figure
            for figure in finding.figures
            if (finding.subject, figure.caption) not in captions or _marks_rows(figure)
        ]
        captions |= {(finding.subject, figure.caption) for figure in figures}
        if finding.rule == "high-vif":
            others = [figure for other in group if other.subject == finding.subject for figure in other.figures]
            figures = [_pooled(figure, others) for figure in figures]
        message = f"{finding.message} {finding.measured or ''}"
        evidence = arrange(finding.evidence, message, has_plot=bool(finding.figures))
        cases.append(Case(finding, figure_list.add(figures), evidence))
    return tuple(cases)


def _marks_rows(figure: Figure) -> bool:
    return isinstance(figure, Scatter) and any(figure.marked)


def _pooled(figure: Figure, others: list[Figure]) -> Figure:
    """One plot with the VIFs of all findings, in place of a plot of one or two dots for each."""
    if not isinstance(figure, Intervals) or len(figure.series) != 1:
        return figure
    rows: dict[str, tuple[float, float, float]] = {}
    for other in others:
        if isinstance(other, Intervals) and other.caption == figure.caption:
            (series,) = other.series
            low, high = (series.low, series.high) if len(series.low) else (series.values, series.values)
            for row, name in enumerate(other.names):
                rows.setdefault(name, (series.values[row], low[row], high[row]))
    names = sorted(rows, key=lambda name: -rows[name][0])
    values, low, high = zip(*(rows[name] for name in names), strict=True)
    return replace(figure, names=names, series=[replace(figure.series[0], values=values, low=low, high=high)])
