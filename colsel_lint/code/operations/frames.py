"""pandas and NumPy operations, in the form of a method or of a function."""

import ast
from dataclasses import replace

from colsel_lint.code.operations import derived, sampling, statistics, strings
from colsel_lint.code.operations.indexing import drop_columns, index, pick_columns, pick_rows, spelt_names, store
from colsel_lint.code.operations.statistics import BY_GROUP, EXTREMES, STATISTICS, along_columns
from colsel_lint.code.state.combine import blend, flat
from colsel_lint.code.state.journal import Call, Journal, mark_compared
from colsel_lint.code.state.rows import is_traced
from colsel_lint.code.state.values import (
    Constant,
    Entries,
    Fits,
    Function,
    Imported,
    Items,
    Names,
    Site,
    Value,
    constants,
    is_text,
    labels,
    literal,
    names_only,
    selections,
    spelling,
    untagged,
)
from colsel_lint.libraries.entries import Entry

FILLERS = frozenset({"fillna", "fill_null", "fill_nan", "replace", "where", "mask", "nan_to_num", "combine_first"})
LOOK_UPS = frozenset({"map", "merge", "join", "subtract", "sub", "divide", "div", "clip"})
STACKERS = frozenset({"concat", "concatenate", "vstack", "row_stack", "cat", "append", "_append", "union"})
APPLIERS = frozenset({"apply", "transform", "agg", "aggregate", "pipe", "map", "applymap"})
# What is learnt from one of these pieces is not learnt from the table.
PIECES = frozenset({"iterrows", "itertuples", "unique"})
RANKERS = frozenset(
    {"max", "min", "argmax", "argmin", "idxmax", "idxmin", "argsort", "sort_values", "nlargest", "nsmallest", "sorted"}
    | {"nanargmax", "nanargmin"}
)
MASKS = frozenset({"isnull", "isna", "notnull", "notna", "isin", "between", "duplicated", "contains", "isnan"})
# What describes a table without holding its rows.
HEADERS = frozenset({"columns", "feature_names", "dtypes", "keys"})
SIZES = frozenset({"shape", "size", "ndim", "dtype", "name", "empty", "height"})
SUMMARIES = frozenset({"sum", "count", "nunique", "value_counts", "describe", "any", "all", "skew"})
SAME_TABLE = frozenset({"values", "T", "str", "dt", "cat", "A", "data", "frame", "loc", "iloc", "real", "flat"})
# After these, nothing says which columns are left or which rows they are aligned with.
RESHAPERS = frozenset({"select_dtypes", "pivot", "melt", "resample", "set_index", "add_suffix", "add_prefix"})


def attribute(table: Value, name: str, site: Site, journal: Journal) -> Value:
    if name == "name" and table.label and is_traced(table.rows):
        return strings.spelt(table.label, [])
    if name in SIZES and (table.rows or name != "name"):
        return Value(form="number")
    if table.form == "correlations" and name in ("columns", "index"):
        return Value()
    if isinstance(table, Names) and name == "values":
        return table
    if not table.rows and (name in HEADERS or name == "index"):
        return Value(choices=names_only(table.choices))
    if name in HEADERS:
        return names_of(table)
    if name == "index":
        return Value(table.rows, choices=table.choices, form="positions")
    if name in SAME_TABLE or (table.library == "spark" and name in ("write", "rdd", "na")):
        return table.plain()
    return index(table, [Constant(literal=name)], False, site, journal)


def names_of(table: Value) -> Names:
    return Names(choices=selections(table.fits), present=frozenset(tag for _, tag in table.fits if tag))


def without_names(names: Names, removed: Value) -> Names:
    spelt = spelt_names(removed)
    present = names.present - spelt if spelt is not None else frozenset()
    return Names(choices=names.choices | flat(removed).choices, present=present, absent=names.absent | (spelt or set()))


def operate(table: Value, call: Call) -> Value:
    """`table.name(...)`, or `numpy.name(table, ...)` with the table taken out of the arguments."""
    name = call.name
    if name in RANKERS:
        mark_compared(flat(table))
    if name in STACKERS and (isinstance(table, Items) or name in ("append", "_append", "union")):
        return _stacked(table, call)
    if isinstance(table, Names) and name in ("tolist", "to_list", "list", "copy", "drop", "difference"):
        return without_names(table, call.arg(0, "labels") or Items())
    table = flat(table)
    if table.form == "correlations" and name in ("sort_values", "nlargest", "nsmallest"):
        column = call.arg(0 if name == "sort_values" else 1, "by", "columns")
        if constants(column) and column:
            return index(table, [column], False, call.site, call.journal)
    result = _summarised(table, call)
    if result is None and table.rows:
        result = derived.along_rows(table, call) or _on_rows(table, call) or _on_columns(table, call)
    return result or _any_other(table, call)


def _summarised(table: Value, call: Call) -> Value | None:
    name, first = call.name, call.arg(0, "func")
    if name in APPLIERS and isinstance(first, Function | Imported):
        return _applied(table, first, call)
    tallies = BY_GROUP if table.form == "groups" and table.label else STATISTICS
    if name in APPLIERS and literal(first) in tallies:
        return statistics.statistic(table, replace(call, name=str(literal(first)), args=[]))
    if name in ("agg", "aggregate") and table.form == "groups":
        return statistics.aggregated(table, call)
    return statistics.statistic(table, call) if name in tallies else None


def _any_other(table: Value, call: Call) -> Value:
    """An operation that keeps the rows, and adds the lineage of its operands."""
    name = call.name
    operands = [flat(value) for value in call.operands()]
    if name in ("merge", "join", "merge_asof"):
        # The keys may match a row to another row, such as the one of the day before.
        operands = [replace(value.plain(), fits=derived.doubtful(value.fits)) for value in operands]
    result = blend([table, *operands])
    if table.rows:
        result.rows, result.form, result.label = table.rows, table.form, table.label
    elif name == "argsort":
        result.form = "order"
    result.library = None if name in ("to_pandas", "toPandas", "to_numpy") else table.library
    if name.startswith(("idx", "arg")):
        result.choices = names_only(result.choices)
    if name in ("crosstab", "pivot_table") and table.rows:
        step = statistics.cross_table(table, call)
        result.fits |= untagged([step])
        result.choices |= {statistics.ranking_by_class(step.name, table.rows, step.about, call)}
    if name in FILLERS or name in LOOK_UPS:
        result.fits |= _filled(table, call)
    if name in RESHAPERS:
        result.fits = derived.doubtful(result.fits)
    if name in ("rename", "reset_index", "to_frame"):
        result.fits = _renamed(result.fits, call)
    if table.form == "groups" and name in ("transform", "count", "cumcount", "size", "ngroup", "nunique"):
        result.form, result.label = "table", None  # counts, and not the column's values
    return result


def _renamed(fits: Fits, call: Call) -> Fits:
    new = call.arg(None if call.name == "reset_index" else 0, "columns", "name", "mapping")
    if isinstance(new, Entries):
        return frozenset((step, spelling(new.entries[tag]) if tag in new.entries else tag) for step, tag in fits)
    if new is not None and is_text(new):  # the name of a single column
        return frozenset((step, spelling(new) if step.role in ("aggregate", "derive") else tag) for step, tag in fits)
    return fits


def _on_rows(table: Value, call: Call) -> Value | None:
    name = call.name
    key = call.arg(0, "labels", "obj", "indices", "index")
    if "columns" in call.keywords or along_columns(call.arg(1, "axis")):
        key = None
    if name in ("drop", "delete") and key is not None:
        return table.plain() if constants(key) else sampling.without_rows(table, key)
    if name in ("difference", "setdiff1d", "drop_duplicates") and (table.form == "positions" or len(table.rows) > 1):
        return pick_rows(table, Value()) if name != "drop_duplicates" or "keep" in call.keywords else None
    if name == "join" and "anti" in spelling(call.arg(2, "how") or Constant()):
        return pick_rows(table, Value())
    if name in ("reindex", "take", "compress") and key is not None:
        return pick_rows(table, key)
    if name == "align" and call.args:
        return Items(items=[table.plain(), flat(call.args[0]).plain()])
    if name == "sample":
        return sampling.sampled(table, call, replacing=literal(call.arg(2, "replace", "with_replacement")) is True)
    if name in ("query", "head", "tail"):
        return pick_rows(table, Value())
    if name in SUMMARIES and not along_columns(call.arg(0, "axis")) and table.form != "groups":
        return Value(choices=table.choices)
    result = table.plain()
    if name in ("groupby", "group_by", "groupBy"):
        by = call.arg(0, "by") or Value()
        result.form = "groups"
        result.groups = labels([by]) if by.form == "table" and by.columns else spelt_names(by) or frozenset()
    elif name in PIECES:
        result.form = "row"
    elif name in MASKS:
        result.form = "mask"
    elif name == "astype" and table.form == "mask":
        result.form, result.groups = "table", frozenset()
    else:
        return None
    return result


def _on_columns(table: Value, call: Call) -> Value | None:
    name, site, journal = call.name, call.site, call.journal
    key = call.arg(0, "columns", "labels", "obj", "items", "indices", "key")
    if name in ("drop", "delete") and key is not None:
        return drop_columns(table, key, site, journal)
    if name in ("filter", "reindex", "take", "compress") and key is not None:
        return pick_columns(table, key, site, journal)
    if name == "get" and key is not None:
        return index(table, [key], False, site, journal)
    if name == "assign":
        result = table.plain()
        for column, value in call.keywords.items():
            computed = call.invoke(value, [result]) if isinstance(value, Function) else value
            store(result, [Constant(literal=column)], False, computed, site)
        return result
    if name == "corr" and not any(flat(value).rows for value in call.operands()):
        return statistics.correlations(table, call)
    if name in ("corr", "corrwith"):
        entry = Entry("associate", name == "corrwith", "correlation")
        return statistics.association(call, [table, *call.operands()], entry)
    return names_of(table) if name in HEADERS else None


def _stacked(first: Value, call: Call) -> Value:
    pieces = first.items if isinstance(first, Items) else [first, call.arg(0, "values", "other") or Value()]
    sideways = literal(call.arg(None, "how")) == "horizontal"
    return sampling.joined(pieces, not (sideways or along_columns(call.arg(int(not isinstance(first, Items)), "axis"))))


def _applied(table: Value, function: Value, call: Call) -> Value:
    piece = table.plain()
    by_row = along_columns(call.arg(1, "axis")) or call.name in ("map", "applymap")
    if table.form == "groups":
        piece.form = "table"
    elif call.name != "pipe" and (by_row or (table.label and not table.label.startswith("?"))):
        piece.form = "row"
    keywords = {name: value for name, value in call.keywords.items() if name not in ("axis", "func", "args")}
    returned = call.invoke(function, [piece, *call.args[1:]], keywords if isinstance(function, Function) else {})
    if call.name == "pipe":
        return returned
    returned = flat(returned)
    if returned.choices - table.choices and not returned.rows:
        return returned
    result = table.plain()
    if table.form == "groups":
        result.form, result.label = "table", returned.label
        result.fits = _by_group(table, returned)
    else:
        result.fits |= returned.fits
        result.label = table.label or returned.label
    result.choices |= returned.choices
    return result


def _by_group(groups: Value, returned: Value) -> Fits:
    """The fits of a function that was applied to each group. Its statistics are statistics by group."""
    fits = set(derived.without_derived(groups.fits))
    for step, tag in returned.fits:
        if step.role == "prepare" and step.name.endswith("()") and (step, tag) not in groups.fits:
            grouped = statistics.by_group(step, groups.groups)
            # Filling and scaling within a group are fits whether or not they involve the target.
            step = replace(step, about=grouped.about) if returned.rows else grouped
        fits.add((step, tag))
    return frozenset(fits)


def _filled(table: Value, call: Call) -> Fits:
    fits = {fit for value in call.operands() if not flat(value).rows for fit in flat(value).fits}
    if literal(call.arg(None, "strategy")) in ("mean", "min", "max"):  # of Polars
        fits |= statistics.statistic(table, replace(call, name=spelling(call.keywords["strategy"]))).fits
    if call.name.startswith("fill"):
        fits = {(replace(step, role="prepare", method="impute"), tag) for step, tag in fits if step.role != "lost"}
    return frozenset((step, table.label if table.columns and table.label else tag) for step, tag in fits)


def arithmetic(left: Value, operator: ast.operator, right: Value, site: Site) -> Value:
    result = blend([left, right])
    if isinstance(operator, ast.BitAnd | ast.BitOr):
        result.groups = left.groups | right.groups
        return result
    if result.form == "mask":
        result.form = "table"
    if not result.rows and "number" in (left.form, right.form):
        result.form = "number"
    if result.rows and isinstance(operator, ast.Div | ast.Sub):
        # Subtracting an extreme only moves the origin, as in days since the first date.
        shifts = isinstance(operator, ast.Sub)
        result.fits |= {fit for fit in flat(right).fits if not shifts or fit[0].name[:-2] not in EXTREMES}
    if isinstance(operator, ast.Sub) and (earlier := derived.without_own_row(result.fits, right)) is not None:
        result.fits = earlier
    elif not result.prediction and left.rows == right.rows and right.label != result.label:
        result.fits |= derived.from_own_row(right, site)
    return result
