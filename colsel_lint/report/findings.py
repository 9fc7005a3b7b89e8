"""The findings as sections: one for each rule and severity, the first few in full and the rest in a table."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from colsel_lint.engine.catalogue import catalogue
from colsel_lint.figures import Figure, Intervals, Scatter
from colsel_lint.report.evidence import Evidence, arrange
from colsel_lint.report.gallery import Gallery, Plate
from colsel_lint.result import WEIGHT, Finding, Severity

IN_FULL: dict[Severity, int] = {"error": 2, "warning": 2, "note": 1}
IN_TABLE: dict[Severity, int] = {"error": 100, "warning": 50, "note": 20}


@dataclass(frozen=True)
class Case:
    finding: Finding
    plates: tuple[Plate, ...]
    evidence: Evidence


@dataclass(frozen=True)
class Section:
    number: int
    rule: str
    severity: Severity
    title: str
    why: str
    cases: tuple[Case, ...]
    rest: Sequence[Finding]
    total: int

    @property
    def beyond(self) -> int:
        """How many findings are in the JSON only."""
        return self.total - len(self.cases) - len(self.rest)

    @property
    def same_fix(self) -> bool:
        """Whether the table would only repeat the fix that stands above it."""
        return all(finding.fix == self.cases[-1].finding.fix for finding in self.rest)

    @property
    def inflated(self) -> list[Finding]:
        """Further high VIFs of one table. As sentences they are a wall of names, so they are set as columns."""
        subject = self.cases[0].finding.subject if self.rule == "high-vif" else None
        return [one for one in self.rest if one.subject == subject and {"vif", "df", "partners"} <= set(one.evidence)]

    @property
    def sentences(self) -> list[Finding]:
        return [finding for finding in self.rest if finding not in self.inflated]


def sections(findings: Sequence[Finding], gallery: Gallery) -> list[Section]:
    groups: dict[tuple[Severity, str, str], list[Finding]] = defaultdict(list)
    for finding in sorted(findings, key=_heaviest_first):
        groups[finding.severity, finding.rule, finding.why].append(finding)
    made = []
    for number, ((severity, rule, why), group) in enumerate(groups.items(), 1):
        full = _in_full(group, IN_FULL[severity])
        made.append(
            Section(
                number=number,
                rule=rule,
                severity=severity,
                title=catalogue()[rule].summary.removesuffix(".") if rule in catalogue() else rule,
                why=why,
                cases=_cases(full, group, gallery),
                rest=[one for one in group if all(one is not other for other in full)][: IN_TABLE[severity]],
                total=len(group),
            )
        )
    return made


def _heaviest_first(finding: Finding) -> tuple[int, bool, bool]:
    """Within a severity, what makes a reported number wrong comes before what is wrong with a column."""
    about_columns = finding.basis == "measured" and finding.rule != "target-leak"
    return -WEIGHT[finding.severity], finding.status == "known", about_columns


def _in_full(group: list[Finding], most: int) -> list[Finding]:
    """The first few, and besides them one that has a plot of another kind, which says something new."""
    full = group[:most]
    kinds = {type(figure) for finding in full for figure in finding.figures}
    return full + [one for one in group[most:] if any(type(figure) not in kinds for figure in one.figures)][:1]


def _cases(full: list[Finding], group: list[Finding], gallery: Gallery) -> tuple[Case, ...]:
    cases, captions = [], set()
    for finding in full:
        # A caption says what to see. A second plot with the same thing to see is left out, unless it marks rows.
        figures = [one for one in finding.figures if (finding.subject, one.caption) not in captions or _marks_rows(one)]
        captions |= {(finding.subject, one.caption) for one in figures}
        if finding.rule == "high-vif":
            others = [figure for one in group if one.subject == finding.subject for figure in one.figures]
            figures = [_pooled(figure, others) for figure in figures]
        said = f"{finding.message} {finding.measured or ''}"
        cases.append(Case(finding, gallery.hang(figures), arrange(finding.evidence, said, bool(finding.figures))))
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
