"""The part of the script that lists the columns to leave out, each with its reason."""

from collections.abc import Mapping, Sequence

from colsel_lint.cli.suggestion.script import Brackets, Code, Script, comment, literal
from colsel_lint.engine.audit import Audit
from colsel_lint.result import Finding, TableSummary
from colsel_lint.words import count, listing

MOST_EXPLAINED = 12  # a longer list is printed without reasons


def write_columns(script: Script, audit: Audit, summary: TableSummary, findings: Sequence[Finding]) -> bool:
    """Defines DROP, UNUSABLE, KEEP, and `features`, which is all but UNUSABLE. Returns whether KEEP is fewer."""
    usable, leaking = set(audit.data.usable), set(audit.leaking)
    drops = {drop.column: drop.reason for drop in summary.drops}
    leaks = {name: finding for finding in findings if finding.rule == "target-leak" for name in finding.columns}
    features = [column for column in summary.columns if column.role == "feature"]
    reasons = {one.column: one.reason for one in summary.undecided}
    redundant, unusable, undecided = {}, {}, {}
    for column in features:
        name = column.name
        if name in leaking:
            partners = [other for other in leaks[name].columns if other not in (name, audit.roles.target)]
            together = f" with {listing(partners)}; put it back if it is known before the target" if partners else ""
            unusable[name] = f"gives the target away{together}: {leaks[name].message}"
        elif name not in usable:
            unusable[name] = drops.get(name) or column.vif_reason or f"is {column.kind}"
        elif name in drops:
            redundant[name] = drops[name]
        elif name in reasons:
            undecided[name] = reasons[name]
    script.add("")
    _write_list(script, "DROP", redundant, "Redundant, which does not mean unimportant.")
    _write_list(script, "UNUSABLE", unusable, "No model should be given these as they are.")
    if undecided:
        _write_list(script, "UNDECIDED", undecided, "Use these only if they are known when the prediction is made.")

    left_out = [Code("*UNUSABLE")] if unusable else []
    others = [column.name for column in summary.columns if column.role != "feature"]
    if audit.roles.features is not None and len(features) < len(others):
        script.assign("features", [column.name for column in features if column.name not in unusable])
    else:
        names = script.source([*others, *left_out])
        script.assign("features", Brackets("table.columns.drop(", [names], ").tolist()"))
    advised = " + ".join(name for name, columns in (("DROP", redundant), ("UNDECIDED", undecided)) if columns)
    script.add(f"KEEP = [name for name in features if name not in {advised}]" if advised else "KEEP = features")
    return bool(advised)


def _write_list(script: Script, name: str, reasons: Mapping[str, str], heading: str) -> None:
    if not reasons:
        script.assign(name, [])
    elif len(reasons) <= MOST_EXPLAINED:
        items = [f"    {literal(column)},  {comment(reason)}" for column, reason in reasons.items()]
        script.add(f"{name} = [  # {heading}", *items, "]")
    else:
        script.add(f"# {heading} `colsel-lint report -o variables.csv` explains all {count(len(reasons), 'column')}.")
        script.assign(name, list(reasons))
