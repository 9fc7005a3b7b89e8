"""The part of the script that lists the columns, each with its reason, and reads the table."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path

from colsel_lint.cli.suggestion.script import Code, Script, comment, literal
from colsel_lint.engine.audit import Audit
from colsel_lint.plan.starter import way_to
from colsel_lint.result import Finding, TableSummary
from colsel_lint.table.options import ReadOptions
from colsel_lint.table.table import Table
from colsel_lint.words import listing, number

_PANDAS_READERS = {".csv": "read_csv", ".parquet": "read_parquet"}


def write_columns(script: Script, audit: Audit, summary: TableSummary, findings: Sequence[Finding]) -> list[str]:
    """Defines KEEP and DROP, and returns the columns in the two."""
    usable = set(audit.data.usable)
    drops = {drop.column: drop.reason for drop in summary.drops}
    leaks = {name: finding for finding in findings if finding.rule == "target-leak" for name in finding.columns}
    carried = defaultdict(list)
    for drop in summary.drops:
        for name in drop.kept:
            carried[name].append(drop.column)
    keep, redundant, unusable = {}, {}, {}
    for column in (column for column in summary.columns if column.role == "feature"):
        name, leak = column.name, leaks.get(column.name)
        if leak and leak.severity == "error":
            partners = [other for other in leak.columns if other not in (name, audit.roles.target)]
            together = f" with {listing(partners)}; put it back if it is known before the target" * bool(partners)
            unusable[name] = f"gives the target away{together}: {leak.message}"
        elif name not in usable:
            unusable[name] = drops.get(name) or column.vif_reason or f"is {column.kind}"
        elif name in drops:
            redundant[name] = drops[name]
        elif leak:
            keep[name] = f"only if it is known before the target: {leak.message}"
        elif name in audit.roles.keep:
            keep[name] = "marked to be kept"
        elif name in carried:
            keep[name] = f"carries {listing(carried[name])}"
        else:
            vif = f"; VIF {number(column.vif)}" if column.vif and not drops else ""
            keep[name] = f"no rule advises dropping it{vif}"
    _list(script, "KEEP", keep, "Columns to keep.")
    _list(script, "DROP", redundant, "Columns to drop. Dropped does not mean unimportant.")
    if unusable:
        _list(script, "UNUSABLE", unusable, "Columns that no model should be given as they are.")
    return [*keep, *redundant]


def _list(script: Script, name: str, reasons: Mapping[str, str], heading: str) -> None:
    items = [f"    {literal(column)},  {comment(reason)}" for column, reason in reasons.items()]
    script.add("", *([comment(heading), f"{name} = [", *items, "]"] if items else [f"{name} = []"]))


def plain_numbers(table: Table, names: Sequence[str]) -> bool:
    return all(table.columns[name].kind == "numeric" and not table.columns[name].missing for name in names)


def write_reading(
    script: Script, audit: Audit, source: str | Path, options: ReadOptions, test_source: str | None
) -> None:
    """Defines `table`, and `test` for a separate file. Plain pandas reads only what it is sure to read as we do."""
    table, roles, path = audit.data.table, audit.roles, way_to(Path.cwd(), source)
    others = [name for name in dict.fromkeys((roles.target, roles.group, roles.time)) if name]
    reader = _PANDAS_READERS.get(Path(path).suffix) if Path(path).is_file() else None
    script.add("")
    tidy = plain_numbers(table, [*audit.data.usable, *others]) and not table.assumptions and options == ReadOptions()
    if reader and tidy and not test_source:
        script.needs("pandas", "pd")
        script.add(f"table = pd.{reader}({literal(path)})")
        return

    def opening(path: str, **more: object) -> Code:
        given = _options(script, options)
        return script.call("colsel_lint.table.open", "open_table", path, shown=Path(path).name, options=given, **more)

    script.add(
        "# Read as colsel-lint reads it, so that the columns have the same kinds and gaps.",
        f"opened = {opening(path, categorical=roles.categorical or None)}",
        f"wanted = {{*KEEP, *DROP{''.join(f', {literal(name)}' for name in others)}}}",
        "table = opened.frame([name for name in opened.columns if name in wanted])",
    )
    if test_source:
        script.add(
            f"test = {opening(way_to(Path.cwd(), test_source), like=Code('opened'))}",
            "test = test.frame([name for name in table if name in test.columns])",
        )


def _options(script: Script, options: ReadOptions) -> Code | None:
    given = {key.name: value for key in fields(options) if (value := getattr(options, key.name)) != key.default}
    if join := options.join:
        given["join"] = script.call("colsel_lint.table.options", "Join", way_to(Path.cwd(), join.path), join.on)
    return script.call("colsel_lint.table.options", "ReadOptions", **given) if given else None
