"""Polars and Spark. Their expressions, such as `col("x").mean()`, get their rows only when a table evaluates them."""

from dataclasses import replace

from colsel_lint.code.operations import derived, frames, sampling, splitting, statistics, storage
from colsel_lint.code.operations.indexing import drop_columns, pick_columns, pick_rows, store
from colsel_lint.code.state.combine import as_table, flat, leaves
from colsel_lint.code.state.fit_sets import on_columns
from colsel_lint.code.state.journal import Call
from colsel_lint.code.state.rows import Rows, RowSet
from colsel_lint.code.state.traced_values import (
    Constant,
    Fits,
    Imported,
    Items,
    Names,
    TracedStep,
    Value,
    is_text,
    spelling,
)

PENDING: Rows = (RowSet("expression"),)  # the rows of an expression that no table has evaluated yet
_SPARK_READERS = frozenset({"csv", "parquet", "json", "orc", "load"})
_ONLY_LAZY = frozenset({"with_columns", "withColumn", "randomSplit", "sampleBy", "over", "alias", "get_column"})


def function(path: str, call: Call) -> Value | None:
    """The functions of `polars` and `pyspark` that make an expression or a table."""
    first = call.arg(0, "data")
    if call.name == "col" and first:
        return _column(first)
    if call.name == "exclude":
        return frames.without_names(Names(), _listed(call))
    if call.name in statistics.BY_GROUP and first and is_text(first):
        return statistics.statistic(_column(first), call)
    if call.name in ("from_pandas", "DataFrame", "LazyFrame", "createDataFrame") and first:
        return replace(flat(first).plain(), library="polars" if call.package == "polars" else "spark")
    if call.package == "pyspark" and call.name in ("table", "sql"):
        return storage.read_query(call)
    if call.package == "pyspark" and call.name in _SPARK_READERS:
        return storage.read(call)
    if call.package == "pyspark" and ".functions." not in path and not call.name[0].isupper():
        return Imported(path=path)  # a session or a reader, being configured call by call
    return None


def _column(name: Value) -> Value:
    return Value(PENDING, label=spelling(name), columns=frozenset({spelling(name)}), library="polars")


def is_lazy(table: Value, call: Call) -> bool:
    return bool(table.library) or call.name in _ONLY_LAZY or any(value.rows == PENDING for value in call.args)


def method(table: Value, call: Call) -> Value | None:
    """None where the method does what the pandas method of that name does."""
    name, site, journal = call.name, call.site, call.journal
    if name == "alias" and call.args and (table.rows == PENDING or not table.rows):
        new = spelling(call.args[0])
        return replace(table.plain(), columns=frozenset({new}), fits=frozenset((step, new) for step, _ in table.fits))
    if name == "over":
        return table.with_fits(_over(table.fits, _listed(call)))
    if table.rows == PENDING:
        return statistics.statistic(table, call) if name == "sum" else None
    if name in ("randomSplit", "sampleBy", "subtract", "filter", "where") and table.library:
        as_table(table)  # statistics by group may be the table that is modelled
    if not table.rows:
        return None
    match name:
        case "filter" | "where" | "limit" | "slice" | "sampleBy":
            return pick_rows(table, Value())
        case "drop":
            return drop_columns(table, _listed(call), site, journal)
        case "get_column" if call.args:
            return pick_columns(table, call.args[0], site, journal)
        case "select":
            return _selected(table, call)
        case "with_columns":
            return _with_columns(table, call)
        case "withColumn" if len(call.args) == 2:
            return _with_columns(table, replace(call, args=[], keywords={spelling(call.args[0]): call.args[1]}))
        case "agg" if table.form == "groups":
            computed = _with_columns(Value(table.rows), call).fits
            return Value(fits=_over(derived.without_derived(computed), Items(), table.groups), library=table.library)
        case "randomSplit":
            return splitting.split_dataset(table, call.arg(0, "weights"), call)
        case "subtract" | "exceptAll" if call.args:
            return sampling.without_rows(table, flat(call.args[0]))
        case "mode" | "format" | "option" | "options" if table.library == "spark":
            return table
        case "parquet" | "csv":
            return storage.write_method(table, call)
    return None


def _listed(call: Call) -> Value:
    """The arguments as one list of names. They may be given in a list or one by one, as text or as columns."""
    if len(call.args) == 1 and not is_text(call.args[0]) and call.args[0].rows != PENDING:
        return call.args[0]
    return Items(items=[Constant(literal=value.label) if value.rows == PENDING else value for value in call.args])


def _over(fits: Fits, keys: Value, groups: frozenset[str] = frozenset()) -> Fits:
    """Statistics, lags and windows are now computed within each group."""
    groups |= {spelling(key) for key in leaves(keys) if is_text(key)}
    return frozenset((_within_groups(step, groups), column) for step, column in fits) if groups else fits


def _within_groups(step: TracedStep, groups: frozenset[str]) -> TracedStep:
    if step.role == "prepare":
        return statistics.by_group(step, groups)
    return replace(step, within=groups) if step.role == "derive" else step


def _selected(table: Value, call: Call) -> Value:
    if len(call.args) == 1 and isinstance(call.args[0], Names) and not call.args[0].present:
        everything = frames.names_of(table)
        return pick_columns(table, replace(call.args[0], present=everything.present), call.site, call.journal)
    computed = _with_columns(table, call)
    outputs = [_output(value) or value for value in call.args] + [Constant(literal=name) for name in call.keywords]
    return pick_columns(computed, _listed(replace(call, args=outputs)), call.site, call.journal)


def _with_columns(table: Value, call: Call) -> Value:
    result = table.plain()
    unnamed = [leaf for value in call.args for leaf in leaves(value) if leaf.rows == PENDING or leaf.fits]
    columns = [(_output(expression) or Value(), expression) for expression in unnamed]
    columns += [(Constant(literal=name), expression) for name, expression in call.keywords.items()]
    for name, expression in columns:
        store(result, [name], False, _evaluated(expression, result), call.site)
    return result


def _output(expression: Value) -> Value | None:
    """The name of the column that an expression makes."""
    if expression.rows in (PENDING, ()) and expression.columns and len(expression.columns) == 1:
        return Constant(literal=next(iter(expression.columns)))
    return None


def _evaluated(expression: Value, table: Value) -> Value:
    result = flat(expression).plain()
    if result.rows == PENDING:
        result.rows = table.rows
    result.fits = frozenset((_on_table(step, table), column) for step, column in result.fits)
    if result.label:
        result.fits |= on_columns(table.fits, [result.label])
    return result


def _on_table(step: TracedStep, table: Value) -> TracedStep:
    return replace(step, rows=table.rows) if step.rows == PENDING else step
