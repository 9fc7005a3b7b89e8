"""pandas and NumPy operations, in the form of a method or of a function."""

import ast
from dataclasses import replace

from colsel_lint.code.operations import augmentation, derived, sampling, statistics, strings, transposing
from colsel_lint.code.operations.indexing import drop_columns, index, pick_columns, pick_rows, spelt_names, store
from colsel_lint.code.operations.statistics import BY_GROUP, EXTREMES, STATISTICS, along_columns
from colsel_lint.code.state.combine import blend, flat
from colsel_lint.code.state.fit_sets import mark_compared, names_only, selections, untagged
from colsel_lint.code.state.journal import Call, Journal
from colsel_lint.code.state.rows import is_traced
from colsel_lint.code.state.traced_values import (
    Constant,
    Entries,
    Fits,
    Function,
    Imported,
    Items,
    Names,
    Site,
    TracedStep,
    Value,
    constants,
    is_text,
    labels,
    literal,
    spelling,
)
from colsel_lint.libraries.entries import Entry

# These describe a table without holding its rows.
HEADERS = frozenset({"columns", "feature_names", "dtypes", "keys"})
SIZES = frozenset({"shape", "size", "ndim", "dtype", "name", "empty", "height"})
_SUMMARIES = frozenset({"sum", "count", "nunique", "value_counts", "describe", "any", "all", "skew"})

_SAME_TABLE = frozenset({"values", "str", "dt", "cat", "A", "data", "frame", "loc", "iloc", "real", "flat"})
# These bring a statistic into a table.
_IMPUTERS = frozenset({"fillna", "fill_null", "fill_nan"})
_APPLY_STATISTICS = _IMPUTERS.union(
    {"replace", "where", "mask", "nan_to_num", "combine_first"},
    {"map", "merge", "join", "subtract", "sub", "divide", "div", "clip"},
)
_STACK_LIST = frozenset({"concat", "concatenate", "vstack", "row_stack", "cat"})
_STACK_ROWS = frozenset({"array", "asarray", "DataFrame"})  # given a list of rows
_STACK_ONE = frozenset({"append", "_append", "union"})
_APPLIERS = frozenset({"apply", "transform", "agg", "aggregate", "pipe", "map", "applymap"})
_ONE_BY_ONE = frozenset({"iterrows", "itertuples", "unique"})
_RANKERS = frozenset(
    {"max", "min", "argmax", "argmin", "idxmax", "idxmin", "argsort", "sort_values", "nlargest", "nsmallest", "sorted"}
    | {"nanargmax", "nanargmin"}
)
_MASKS = frozenset({"isnull", "isna", "notnull", "notna", "isin", "between", "duplicated", "contains", "isnan"})
# After these, nothing says which columns are left or which rows they are aligned with.
_RESHAPERS = frozenset({"select_dtypes", "pivot", "melt", "resample", "set_index", "add_suffix", "add_prefix"})
_COUNTS_BY_GROUP = frozenset({"transform", "count", "cumcount", "size", "ngroup", "nunique"})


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
        most_frequent = frozenset(fit for fit in table.fits if fit[0].counts_labels)
        return Value(fits=most_frequent, choices=names_only(table.choices))
    if name in HEADERS:
        return names_of(table)
    if name == "index":
        return Value(table.rows, choices=table.choices, form="positions")
    if name == "T":
        return transposing.transposed(table)
    if name in _SAME_TABLE or (table.library == "spark" and name in ("write", "rdd", "na")):
        return table.plain()
    return index(table, [Constant(literal=name)], False, site, journal)


def names_of(table: Value) -> Names:
    return Names(choices=selections(table.fits), present=frozenset(column for _, column in table.fits if column))


def without_names(names: Names, removed: Value) -> Names:
    choices = names.choices | flat(removed).choices
    known = spelt_names(removed)
    if known is None:  # any of them may be gone
        return Names(choices=choices, absent=names.absent)
    return Names(choices=choices, present=names.present - known, absent=names.absent | known)


def operate(table: Value, call: Call) -> Value:
    """`table.name(...)`, or `numpy.name(table, ...)` with the table taken out of the arguments."""
    name = call.name
    if name in _RANKERS:
        mark_compared(flat(table))
    if name in _STACK_ONE or (name in _STACK_LIST and isinstance(table, Items)):
        return _stacked(table, call)
    if isinstance(table, Names) and name in ("tolist", "to_list", "list", "copy", "drop", "difference"):
        return without_names(table, call.arg(0, "labels") or Items())
    if name in _STACK_ROWS and isinstance(table, Items) and not table.exact:
        pieces, table = table, flat(table)
        table.fits = augmentation.stacked(table.fits, pieces, call.site, call.journal)
    if name == "drop_duplicates":
        table = flat(table).with_fits(augmentation.without_exact_copies(flat(table).fits))
    table = flat(table)
    if name == "take" and table.fits and not table.rows:  # of a statistic, one for each missing cell
        return table
    if table.form == "correlations" and name in ("sort_values", "nlargest", "nsmallest"):
        column = call.arg(0 if name == "sort_values" else 1, "by", "columns")
        if column and constants(column):
            return index(table, [column], False, call.site, call.journal)
    result = _summarised(table, call)
    if result is None and table.rows:
        result = derived.along_rows(table, call) or _on_rows(table, call) or _on_columns(table, call)
    return result or _any_other(table, call)


def _summarised(table: Value, call: Call) -> Value | None:
    """A statistic, or a function that is applied to each row, column or group."""
    known = BY_GROUP if table.form == "groups" and table.label else STATISTICS
    if call.name not in _APPLIERS:
        return statistics.statistic(table, call) if call.name in known else None
    function = call.arg(0, "func")
    if isinstance(function, (Function, Imported)):
        return _applied(table, function, call)
    if literal(function) in known:
        return statistics.statistic(table, replace(call, name=str(literal(function)), args=[]))
    if call.name in ("agg", "aggregate") and table.form == "groups":
        return statistics.aggregated(table, call)
    return None


def _on_rows(table: Value, call: Call) -> Value | None:
    """The operations that pick, reorder or regroup rows."""
    match call.name:
        case "drop" | "delete" if key := _row_key(call):
            return table.plain() if constants(key) else sampling.without_rows(table, key)
        case "reindex" | "take" | "compress" if key := _row_key(call):
            return pick_rows(table, key)
        case "query" | "head" | "tail":
            return pick_rows(table, Value())
        case "difference" | "setdiff1d" | "drop_duplicates" | "join" if _subtracts_rows(table, call):
            return pick_rows(table, Value())
        case "transpose":
            return transposing.transposed(table)
        case "repeat" if literal(call.arg(1, "axis")) == 0:
            return augmentation.repeated(table, call.site)
        case "tile" if _tiles_rows(call):
            return augmentation.repeated(table, call.site)
        case "align" if call.args:
            return Items(items=[table.plain(), flat(call.args[0]).plain()])
        case "sample":
            replacing = literal(call.arg(2, "replace", "with_replacement")) is True
            return sampling.sampled(table, call, replacing)
        case "sort_values" | "sort" | "orderBy" | "sort_index" if table.form == "table":
            return sampling.sorted_by(table, call)
        case name if name in _SUMMARIES and table.form != "groups" and not along_columns(call.arg(0, "axis")):
            return statistics.label_counts(table, call) if name == "value_counts" else Value(choices=table.choices)
    return _in_another_form(table, call)


def _tiles_rows(call: Call) -> bool:
    counts = call.arg(0, "reps")
    return isinstance(counts, Items) and len(counts.items) > 1 and literal(counts.items[0]) != 1


def _row_key(call: Call) -> Value | None:
    if "columns" in call.keywords or along_columns(call.arg(1, "axis")):
        return None
    return call.arg(0, "labels", "obj", "indices", "index")


def _subtracts_rows(table: Value, call: Call) -> bool:
    """The ways to get the rows that are not in another table."""
    if call.name == "join":
        return "anti" in spelling(call.arg(2, "how") or Constant())
    is_positions_or_stack = table.form == "positions" or len(table.rows) > 1
    return is_positions_or_stack and (call.name != "drop_duplicates" or "keep" in call.keywords)


def _in_another_form(table: Value, call: Call) -> Value | None:
    name = call.name
    if name in ("groupby", "group_by", "groupBy"):
        by = call.arg(0, "by") or Value()
        is_column = by.form == "table" and by.columns
        result = table.plain()
        result.form, result.groups = "groups", labels([by]) if is_column else spelt_names(by) or frozenset()
        return result
    if name in _ONE_BY_ONE:
        return replace(table.plain(), form="row")
    if name in _MASKS:
        return replace(table.plain(), form="mask", finds_missing=name in ("isnull", "isna", "isnan"))
    if name == "astype" and table.form == "mask":
        return replace(table.plain(), form="table", groups=frozenset())
    return None


def _on_columns(table: Value, call: Call) -> Value | None:
    site, journal = call.site, call.journal
    key = call.arg(0, "columns", "labels", "obj", "items", "indices", "key")
    match call.name:
        case "drop" | "delete" if key:
            return drop_columns(table, key, site, journal)
        case "filter" | "reindex" | "take" | "compress" if key:
            return pick_columns(table, key, site, journal)
        case "get" if key:
            return index(table, [key], False, site, journal)
        case "assign":
            result = table.plain()
            for column, value in call.keywords.items():
                computed = call.invoke(value, [result]) if isinstance(value, Function) else value
                store(result, [Constant(literal=column)], False, computed, site)
            return result
        case "corr" if not any(flat(value).rows for value in call.operands()):
            return statistics.correlations(table, call)
        case "corr" | "corrwith":
            entry = Entry("associate", saw_target=call.name == "corrwith", method="correlation")
            return statistics.association(call, [table, *call.operands()], entry)
    return names_of(table) if call.name in HEADERS else None


def _any_other(table: Value, call: Call) -> Value:
    """An operation that keeps the rows, and adds the lineage of its operands."""
    name = call.name
    operands = call.operands()
    if name in ("merge", "join", "merge_asof"):
        # The keys may match a row to another row, such as the one of the day before.
        operands = [other.with_fits(derived.doubtful(other.fits)) for other in map(flat, operands)]
    result = blend([table, *operands])
    if table.rows:
        result.rows, result.form, result.label = table.rows, table.form, table.label
    elif name == "argsort":
        result.form = "order"
    result.library = None if name in ("to_pandas", "toPandas", "to_numpy") else table.library

    if name.startswith(("idx", "arg")):
        result.choices = names_only(result.choices)
    elif name in ("crosstab", "pivot_table") and table.rows:
        step = statistics.cross_table(table, call)
        result.fits |= untagged([step])
        result.choices |= {statistics.ranking_by_class(step.name, table.rows, step.about, call)}
    elif name in _APPLY_STATISTICS:
        result.fits |= _applied_statistics(table, call)
    elif name in _RESHAPERS:
        result.fits = derived.doubtful(result.fits)
    elif name in ("rename", "reset_index", "to_frame"):
        result.fits = _renamed(result.fits, call)
    elif table.form == "groups" and name in _COUNTS_BY_GROUP:
        result.form, result.label = "table", None
    if name in ("select_dtypes", "set_index", "rename"):
        result.columns = result.columns if len(result.columns or ()) == 1 else None
    return result


def _renamed(fits: Fits, call: Call) -> Fits:
    new = call.arg(None if call.name == "reset_index" else 0, "columns", "name", "mapping")
    if isinstance(new, Entries):
        new_names = {old: spelling(name) for old, name in new.entries.items()}
        return frozenset((step, new_names.get(column, column)) for step, column in fits)
    if new is not None and is_text(new):  # the name of a single column
        name = spelling(new)
        return frozenset((step, name if step.role in ("aggregate", "derive") else column) for step, column in fits)
    return fits


def _stacked(first: Value, call: Call) -> Value:
    if isinstance(first, Items):
        pieces, axis = first, call.arg(0, "axis", "dim")
    else:
        pieces, axis = Items(items=[first, call.arg(0, "values", "other") or Value()]), call.arg(1, "axis")
    is_other_axis = literal(axis) not in (None, ..., 0, "index", "rows")
    side_by_side = is_other_axis or literal(call.arg(None, "how")) == "horizontal"
    return sampling.joined(pieces, not side_by_side, call.site, call.journal)


def _applied(table: Value, function: Value, call: Call) -> Value:
    """`table.apply(function)` and its like."""
    keywords = {name: value for name, value in call.keywords.items() if name not in ("axis", "func", "args")}
    arguments = [_piece(table, call), *call.args[1:]]
    returned = call.invoke(function, arguments, keywords if isinstance(function, Function) else {})
    if call.name == "pipe":
        return returned
    returned = flat(returned)
    if returned.choices - table.choices and not returned.rows:  # a ranking
        return returned
    result = table.plain()
    if table.form == "groups":
        result.form, result.label = "table", returned.label
        result.fits = _fits_by_group(table, returned)
    else:
        result.fits |= returned.fits
        result.label = table.label or returned.label
    result.choices |= returned.choices
    return result


def _piece(table: Value, call: Call) -> Value:
    """What the applied function is given: a group, a whole column, or a single row or cell."""
    piece = table.plain()
    by_row = along_columns(call.arg(1, "axis")) or call.name in ("map", "applymap")
    is_named_column = table.label and not table.label.startswith("?")
    if table.form == "groups":
        piece.form = "table"
    elif call.name != "pipe" and (by_row or is_named_column):
        piece.form = "row"
    return piece


def _fits_by_group(groups: Value, returned: Value) -> Fits:
    """The fits of a function that was applied to each group. Its statistics are statistics by group."""
    fits = set(derived.without_derived(groups.fits))
    for step, column in returned.fits:
        is_new_statistic = step.role == "prepare" and _statistic_name(step) and (step, column) not in groups.fits
        if is_new_statistic:
            grouped = statistics.by_group(step, groups.groups)
            # Filling and scaling within a group are fits whether or not they involve the target.
            step = replace(step, about=grouped.about) if returned.rows else grouped
        fits.add((step, column))
    return frozenset(fits)


def _statistic_name(step: TracedStep) -> str | None:
    name = step.name.removesuffix("()")
    return name if name in BY_GROUP else None


def _applied_statistics(table: Value, call: Call) -> Fits:
    """The statistics among the operands, which now shape the table."""
    operands = [operand for operand in map(flat, call.operands()) if not operand.rows]
    fits = {fit for operand in operands for fit in operand.fits}
    if literal(call.arg(None, "strategy")) in ("mean", "min", "max"):  # of Polars
        fits |= statistics.statistic(table, replace(call, name=spelling(call.keywords["strategy"]))).fits
    if call.name in _IMPUTERS:
        fits = {(replace(step, role="prepare", method="impute"), tag) for step, tag in fits if step.role != "lost"}
    elif call.name != "map":  # counts that only find rare labels are a matter of cleaning
        fits = {fit for fit in fits if not fit[0].counts_labels}
    elif not fits:  # the labels may be numbered in the order of the target's mean
        rankings = (step for operand in operands for step in operand.choices)
        fits = {(replace(step, role="aggregate"), None) for step in rankings if step.only_if_target and step.compared}
    if table.columns and table.label:
        return frozenset((step, table.label) for step, _ in fits)
    return frozenset(fits)


def arithmetic(left: Value, operator: ast.operator, right: Value, site: Site) -> Value:
    result = blend([left, right])
    if isinstance(operator, (ast.BitAnd, ast.BitOr)):
        result.groups = left.groups | right.groups
        return result
    if result.form == "mask":
        result.form = "table"
    if not result.rows and "number" in (left.form, right.form):
        result.form = "number"
    subtracts = isinstance(operator, ast.Sub)
    if result.rows and subtracts:
        # Subtracting an extreme only moves the origin, as in days since the first date.
        result.fits |= {fit for fit in flat(right).fits if _statistic_name(fit[0]) not in EXTREMES}
    elif result.rows and isinstance(operator, ast.Div):
        result.fits |= {fit for fit in flat(right).fits if not fit[0].counts_labels}
    earlier_total = derived.without_own_row(result.fits, right) if subtracts else None
    if earlier_total is not None:
        result.fits = earlier_total
    elif not result.prediction and left.rows == right.rows and right.label != result.label:
        result.fits |= derived.from_own_row(right, site)
    return result
