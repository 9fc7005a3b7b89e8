"""Tables that hold one variable in each row, as those of gene expression do, until they are transposed."""

from dataclasses import replace

from colsel_lint.code.state.fit_sets import untagged
from colsel_lint.code.state.journal import Call
from colsel_lint.code.state.traced_values import Fits, TracedStep, Value

_NAME = "a variance filter before the transposition"


def spread_of_rows(table: Value, call: Call) -> TracedStep:
    """The ranking that `table.var(axis=1)` is."""
    return TracedStep(_NAME, "filter-rows", False, table.rows, call.site, "variance")


def row_filters(key: Value) -> Fits:
    """The steps that a key becomes when it picks rows."""
    if not key.rows:  # a statistic of each column has only inherited the choices of its table
        return frozenset()
    return untagged(step for step in key.choices if step.role == "filter-rows")


def column_filters(key: Value) -> Fits:
    """The same when it picks columns, which shows that the table has been transposed since."""
    return untagged(_turned(step) for step, _ in row_filters(key))


def transposed(table: Value) -> Value:
    """What picked its rows has now picked its columns, and the reverse. What was stacked were columns."""
    if not any(step.name == _NAME or step.copies for step, _ in table.fits):
        return table.plain()
    return table.with_fits(frozenset((_turned(step), column) for step, column in table.fits if not step.copies))


def _turned(step: TracedStep) -> TracedStep:
    if step.name != _NAME:
        return step
    return replace(step, role="select" if step.role == "filter-rows" else "filter-rows")
