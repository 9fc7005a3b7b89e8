"""The part of the script that lists the columns to leave out, each with its reason."""

from collections.abc import Mapping, Sequence

from colsel_lint.cli.suggestion.script import Brackets, Script, Verbatim, comment, literal
from colsel_lint.engine.audit import Audit
from colsel_lint.result import Finding, TableSummary
from colsel_lint.words import count, listing

MOST_EXPLAINED = 12  # a longer list is printed without reasons
_HEADINGS = {
    "DROP": "Redundant, which does not mean unimportant.",
    "UNUSABLE": "No model should be given these as they are.",
    "UNDECIDED": "Use these only if they are known when the prediction is made.",
}


def write_column_lists(
    script: Script, audit: Audit, summary: TableSummary, findings: Sequence[Finding]
) -> tuple[list[str], list[str]]:
    """Defines DROP, and UNUSABLE and UNDECIDED if there are any; then `features` and KEEP, which it also returns."""
    lists = _reasons_by_list(audit, summary, findings)
    for name, reasons in lists.items():
        if reasons:
            _write_list(script, name, reasons)
        elif name == "DROP":
            script.assign(name, [])

    declared = [column.name for column in summary.columns if column.role == "feature"]
    others = [column.name for column in summary.columns if column.role != "feature"]
    features = [name for name in declared if name not in lists["UNUSABLE"]]
    if audit.roles.features is not None and len(declared) < len(others):  # the shorter way to say it
        script.assign("features", features)
    else:
        left_out = [*others, Verbatim("*UNUSABLE")] if lists["UNUSABLE"] else others
        script.assign("features", Brackets("table.columns.drop(", [script.source(left_out)], ").tolist()"))
    script.alias(tuple(features), "features")

    advised = [name for name in ("DROP", "UNDECIDED") if lists[name]]
    if advised:
        script.add(f"KEEP = [name for name in features if name not in {' + '.join(advised)}]")
    else:
        script.add("KEEP = features")
    return features, [name for name in features if name not in lists["DROP"] and name not in lists["UNDECIDED"]]


def _reasons_by_list(audit: Audit, summary: TableSummary, findings: Sequence[Finding]) -> dict[str, dict[str, str]]:
    """For each list, its columns and their reasons. No column is in two."""
    usable, leaking = set(audit.data.usable), set(audit.leaking)
    drops = {drop.column: drop.reason for drop in summary.drops}
    undecided = {entry.column: entry.reason for entry in summary.undecided}
    leaks = {name: finding for finding in findings if finding.rule == "target-leak" for name in finding.columns}
    lists: dict[str, dict[str, str]] = {name: {} for name in _HEADINGS}
    for column in summary.columns:
        name = column.name
        if column.role != "feature":
            continue
        if name in leaking:
            lists["UNUSABLE"][name] = _leak_reason(name, leaks[name], audit.roles.target)
        elif name not in usable:
            lists["UNUSABLE"][name] = drops.get(name) or column.vif_reason or f"is {column.kind}"
        elif name in drops:
            lists["DROP"][name] = drops[name]
        elif name in undecided:
            lists["UNDECIDED"][name] = undecided[name]
    return lists


def _leak_reason(name: str, finding: Finding, target: str | None) -> str:
    partners = [other for other in finding.columns if other not in (name, target)]
    if not partners:
        return f"gives the target away: {finding.message}"
    advice = "put it back if it is known before the target"
    return f"gives the target away with {listing(partners)}; {advice}: {finding.message}"


def _write_list(script: Script, name: str, reasons: Mapping[str, str]) -> None:
    if len(reasons) <= MOST_EXPLAINED:
        items = [f"    {literal(column)},  {comment(reason)}" for column, reason in reasons.items()]
        script.add(f"{name} = [  # {_HEADINGS[name]}", *items, "]")
    else:
        explained = count(len(reasons), "column")
        script.add(f"# {_HEADINGS[name]} `colsel-lint report -o variables.csv` explains all {explained}.")
        script.assign(name, list(reasons))
