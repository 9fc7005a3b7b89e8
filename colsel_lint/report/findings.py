"""The findings as sections: one for each rule and severity, the first few in full and the rest in a table."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from colsel_lint.engine.catalogue import catalogue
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
    def shared_fix(self) -> str | None:
        """The fix of every finding in the table, if it is one and the same."""
        return self.rest[0].fix if len(self.rest) > 1 and len({one.fix for one in self.rest}) == 1 else None


def sections(findings: Sequence[Finding], gallery: Gallery) -> list[Section]:
    groups: dict[tuple[Severity, str, str], list[Finding]] = defaultdict(list)
    for finding in sorted(findings, key=lambda finding: (-WEIGHT[finding.severity], finding.status == "known")):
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
                cases=tuple(Case(one, gallery.hang(one.figures), arrange(one.evidence)) for one in full),
                rest=[one for one in group if all(one is not other for other in full)][: IN_TABLE[severity]],
                total=len(group),
            )
        )
    return made


def _in_full(group: list[Finding], most: int) -> list[Finding]:
    """The first few, and besides them one that has a plot of another kind, which says something new."""
    full = group[:most]
    kinds = {type(figure) for finding in full for figure in finding.figures}
    return full + [one for one in group[most:] if any(type(figure) not in kinds for figure in one.figures)][:1]
