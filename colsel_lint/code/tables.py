"""pandas and NumPy operations, in the form of a method or of a function."""

import ast
from dataclasses import replace

from colsel_lint.code.combine import blend, flat
from colsel_lint.code.indexing import drop_columns, index, pick_columns, pick_rows
from colsel_lint.code.journal import Call, Journal, mark_compared
from colsel_lint.code.rows import TEST, TRAIN, Cut, cut, stack
from colsel_lint.code.values import (
    Constant,
    Fits,
    Function,
    Imported,
    Items,
    Site,
    Step,
    Value,
    constants,
    literal,
    names_only,
    selections,
    untagged,
)

CENTRES = frozenset({"mean", "median", "mode", "average", "nanmean", "nanmedian"})
SPREADS = frozenset({"std", "var", "nanstd", "nanvar"})
EXTREMES = frozenset({"min", "max", "amin", "amax", "nanmin", "nanmax", "ptp", "quantile", "percentile"})
STATISTICS = CENTRES | SPREADS | EXTREMES
FILLERS = frozenset({"fillna", "replace", "where", "mask", "nan_to_num", "combine_first"})
LOOK_UPS = frozenset({"map", "merge", "join", "assign", "subtract", "sub", "divide", "div", "clip"})
STACKERS = frozenset({"concat", "concatenate", "vstack", "row_stack", "append", "_append"})
# What is learnt from one of these pieces is not learnt from the table.
PIECES = frozenset({"rolling", "expanding", "ewm", "iterrows", "itertuples", "unique"})
RANKERS = frozenset(
    {"max", "min", "argmax", "argmin", "idxmax", "idxmin", "argsort", "sort_values", "nlargest", "nsmallest", "sorted"}
)
# What describes a table without holding its rows.
HEADERS = frozenset({"columns", "feature_names", "dtypes", "keys"})
SIZES = frozenset({"shape", "size", "ndim", "dtype", "name"})
SUMMARIES = frozenset({"sum", "count", "nunique", "value_counts", "describe", "any", "all", "skew"})
SAME_TABLE = frozenset({"values", "T", "str", "dt", "cat", "A", "data", "frame", "loc", "iloc", "real", "flat"})


def attribute(table: Value, name: str, site: Site, journal: Journal) -> Value:
    if name in SIZES and (table.rows or name != "name"):
        return Value(form="number")
    if table.form == "correlations" and name in ("columns", "index"):
        return Value()
    if not table.rows and (name in HEADERS or name == "index"):
        return Value(choices=names_only(table.choices))
    if name in HEADERS:
        return Value(choices=selections(table.fits))
    if name == "index":
        return Value(table.rows, choices=table.choices, form="positions")
    if name in SAME_TABLE:
        return table.plain()
    return index(table, [Constant(literal=name)], False, site, journal)


def operate(table: Value, call: Call) -> Value:
    """`table.name(...)`, or `numpy.name(table, ...)` with the table taken out of the arguments."""
    name = call.name
    if name in RANKERS:
        mark_compared(flat(table))
    if name in STACKERS and (isinstance(table, Items) or name in ("append", "_append")):
        return _stacked(table, call)
    table = flat(table)
    if table.form == "correlations" and name in ("sort_values", "nlargest", "nsmallest"):
        column = call.arg(0 if name == "sort_values" else 1, "by", "columns")
        if constants(column) and column:
            return index(table, [column], False, call.site, call.journal)
    if name in ("apply", "transform", "agg", "aggregate", "pipe", "map", "applymap") and call.args:
        if isinstance(call.args[0], Function | Imported):
            return _applied(table, call)
        if literal(call.args[0]) in STATISTICS:
            return statistic(table, replace(call, name=str(literal(call.args[0])), args=[]))
    if name in STATISTICS or _tallies_one_column(table, call):
        return statistic(table, call)
    result = _on_rows(table, call) if table.rows else None
    if result is None:
        result = blend([table, *call.operands()])
        if table.rows:
            result.rows, result.form, result.label = table.rows, table.form, table.label
        elif name == "argsort":
            result.form = "order"
        if name.startswith(("idx", "arg")):
            result.choices = names_only(result.choices)
        if name == "crosstab" and table.rows:
            about = _labels([table, *call.operands()])
            result.fits |= untagged([Step("crosstab()", "aggregate", False, table.rows, call.site, about=about)])
        if name in FILLERS or name in LOOK_UPS:
            result.fits |= _filled(table, call)
    return result


def _tallies_one_column(table: Value, call: Call) -> bool:
    """`groupby(...)[target].sum()` or `.agg(["sum", "count"])`, from which weights of evidence are made by hand."""
    asked = {item.literal for value in call.operands() for item in constants(value) or ()}
    sums = call.name == "sum" or (call.name in ("agg", "aggregate") and not asked.isdisjoint({"sum", "mean"}))
    return sums and table.form == "groups" and table.label is not None


def _on_rows(table: Value, call: Call) -> Value | None:
    name, journal = call.name, call.journal
    key = call.arg(0, "columns", "labels", "obj", "items", "indices", "index")
    if name in ("drop", "delete") and key is not None:
        if "columns" in call.keywords or _along_columns(call.arg(1, "axis")):
            return drop_columns(table, key, call.site, journal)
        return _without_rows(table, flat(key))
    if name in ("filter", "reindex", "take", "compress") and key is not None:
        if name == "filter" or "columns" in call.keywords or _along_columns(call.arg(1, "axis")):
            return pick_columns(table, key, call.site, journal)
        return pick_rows(table, key)
    if name == "align" and call.args:
        return Items(items=[table.plain(), flat(call.args[0]).plain()])
    if name == "sample":
        return sampled(table, call, replacing=literal(call.arg(2, "replace")) is True)
    if name in ("query", "head", "tail"):
        return pick_rows(table, Value())
    if name == "corr" and not any(flat(value).rows for value in call.operands()):
        return correlations(table, call)
    if name in ("corr", "corrwith"):
        return association(call, [table, *call.operands()], "correlation", saw_target=name == "corrwith")
    if name in HEADERS:
        return attribute(table, name, call.site, journal)
    if name in SUMMARIES and not _along_columns(call.arg(0, "axis")) and table.form != "groups":
        return Value(choices=table.choices)
    result = table.plain()
    if name == "groupby":
        by = call.arg(0, "by")
        result.form = "groups"
        result.groups = frozenset(str(key.literal) for key in constants(by) or ()) or _labels([by or Value()])
    elif name in PIECES:
        result.form = "row"
    elif name in ("isnull", "isna", "notnull", "notna", "isin", "between", "duplicated", "contains", "isnan"):
        result.form = "mask"
    elif name == "astype" and table.form == "mask":
        result.form = "table"
    else:
        return None
    return result


def _along_columns(axis: Value | None) -> bool:
    return literal(axis) in (1, -1, "columns")


def _without_rows(table: Value, key: Value) -> Value:
    """`frame.drop(part.index)` is the other side of the cut that made that part."""
    result = table.plain()
    last = key.rows[0].cuts[-1:] if key.form == "positions" and key.rows else ()
    if last and last[0] not in table.rows[0].cuts:
        result.rows = cut(table.rows, last[0]._replace(side=TEST if last[0].side == TRAIN else TRAIN))
    return result


def sampled(table: Value, call: Call, replacing: bool) -> Value:
    result = table.plain()
    share = literal(call.arg(None, "frac"))
    if replacing:
        # Drawing from one class is oversampling. Drawing from all rows is a bootstrap.
        if _is_subset(table) or (table.form == "groups" and share is None):
            return _oversampled(table, f"{call.name} with replacement", call.site, call.journal)
    elif share != 1:
        result.rows = cut(table.rows, Cut((call.chain, call.site)))
    return result


def repeated(pieces: Value, site: Site, journal: Journal) -> Value | None:
    """`[minority] * 5`, which oversamples one class when it is stacked."""
    if isinstance(pieces, Items) and len(pieces.items) == 1 and _is_subset(pieces.items[0]):
        return Items(items=[_oversampled(pieces.items[0], "repetition", site, journal)])
    return None


def _is_subset(table: Value) -> bool:
    filtered = all(part.cuts and part.cuts[-1].kind == "filter" for part in table.rows)
    return filtered and bool(table.rows) and table.form in ("table", "positions", "groups")


def _oversampled(table: Value, name: str, site: Site, journal: Journal) -> Value:
    step = journal.learn(Step(name, "resample", True, table.rows, site, "oversample"))
    return replace(table.plain(), fits=table.fits | {(step, None)}, form="table")


def _stacked(first: Value, call: Call) -> Value:
    pieces = first.items if isinstance(first, Items) else [first, call.arg(0, "values", "other") or Value()]
    return joined(pieces, not _along_columns(call.arg(0 if isinstance(first, Items) else 1, "axis")))


def joined(pieces: list[Value], by_rows: bool) -> Value:
    tables = [flat(piece) for piece in pieces]
    result = blend(tables)
    result.label = None
    if by_rows:
        result.rows, result.columns = stack(table.rows for table in tables), None
    elif sum(bool(table.rows) for table in tables) > 1:
        # Lists that only sort the columns into kinds, to be joined again, select nothing.
        result.fits, result.columns = frozenset(fit for fit in result.fits if fit[0].method != "manual"), None
    return result


def _applied(table: Value, call: Call) -> Value:
    piece = table.plain()
    by_row = _along_columns(call.arg(1, "axis")) or call.name in ("map", "applymap")
    if table.form == "groups":
        piece.form = "table"
    elif call.name != "pipe" and (by_row or (table.label and not table.label.startswith("?"))):
        piece.form = "row"
    returned = flat(call.invoke(call.args[0], [piece, *call.args[1:]]))
    if call.name == "pipe" or (returned.choices - table.choices and not returned.rows):
        return returned
    result = table.plain()
    result.form = "table" if table.form == "groups" else table.form
    result.fits |= returned.fits
    result.choices |= returned.choices
    return result


def statistic(table: Value, call: Call) -> Value:
    if not table.rows or table.form in ("row", "mask") or _along_columns(call.arg(0, "axis")):
        result = blend([table, *call.operands()])
        if not table.rows and call.name in ("min", "max") and result.form == "table":
            result.form = "number"
        return Value(choices=result.choices) if table.form == "mask" else result
    step = Step(f"{call.name}()", "prepare", False, table.rows, call.site)
    if table.form == "groups":
        step.name, step.role, step.about = f"{call.name}() by group", "aggregate", table.groups | _labels([table])
    choices = table.choices
    if call.name in SPREADS and not table.prediction:
        choices |= {Step("a variance filter", "select", False, table.rows, call.site, "variance")}
    return Value(fits=untagged([step]), choices=choices)


def _filled(table: Value, call: Call) -> Fits:
    steps = {step for value in call.operands() if not flat(value).rows for step, _ in flat(value).fits}
    if call.name == "fillna":
        steps = {replace(step, role="prepare", method="impute") for step in steps}
    return frozenset((step, table.label if table.columns else None) for step in steps)


def arithmetic(left: Value, operator: ast.operator, right: Value) -> Value:
    result = blend([left, right])
    if isinstance(operator, ast.BitAnd | ast.BitOr):
        return result
    if result.form == "mask":
        result.form = "table"
    if not result.rows and "number" in (left.form, right.form):
        result.form = "number"
    if result.rows and isinstance(operator, ast.Div | ast.Sub):
        # Subtracting an extreme only moves the origin, as in days since the first date.
        shifts = isinstance(operator, ast.Sub)
        result.fits |= {fit for fit in flat(right).fits if not shifts or fit[0].name[:-2] not in EXTREMES}
    return result


def correlations(table: Value, call: Call) -> Value:
    step = Step("a correlation filter", "select", False, table.rows, call.site, "correlation")
    return Value(choices=frozenset({step}), form="correlations")


def association(call: Call, operands: list[Value], method: str | None, saw_target: bool) -> Value:
    """A measure between columns, which ranks them if it is used to pick some."""
    tables = [table for table in map(flat, operands) if table.rows]
    if not tables or any(table.prediction for table in tables):
        return blend(operands)
    if len(tables) == 1 and not saw_target and method == "correlation":
        return correlations(tables[0], call)
    name = "a correlation filter" if call.name in ("corr", "corrwith") else call.name
    step = Step(name, "select", saw_target, tables[0].rows, call.site, method, about=_labels(tables))
    if saw_target:
        call.journal.show(call.journal.learn(step), tables[0].columns if len(tables[0].columns or ()) > 1 else None)
    return Value(choices=selections(tables[0].fits) | {step})


def _labels(values: list[Value]) -> frozenset[str]:
    return frozenset(value.label for value in values if value.label)
