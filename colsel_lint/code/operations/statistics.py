"""What is computed from many rows: means and spreads, statistics by group, correlations and tests."""

from dataclasses import replace

from colsel_lint.code.state.combine import blend, flat, leaves
from colsel_lint.code.state.journal import Call
from colsel_lint.code.state.rows import Rows, stack
from colsel_lint.code.state.values import (
    Entries,
    Fits,
    Items,
    Step,
    Value,
    is_spelt_out,
    labels,
    literal,
    selections,
    spelling,
    untagged,
)
from colsel_lint.libraries.entries import Entry

CENTRES = frozenset({"mean", "median", "mode", "average", "avg", "nanmean", "nanmedian"})
SPREADS = frozenset({"std", "var", "nanstd", "nanvar", "stddev"})
EXTREMES = frozenset({"min", "max", "amin", "amax", "nanmin", "nanmax", "ptp", "quantile", "percentile"})
STATISTICS = CENTRES | SPREADS | EXTREMES
BY_GROUP = STATISTICS | {"sum"}  # totals by group are how weights of evidence are made by hand


def along_columns(axis: Value | None) -> bool:
    return literal(axis) in (1, -1, "columns")


def statistic(table: Value, call: Call) -> Value:
    if not table.rows or table.form in ("row", "mask") or along_columns(call.arg(0, "axis", "dim")):
        result = blend([table, *call.operands()])
        if not table.rows and call.name in ("min", "max") and result.form == "table":
            result.form = "number"
        return Value(choices=result.choices) if table.form == "mask" else result
    step = Step(f"{call.name}()", "prepare", False, table.rows, call.site, column=table.label)
    if table.form == "groups":
        step = by_group(step, table.groups)
    choices = table.choices
    if call.name in SPREADS and not table.prediction:
        choices |= {Step("a variance filter", "select", False, table.rows, call.site, "variance")}
    masks = (each.key for part in table.rows for each in part.cuts[-1:] if isinstance(each.key, Value))
    classes = table.groups if table.form == "groups" else frozenset().union(*(mask.groups for mask in masks))
    if classes and call.name in CENTRES:
        choices |= {ranking_by_class(f"{call.name}() by class", table.rows, classes, call)}
    return Value(fits=untagged([step]), choices=choices)


def ranking_by_class(name: str, rows: Rows, about: frozenset[str], call: Call) -> Step:
    """A statistic that is a selector if it involves the target and then picks columns."""
    return Step(name, "select", False, rows, call.site, about=about, only_if_target=True)


def by_group(step: Step, groups: frozenset[str]) -> Step:
    about = groups | {step.column} if step.column else groups
    return replace(step, name=f"{step.name} by group", role="aggregate", about=about)


def aggregated(groups: Value, call: Call) -> Value | None:
    """`agg` with names of statistics: in a list, in a dictionary by column, or as `new=(column, statistic)`."""
    requests: list[tuple[str | None, Value, str | None]] = []  # the column, what is asked of it, and the new name
    for asked in call.args[:1]:
        if isinstance(asked, Entries):
            requests += [(None if key is ... else str(key), entry, None) for key, entry in asked.entries.items()]
        else:
            requests.append((groups.label, asked, None))
    for name, asked in call.keywords.items():
        is_pair = isinstance(asked, Items) and len(asked.items) == 2
        requests.append(
            (spelling(asked.items[0]) if is_pair and isinstance(asked, Items) else groups.label, asked, name)
        )
    fits: Fits = frozenset()
    for column, asked, new_name in requests:
        if any(literal(leaf) in BY_GROUP for leaf in leaves(asked)):
            step = Step(f"{call.name}()", "prepare", False, groups.rows, call.site, column=column)
            fits |= {(by_group(step, groups.groups), new_name)}
    return Value(fits=fits) if fits else None


def cross_table(table: Value, call: Call) -> Step:
    """`crosstab(a, b)`, or `pivot_table(values=...)`."""
    values = call.arg(0, "values") if call.name == "pivot_table" else None
    about = frozenset({spelling(values)}) if values else labels([table, *call.operands()])
    return Step(
        f"{call.name}()", "aggregate", False, table.rows, call.site, about=about, column=min(about, default=None)
    )


def correlations(table: Value, call: Call) -> Value:
    step = Step("a correlation filter", "select", False, table.rows, call.site, "correlation")
    return Value(choices=frozenset({step}), form="correlations")


def association(call: Call, operands: list[Value], entry: Entry) -> Value:
    """A measure between columns, which ranks them if it is used to pick some."""
    tables = [table for table in map(flat, operands) if table.rows]
    if not tables or any(table.prediction for table in tables):
        return blend(operands)
    if len(tables) == 1 and entry.kind == "associate" and entry.method in ("correlation", "spearman"):
        return correlations(tables[0], call)
    about, rows, saw_target = labels(tables), tables[0].rows, entry.saw_target
    presumed = False
    if entry.kind == "compare":
        rows = stack(table.rows for table in tables)
        # Samples of different rows are nearly always the classes. Two columns of the same rows may be any two.
        presumed = len(tables) > 1 and all(table.rows == tables[0].rows for table in tables)
    elif entry.method == "chi2" and entry.kind == "associate":
        about = about.union(*(step.about for step, _ in tables[0].fits if step.name == "crosstab()"))
        presumed = saw_target = True
    name = "a correlation filter" if call.name in ("corr", "corrwith") else call.name
    step = Step(name, "select", saw_target, rows, call.site, entry.method, about=about)
    step.presumed = presumed and any(map(is_spelt_out, about))
    if saw_target:
        call.journal.show(call.journal.learn(step), tables[0].columns if len(tables[0].columns or ()) > 1 else None)
    return Value(choices=selections(tables[0].fits) | {step})
