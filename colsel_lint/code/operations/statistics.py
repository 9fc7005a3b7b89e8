"""What is computed from many rows: means and spreads, statistics by group, correlations and tests."""

from dataclasses import replace
from typing import NamedTuple

from colsel_lint.code.operations import transposing
from colsel_lint.code.operations.sampling import filter_columns
from colsel_lint.code.state.combine import as_table, blend, flat, leaves
from colsel_lint.code.state.fit_sets import selections, untagged
from colsel_lint.code.state.journal import Call
from colsel_lint.code.state.rows import Rows, stack
from colsel_lint.code.state.traced_values import (
    Entries,
    Items,
    TracedStep,
    Value,
    is_spelt_out,
    labels,
    literal,
    spelling,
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
    """`table.mean()` and its like. It is a fit if it is applied to a table, or a ranking if it picks columns."""
    if _may_be_parsed_table(table) and call.name in CENTRES | SPREADS:
        as_table(table)
    if not table.rows or table.form in ("row", "mask") or along_columns(call.arg(0, "axis", "dim")):
        return _within_rows(table, call)
    step = TracedStep(f"{call.name}()", "prepare", False, table.rows, call.site, column=table.label)
    choices = table.choices
    if call.name in SPREADS and not table.prediction:
        choices |= {TracedStep("a variance filter", "select", False, table.rows, call.site, "variance")}
    if table.form == "groups":
        step = by_group(step, table.groups)
    # Means within each class rank the columns, and so do the target's means within each level of a column.
    involved = step.about if table.form == "groups" else filter_columns(table.rows)
    if involved and (call.name in CENTRES or call.name == "sum"):
        choices |= {ranking_by_class(f"{call.name}() by class", table.rows, involved, call)}
    return Value(fits=untagged([step]), choices=choices)


def _may_be_parsed_table(value: Value) -> bool:
    """A table that was parsed by hand, or filled cell by cell, has no rows until it is treated as a table."""
    is_blank = not (value.rows or value.fits or value.choices or value.prediction)
    return is_blank and type(value) is Value and value.form == "table"


def _within_rows(table: Value, call: Call) -> Value:
    """A statistic that learns nothing from other rows."""
    result = blend([table, *call.operands()])
    if table.form == "mask":
        return Value(choices=result.choices)
    if call.name in SPREADS and table.rows and table.form == "table":
        result.choices |= {transposing.spread_of_rows(table, call)}
    if not table.rows and call.name in ("min", "max") and result.form == "table":
        result.form = "number"
    return result


def label_counts(column: Value, call: Call) -> Value:
    """`column.value_counts()`"""
    step = TracedStep(
        "value_counts()", "prepare", False, column.rows, call.site, column=column.label, counts_labels=True
    )
    return Value(fits=untagged([step]), choices=column.choices)


def ranking_by_class(name: str, rows: Rows, about: frozenset[str], call: Call) -> TracedStep:
    """A statistic that is a selector if it involves the target and then picks columns."""
    return TracedStep(name, "select", False, rows, call.site, about=about, only_if_target=True)


def by_group(step: TracedStep, groups: frozenset[str]) -> TracedStep:
    about = groups | {step.column} if step.column else groups
    return replace(step, name=f"{step.name} by group", role="aggregate", about=about)


class _Aggregation(NamedTuple):
    column: str | None
    statistics: Value  # a name, or a list of names
    new_name: str | None = None


def aggregated(groups: Value, call: Call) -> Value | None:
    """`agg` with names of statistics. None if it is given none."""
    result = Value()
    for column, requested, new_name in _aggregations(groups, call):
        if any(literal(leaf) in BY_GROUP for leaf in leaves(requested)):
            step = by_group(
                TracedStep(f"{call.name}()", "prepare", False, groups.rows, call.site, column=column), groups.groups
            )
            result.fits |= {(step, new_name)}
            result.choices |= {ranking_by_class(f"{call.name}() by class", groups.rows, step.about, call)}
    return result if result.fits else None


def _aggregations(groups: Value, call: Call) -> list[_Aggregation]:
    """They are given in a list, in a dictionary by column, or as `new=(column, statistic)`."""
    first = call.arg(0)
    found = []
    if isinstance(first, Entries):
        found += [_Aggregation(None if key is ... else str(key), entry) for key, entry in first.entries.items()]
    elif first:
        found.append(_Aggregation(groups.label, first))
    for name, requested in call.keywords.items():
        if isinstance(requested, Items) and len(requested.items) == 2:
            found.append(_Aggregation(spelling(requested.items[0]), requested, name))
        else:
            found.append(_Aggregation(groups.label, requested, name))
    return found


def cross_table(table: Value, call: Call) -> TracedStep:
    """`crosstab(a, b)`, or `pivot_table(values=...)`."""
    values = call.arg(0, "values") if call.name == "pivot_table" else None
    about = frozenset({spelling(values)}) if values else labels([table, *call.operands()])
    column = min(about, default=None)
    return TracedStep(f"{call.name}()", "aggregate", False, table.rows, call.site, about=about, column=column)


def correlations(table: Value, call: Call) -> Value:
    step = TracedStep("a correlation filter", "select", False, table.rows, call.site, "correlation")
    return Value(choices=frozenset({step}), form="correlations")


def association(call: Call, operands: list[Value], entry: Entry) -> Value:
    """A measure between columns, which ranks them if it is used to pick some."""
    tables = [table for table in map(flat, operands) if table.rows]
    if not tables or any(table.prediction for table in tables):
        return blend(operands)
    first = tables[0]
    # A second column that is typed out or simulated has no rows. It is taken for the target.
    has_typed_target = len(tables) == 1 and len(call.args) >= (1 if call.name == "corrwith" else 2)
    if (
        len(tables) == 1
        and not has_typed_target
        and entry.kind == "associate"
        and entry.method in ("correlation", "spearman")
    ):
        return correlations(first, call)
    name = "a correlation filter" if call.name in ("corr", "corrwith") else call.name
    step = TracedStep(name, "select", entry.saw_target, first.rows, call.site, entry.method, about=labels(tables))
    step.saw_target |= has_typed_target and entry.method == "correlation"
    may_skip_target = False
    if entry.kind == "compare":
        step.rows = stack(table.rows for table in tables)
        # Samples of different rows are nearly always the classes. Two columns of the same rows may be any two.
        may_skip_target = len(tables) > 1 and all(table.rows == first.rows for table in tables)
    elif entry.kind == "associate" and entry.method == "chi2":  # a test of a contingency table
        step.about = step.about.union(*(each.about for each, _ in first.fits if each.name == "crosstab()"))
        may_skip_target = step.saw_target = True
    step.presumed = may_skip_target and any(map(is_spelt_out, step.about))
    if step.saw_target:
        ranked_columns = first.columns if len(first.columns or ()) > 1 else None
        call.journal.show(call.journal.learn(step), ranked_columns)
    return Value(choices=selections(first.fits) | {step})
