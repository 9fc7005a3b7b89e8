"""The order in which people are shown findings."""

from collections.abc import Callable, Hashable, Iterable

from colsel_lint.result import WEIGHT, Finding


def by_kind(
    findings: Iterable[Finding], apart: Callable[[Finding], Hashable] = lambda finding: None
) -> list[list[Finding]]:
    """Findings of one rule and severity together, the largest first. Those that differ in `apart` stay apart.

    A leak makes a reported number wrong, so it comes before redundancy, whatever their severities. Notes come last.
    """
    kinds: dict[Hashable, list[Finding]] = {}
    for finding in findings:
        kinds.setdefault((finding.rule, finding.severity, apart(finding)), []).append(finding)
    groups = [sorted(kind, key=_within_kind) for kind in kinds.values()]
    return sorted(groups, key=lambda kind: _between_kinds(kind[0]))


def _within_kind(finding: Finding) -> tuple[bool, float]:
    return finding.status == "known", -(finding.size or 0)


def _between_kinds(finding: Finding) -> tuple[int, ...]:
    return (
        finding.severity == "note",
        finding.status == "known",
        not finding.is_leak,
        -WEIGHT[finding.severity],
        finding.leak_rank,
    )
